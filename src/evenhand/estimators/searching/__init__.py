"""The search for a less discriminatory alternative: one model, one cut-off, and no group."""
