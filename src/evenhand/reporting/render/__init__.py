"""Blocks and parts as terminal text and as HTML."""
