"""Simulated decision logs of any size and shape. This module needs only NumPy."""

from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    rows: int
    groups: int = 2
    text: bool = False
    tied: bool = False

    def __str__(self):
        kinds = "text" if self.text else "integer", "tied" if self.tied else "untied"
        return f"{self.groups} {', '.join(kinds)}"


def columns(shape, seed=7):
    """Group, outcome, score and the decision at 0.5. Groups differ in base rate and in skill."""
    random = np.random.default_rng(seed)
    group = random.integers(0, shape.groups, shape.rows)
    place = group / (shape.groups - 1)
    outcome = (random.random(shape.rows) < 0.3 + 0.15 * place).astype(np.int64)
    score = 1 / (1 + np.exp(1.1 - 0.3 * place - random.normal(outcome * (1.3 + 0.3 * place))))
    if shape.tied:
        score = score.round(2)
    if shape.text:
        group = np.array([f"group {each}" for each in range(shape.groups)], dtype=object)[group]
    return {
        "group": group,
        "outcome": outcome,
        "score": score,
        "decision": (score >= 0.5).astype(np.int64),
    }
