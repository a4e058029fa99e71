"""Repairs after training."""
