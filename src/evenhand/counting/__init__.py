"""From rows to a Tally, and from a Tally to the arrays that audits and repairs work on."""
