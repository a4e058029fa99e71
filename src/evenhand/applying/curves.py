"""Curves from a score to a probability, and many groups' curves evaluated at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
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
        return np.asarray(np.take(self.values, np.searchsorted(self.edges, score, side="right")))

    @property
    def pieces(self) -> Floats:
        return np.array([self.values])


@dataclass(frozen=True)
class Line:
    """A rising line through (`edges[i]`, `values[i]`), with a slope of 1 beyond its ends."""

    edges: tuple[float, ...]
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        if (
            not 0 < len(self.edges) == len(self.values)
            or (np.diff(self.edges) <= 0).any()
            or (np.diff(self.values) < 0).any()
        ):
            raise ValueError("a rule's points are out of order")

    def __call__(self, score: Floats) -> Floats:
        start, height, slope = self.pieces[:, np.searchsorted(self.edges, score, side="right")]
        return np.asarray(height + slope * (score - start))

    @cached_property
    def pieces(self) -> Floats:
        """Each band's start, its height there, and its slope."""
        slopes = [1, *np.diff(self.values) / np.diff(self.edges), 1]
        return np.array([[self.edges[0], *self.edges], [self.values[0], *self.values], slopes])


Curve = Steps | Sigmoid | Line


def evaluator(curves: Sequence[Curve]) -> Callable[[Positions, Floats], Floats]:
    """A function of each row's position in `curves`, and its finite input."""
    steps = [curve for curve in curves if isinstance(curve, Steps)]
    if len(steps) < len(curves):
        return partial(_by_slices, curves)
    return partial(_by_table, *band_table(steps))


def band_table(curves: Sequence[Steps | Line]) -> tuple[Floats, Floats, int]:
    """Every band's lower edge and `pieces`, padded to 2**depth bands a curve; and that depth."""
    depth = max(len(curve.edges) for curve in curves).bit_length()
    edges = np.full((len(curves), 2**depth), np.inf)
    pieces = np.zeros((len(curves[0].pieces), *edges.shape))
    for at, curve in enumerate(curves):
        edges[at, 1 : len(curve.edges) + 1] = curve.edges
        pieces[:, at, : len(curve.edges) + 1] = curve.pieces
    return edges.ravel(), pieces.reshape(len(pieces), -1), depth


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
        found[block] = values[0].take(band)
    return found


def _by_slices(curves: Sequence[Curve], positions: Positions, inputs: Floats) -> Floats:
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
