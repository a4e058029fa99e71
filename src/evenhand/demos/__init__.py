"""The two walk-throughs, and the data for them and for the guides."""

from evenhand.demos.census import adult, adult_arrays, adult_scores
from evenhand.demos.simulated import mortgages, payroll, triage

__all__ = ["adult", "adult_arrays", "adult_scores", "mortgages", "payroll", "triage"]
