"""Curves from a score to a probability, and many groups' curves evaluated at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.stats.arrays import Floats, single_precision
from evenhand.stats.curves import Sigmoid

Positions = NDArray[np.unsignedinteger[Any]]

_ROUND_DIGITS = 6  # single precision keeps this many
_BLOCK = 2**15  # rows at a time, so that the search stays in the processor's cache


@dataclass(frozen=True)
class Steps:
    """A step function: `values[0]` below `edges[0]`, `values[i + 1]` from `edges[i]`."""

    edges: tuple[float, ...]
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        if not all(low < high for low, high in pairwise((-math.inf, *self.edges, math.inf))):
            raise ValueError("a rule's bands are out of order")
        if not all(0 <= value <= 1 for value in self.values):
            raise ValueError("a rule has a probability outside 0 to 1")

    def __call__(self, score: Floats) -> Floats:
        return np.array(self.values)[np.searchsorted(self.edges, score, side="right")]


def evaluator(curves: Sequence[Steps | Sigmoid]) -> Callable[[Positions, Floats], Floats]:
    """A function of each row's position in `curves`, and its finite input."""
    steps = [curve for curve in curves if isinstance(curve, Steps)]
    if len(steps) < len(curves):
        return partial(_by_slices, curves)
    return partial(_by_table, *band_table(steps))


def band_table(steps: Sequence[Steps]) -> tuple[Floats, Floats, int]:
    """Every band's lower edge and value, padded to 2**depth bands a curve; and that depth."""
    depth = max(len(curve.edges) for curve in steps).bit_length()
    edges, values = np.full((len(steps), 2**depth), np.inf), np.zeros((len(steps), 2**depth))
    for at, curve in enumerate(steps):
        edges[at, 1 : len(curve.values)] = curve.edges
        values[at, : len(curve.values)] = curve.values
    return edges.ravel(), values.ravel(), depth


def _by_table(
    edges: Floats, values: Floats, depth: int, positions: Positions, inputs: Floats
) -> Floats:
    """Search one table of (group, lower edge, value) by halves, for all rows in step."""
    found = np.empty(len(inputs))
    for start in range(0, len(inputs), _BLOCK):
        block = slice(start, start + _BLOCK)
        band = positions[block].astype(np.intp) << depth
        for half in reversed(range(depth)):
            band += (inputs[block] >= edges[2**half :].take(band)) * 2**half
        found[block] = values.take(band)
    return found


def _by_slices(curves: Sequence[Steps | Sigmoid], positions: Positions, inputs: Floats) -> Floats:
    # Small integers sort in linear time, which makes each group's rows one slice.
    order = np.argsort(positions, kind="stable")
    ends = np.bincount(positions, minlength=len(curves)).cumsum()
    parts = zip(curves, np.split(inputs.take(order), ends[:-1]), strict=True)
    found = np.empty(len(inputs))
    found[order] = np.concatenate([curve(part) for curve, part in parts])
    return found


def steps_for_ties(edges: Sequence[float], values: Sequence[float]) -> Steps:
    """Steps whose round edges take in a score that is tied with them, in either precision."""
    lowered = [
        min(edge, single_precision(edge)) if float(f"{edge:.{_ROUND_DIGITS}g}") == edge else edge
        for edge in edges
    ]
    is_in_order = all(low < high for low, high in zip(edges, lowered[1:], strict=False))
    return Steps(tuple(lowered if is_in_order else edges), tuple(values))
