"""The two walk-throughs and their data."""
