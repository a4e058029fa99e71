"""Readers for each kind of file, and the scan that joins them into one table."""
