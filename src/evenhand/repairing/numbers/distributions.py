"""Groups' distributions of a predicted number, and the gap between them once they are moved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evenhand.applying.curves import Line
from evenhand.counting.cells import Cells
from evenhand.privacy import FEWEST_SHOWN
from evenhand.stats.arrays import Floats, Ints, totals
from evenhand.stats.intervals import pair_count, pair_factors, weighting_efficiency, widest_between
from evenhand.stats.transport import Quantiles, moved_quantiles

UNMOVED = Line((0.0,), (0.0,))

_MOST_POINTS, _ALL_POINTS = 400, 20_000  # of a group's line; of every group's together
_DIGITS = 9


@dataclass(frozen=True)
class Distribution:
    """One group's distinct values in order, and the share at or under each."""

    values: Floats
    under: Floats
    people: float
    size: float

    @classmethod
    def of(cls, cells: Cells, own: Ints, size: float) -> Distribution:
        """`size` is the group's effective number of people, if weights are unrelated to values."""
        values, level = np.unique(
            cells.low[own] + (cells.high[own] - cells.low[own]) / 2, return_inverse=True
        )
        weight, squares = (
            np.cumsum(totals(level, each[own], len(values)))
            for each in (cells.weight, cells.weight2)
        )
        middle = np.searchsorted(weight, weight[-1] * np.linspace(0.2, 0.8, 7))
        efficiency = weighting_efficiency(
            weight[middle], weight[-1], squares[middle], squares[-1]
        ).min()
        return cls(
            values, weight / weight[-1], float(cells.people[own].sum()), size * float(efficiency)
        )

    def quantiles(self, most: int) -> Quantiles:
        """A line with a few people between its points, so that it holds no one person's value."""
        count = int(np.clip(self.people // FEWEST_SHOWN, 1, most))
        middles = self.under - np.diff(self.under, prepend=0) / 2
        shares = (np.arange(count) + 0.5) / count
        if len(self.values) <= count:
            return Quantiles(middles, self.values)
        return Quantiles(shares, np.interp(shares, middles, self.values))


@dataclass(frozen=True)
class Distributions:
    """The compared groups. `weights` are their shares of everyone."""

    groups: Sequence[Distribution]
    weights: Floats
    confidence: float
    _known: dict[object, tuple[float, float]] = field(default_factory=dict)

    @cached_property
    def margins(self) -> Floats:
        """Parts of the Kolmogorov-Smirnov margin, such that any two groups' add to their pair's."""
        sizes = np.array([each.size for each in self.groups])
        return np.asarray(self._critical * pair_factors(sizes) / np.sqrt(sizes))

    def lines(self, reaches: Floats) -> list[Line]:
        """The least movement that leaves each group within its reach of one band's middle."""
        moved = moved_quantiles(self._quantiles, self.weights, reaches)
        return [_line(each.values, own) for each, own in zip(self._quantiles, moved, strict=True)]

    def gaps(self, lines: Sequence[Line], growth: float = 1) -> tuple[float, float]:
        """The largest gap on these rows, and the most that it can be on new people."""
        if (key := (*lines, growth)) not in self._known:
            self._known[key] = self._gaps(lines, growth)
        return self._known[key]

    def _gaps(self, lines: Sequence[Line], growth: float) -> tuple[float, float]:
        moved = [line(each.values) for line, each in zip(lines, self.groups, strict=True)]
        everyone = np.sort(np.concatenate(moved))
        # Every step is looked at, unless there are more than can matter.
        places = everyone[:: max(len(everyone) * len(moved) // 4_000_000, 1)]
        under = np.array(
            [
                np.append(0, each.under)[np.searchsorted(own, places, "right")]
                for each, own in zip(self.groups, moved, strict=True)
            ]
        )
        margins = self.margins[:, None] / math.sqrt(growth)
        tops, bottoms = under + margins, under - margins
        widest = widest_between(bottoms, tops)

        return float(np.ptp(under, axis=0).max()), min(float(widest.max()), 1.0)

    @cached_property
    def _critical(self) -> float:
        return math.sqrt(math.log(2 * pair_count(len(self.groups)) / (1 - self.confidence)) / 2)

    @cached_property
    def _quantiles(self) -> list[Quantiles]:
        return [
            each.quantiles(min(_MOST_POINTS, _ALL_POINTS // len(self.groups)))
            for each in self.groups
        ]


def _line(before: Floats, after: Floats) -> Line:
    if np.array_equal(before, after):
        return UNMOVED
    digits = _DIGITS - math.ceil(
        math.log10(max(np.ptp(before), np.abs(before).max() * 1e-5, 1e-300))
    )
    edges, level = np.unique(before.round(digits), return_inverse=True)
    values = totals(level, after, len(edges)) / np.bincount(level)
    return Line(tuple(edges.tolist()), tuple(np.maximum.accumulate(values.round(digits)).tolist()))
