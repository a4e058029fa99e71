"""The two walk-throughs and their data."""

from evenhand.demos.census import adult, adult_arrays, adult_scores

__all__ = ["adult", "adult_arrays", "adult_scores"]
