"""From a Tally to an Audit."""
