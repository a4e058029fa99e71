"""New tables, and the user's own file with columns added."""
