"""Repairs for several classes, from a column of probabilities for each."""
