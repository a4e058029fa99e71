"""Estimates set against each other, pair by pair, and judged."""

import math
from functools import cached_property

import numpy as np

from evenhand.auditing.standard import EXCEEDS, UNDECIDED, WITHIN, Standard
from evenhand.criteria import FOUR_FIFTHS
from evenhand.stats.arrays import Flags, Floats, Ints, share
from evenhand.stats.intervals import Limits

# A pair's ratio is of one less each rate where the two rates add up to more than its `side`.
RATE_ITSELF, COMPLEMENT = math.inf, -math.inf
RARER, RARER_OR_COMPLEMENT = 1 + 1e-9, 1 - 1e-9  # they differ where neither side is rarer


class Pairs:
    """The first of `values` against the second. All arrays broadcast to one shape."""

    def __init__(
        self,
        standard: Standard,
        values: tuple[Floats, Floats],
        limits: tuple[Limits, Limits],
        side: float | Floats = RARER,
    ) -> None:
        self.standard, self.values, self.limits = standard, values, limits
        self.difference = values[0] - values[1]
        undefined = 0 * self.difference
        self.low, self.high = (end + undefined for end in limits[0].less(limits[1]))
        self.complement = values[0] + values[1] > side
        one, other = (each.where(self.complement) for each in limits)
        self.ratio_low, self.ratio_high = (end + undefined for end in one.over(other))

    @classmethod
    def among(
        cls, standard: Standard, values: Floats, limits: Limits, side: float | Floats = RARER
    ) -> Pairs:
        """Each entry of the last axis (rows) against each (columns)."""
        rows, columns = np.s_[..., None], np.s_[..., None, :]
        return cls(standard, (values[rows], values[columns]), (limits[rows], limits[columns]), side)

    @cached_property
    def ratio(self) -> Floats:
        one, other = (np.where(self.complement, 1 - each, each) for each in self.values)
        return np.where((other == 0) & (one > 0), np.inf, share(one, other))

    @cached_property
    def by_difference(self) -> Ints:
        return self.standard.by_difference(self.low, self.high)

    @cached_property
    def by_ratio(self) -> Ints:
        return self.standard.by_ratio(self.ratio_low, self.ratio_high)

    @cached_property
    def verdict(self) -> Ints:
        return np.minimum(self.by_difference, self.by_ratio)

    @cached_property
    def differs(self) -> Flags:
        return (self.low > 0) | (self.high < 0)

    @cached_property
    def is_large(self) -> Flags:
        """An established ratio that a reader has to be told of, whatever the limits are."""
        return self.differs & ((self.ratio < FOUR_FIFTHS) | (self.ratio > 1 / FOUR_FIFTHS))

    @cached_property
    def evidence(self) -> Floats:
        """Each difference over its margin toward 0, which passes 1 where it is established."""
        margin = np.where(
            self.difference > 0, self.difference - self.low, self.high - self.difference
        )
        return np.nan_to_num(share(np.abs(self.difference), margin, 0.0))

    @cached_property
    def objection(self) -> Ints:
        """The verdicts, where a pair is only a part of what is judged: a tail, or a stratum.

        Parts are too small to be shown alike, so one counts only when it is shown to differ.
        """
        doubtful = self.differs & self.standard.is_beyond(self.difference, self.ratio)
        return np.where(self.verdict == EXCEEDS, EXCEEDS, np.where(doubtful, UNDECIDED, WITHIN))

    def at(self, place: tuple[int, ...]) -> tuple[Floats, Limits]:
        """One pair's two values, and their limits."""

        def both(one: Floats, other: Floats) -> Floats:
            return np.array([_element(one, place), _element(other, place)])

        first, second = (vars(each).values() for each in self.limits)
        return both(*self.values), Limits(*map(both, first, second, strict=True))


def _element(array: Floats, place: tuple[int, ...]) -> float:
    """An array's value at a place in the shape that it broadcasts to."""
    own = place[len(place) - array.ndim :]
    return float(array[tuple(at % size for at, size in zip(own, array.shape, strict=True))])
