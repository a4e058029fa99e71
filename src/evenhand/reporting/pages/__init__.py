"""What goes on a report's page, for each kind of result."""
