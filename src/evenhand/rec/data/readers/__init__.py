"""Click logs from files and frames."""
