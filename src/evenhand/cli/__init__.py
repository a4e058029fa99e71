"""Arguments, one library call, output."""
