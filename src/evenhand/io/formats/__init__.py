"""A reader for each kind of file, and the rows of a saved table that are not data."""
