"""Click logs: reading them, and their groups, splits and vocabulary."""
