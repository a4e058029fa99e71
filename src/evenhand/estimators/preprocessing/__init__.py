"""Repairs before training."""
