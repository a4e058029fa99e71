"""Rules at work on new rows: in NumPy, in lazy frames and in SQL."""
