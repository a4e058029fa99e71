"""The repair of a predicted number."""
