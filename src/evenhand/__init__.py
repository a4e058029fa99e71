"""Measure whether a model treats groups alike, and repair it."""
