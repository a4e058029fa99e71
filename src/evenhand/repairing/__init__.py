"""From a Tally to a Policy or a Calibrator, and the driver that every repair shares."""
