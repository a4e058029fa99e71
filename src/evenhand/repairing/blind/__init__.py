"""The pool of rules that need no group to decide."""
