"""One module for each kind of result, named after its `kind`, with all that shows it."""
