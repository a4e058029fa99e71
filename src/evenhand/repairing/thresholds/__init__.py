"""The pool of thresholds for each group."""
