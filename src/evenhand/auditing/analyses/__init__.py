"""One module for each family of an audit's tables."""
