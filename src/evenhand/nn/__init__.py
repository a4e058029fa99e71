"""A fairness constraint for your own PyTorch training loop. It needs the `torch` extra."""

from evenhand.errors import needs_extra

with needs_extra("torch"):
    from evenhand.nn.constraint import FairnessConstraint

__all__ = ["FairnessConstraint"]
