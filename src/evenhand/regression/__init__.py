"""Sums of products of rows' terms, wherever the rows are: all that a linear model needs."""
