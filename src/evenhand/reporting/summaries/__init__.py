"""What each kind of result says. A module is named after the `kind` that it summarises."""
