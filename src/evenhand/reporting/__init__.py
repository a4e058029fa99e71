"""Results as terminal text, charts and HTML."""
