"""The scale of the scores that a rule was fitted on, and whether a batch is on it too."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evenhand.counting.levels import Levels
from evenhand.errors import InputError
from evenhand.messages import message, quantity
from evenhand.stats.arrays import Floats

MOST_FAR = 0.25  # of a batch

ENOUGH_ROWS = 20  # rows, to tell a shift from a few odd scores


@dataclass(frozen=True)
class Scale:
    """Round limits of the fitted scores, and the share of them that were from 0 to 1."""

    low: float
    high: float
    from_0_to_1: float

    def __post_init__(self) -> None:
        if not (self.low < self.high and 0 <= self.from_0_to_1 <= 1):
            raise ValueError("its scale is out of order")

    @classmethod
    def of(cls, levels: Levels, direction: int) -> Self:
        ends = direction * np.array([levels.low[0], levels.high[-1]])
        return cls.of_scores(
            np.append(direction * levels.score, ends), np.append(levels.pooled.sum(axis=0), [0, 0])
        )

    @classmethod
    def of_scores(cls, scores: Floats, people: Floats) -> Self:
        least, most = float(scores.min()), float(scores.max())
        # Rounded outward, since each end is one person's score.
        unit = 10.0 ** math.floor(math.log10((most - least or abs(most) or 1) / 2))
        low = math.floor(least / unit)
        ends = (
            float(f"{each * unit:.12g}") for each in (low, max(math.ceil(most / unit), low + 1))
        )
        inside = float(people[(scores >= 0) & (scores <= 1)].sum() / people.sum())
        return cls(next(ends), next(ends), round(inside, 3))

    @property
    def are_probabilities(self) -> bool:
        return self.low >= 0 and self.high <= 1

    @property
    def reach(self) -> tuple[float, float]:
        """Past these, a score is far off. Any other scale can have a long tail."""
        if self.are_probabilities:
            return -1.0, 2.0
        return self.low - 5 * (self.high - self.low), self.high + 5 * (self.high - self.low)

    def marks(self, score: Any) -> dict[str, Any]:
        """The tests to count over a batch. `score` is an array, or an engine's expression."""
        margin, (least, most) = (self.high - self.low) / 20, self.reach
        marks = {
            "far": (score < least) | (score > most),
            "outside": (score < self.low - margin) | (score > self.high + margin),
        }
        if self.from_0_to_1 < 0.5:
            marks["unit"] = (score >= 0) & (score <= 1)
            marks |= {"lower": (score > 0) & (score < 0.3), "upper": (score > 0.6) & (score < 1)}
        return marks

    def check(
        self, column: str, rows: int, counts: Mapping[str, float], noun: str = "score"
    ) -> None:
        """Refuse a batch, from how many of its rows have each of the `marks`."""
        fitted = f"was fitted on {noun}s from about {self.low:g} to {self.high:g}"
        is_many = rows >= ENOUGH_ROWS
        if counts["far"] > MOST_FAR * rows or (is_many and counts["outside"] > rows / 2):
            found = (
                f"{counts['outside']:,.0f} of {quantity(rows, noun)} in {column!r} lie outside that"
            )
        elif is_many and counts.get("unit") == rows and self._is_not_a_slice(counts):
            found = f"all {rows:,} in {column!r} are from 0 to 1"
        else:
            return
        text = (
            f"This rule {fitted}, and {found}, so they are on another scale. Convert them to its "
            f"scale, or fit it again on {noun}s like these."
        )
        raise InputError(message("other_scale", text, column=column, low=self.low, high=self.high))

    def _is_not_a_slice(self, counts: Mapping[str, float]) -> bool:
        """A sorted batch of the right scores can lie from 0 to 1, but only narrowly."""
        ends = counts["lower"], counts["upper"]
        return all(ends) or (any(ends) and self.from_0_to_1 < 0.005)
