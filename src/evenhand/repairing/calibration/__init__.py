"""Calibration by group: the repair for sufficiency."""
