"""Every repair on the same rows, side by side."""
