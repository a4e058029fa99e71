"""Each group's people in order of score: what curves, thresholds and calibration start from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.counting.cells import Cells
from evenhand.stats.arrays import Floats, Ints, run_starts, totals
from evenhand.stats.intervals import weighting_efficiency


@dataclass(frozen=True)
class Levels:
    """The score levels, lowest first, and one entry for each level that a group has people at.

    Entries are sorted by group, then level. `weight` is shaped (3, entries): the no, yes and
    missing outcomes. `of_cell` is each cell's entry. `weight2` sums the squares of survey
    weights, if there are any.
    """

    low: Floats
    high: Floats
    groups: int
    group: Ints
    level: Ints
    weight: Floats
    of_cell: Ints
    weight2: Floats | None = None

    @classmethod
    def of(cls, cells: Cells, index: Ints, groups: int) -> Levels:
        order = np.argsort(cells.low)
        starts = run_starts(cells.low[order])
        firsts, level = order[starts], np.cumsum(starts) - 1
        # NumPy's stable sort of 16-bit integers is a radix sort, and keeps levels in order.
        by_group = np.argsort(index[order].astype(np.int16), kind="stable")
        order, level = order[by_group], level[by_group]
        group = index[order]
        starts = run_starts(group, level)
        entry = np.cumsum(starts) - 1
        count = int(entry[-1]) + 1
        place = cells.outcome[order] * count + entry
        weight = totals(place, cells.weight[order], 3, count)
        weight2 = totals(place, cells.weight2[order], 3, count) if cells.roles.weight else None
        of_cell = np.empty_like(entry)
        of_cell[order] = entry
        low, high = cells.low[firsts], cells.high[firsts]
        return cls(low, high, groups, group[starts], level[starts], weight, of_cell, weight2)

    def merged(self) -> Levels:
        """Everyone as one group."""
        level, of_cell = np.arange(len(self.low)), self.level[self.of_cell]
        squares = self.squares.pooled if self.squares else None
        return Levels(self.low, self.high, 1, 0 * level, level, self.pooled, of_cell, squares)

    @cached_property
    def squares(self) -> Levels | None:
        """The same levels, with the squares of the weights in place of the weights."""
        return None if self.weight2 is None else replace(self, weight=self.weight2, weight2=None)

    def efficiency(self, outcomes: Sequence[int], group: Ints, level: Ints) -> Floats:
        """`weighting_efficiency`, for the share of these outcomes at and above a group's level."""
        if self.squares is None:
            return np.ones(np.broadcast(group, level).shape)
        sums = [
            each[list(outcomes)].sum(axis=0)
            for levels in (self, self.squares)
            for each in (levels.at_or_above(group, level), levels.whole[:, group])
        ]
        return weighting_efficiency(*sums)

    @cached_property
    def score(self) -> Floats:
        """The score that stands for each level: exact where it is tied, otherwise its middle."""
        return self.low + (self.high - self.low) / 2

    @cached_property
    def bounds(self) -> Ints:
        """Group g's entries run from `bounds[g]` to `bounds[g + 1]`."""
        return np.searchsorted(self.group, np.arange(self.groups + 1))

    @cached_property
    def halfway(self) -> Ints:
        """For each entry, the level halfway down to its group's last; 0 for a group's first."""
        halfway = (np.roll(self.level, 1) + self.level + 2) // 2
        halfway[self.bounds[:-1]] = 0
        return halfway

    @cached_property
    def below(self) -> Floats:
        """The weight in all the entries before each one, with the grand total last."""
        running = np.zeros((3, len(self.group) + 1))
        np.cumsum(self.weight, axis=1, out=running[:, 1:])
        return running

    @cached_property
    def whole(self) -> Floats:
        """Each group's weight, shaped (3, groups)."""
        return np.diff(self.below[:, self.bounds])

    @cached_property
    def pooled(self) -> Floats:
        """Everyone's weight at each level, shaped (3, levels)."""
        return np.array([totals(self.level, each, len(self.low)) for each in self.weight])

    @property
    def largest_share(self) -> float:
        """The share of everyone at the most crowded level."""
        return float(self.pooled.sum(axis=0).max() / self.pooled.sum())

    @property
    def are_probabilities(self) -> bool:
        return bool(self.low[0] >= 0 and self.high[-1] <= 1)

    @cached_property
    def places(self) -> Ints:
        """Each entry's `place`, in rising order."""
        return self.place(self.group, self.level)

    def place(self, group: Ints, level: Ints) -> Ints:
        """One number that sorts by group, then level. The level past the last means "no one"."""
        return group * (len(self.low) + 1) + level

    def entry(self, group: Ints, level: Ints) -> Ints:
        """A group's first entry at or above a level. The two arguments broadcast."""
        return np.searchsorted(self.places, self.place(group, level))

    def at_or_above(self, group: Ints, level: Ints) -> Floats:
        """A group's weight at and above a level, shaped (3, ...)."""
        entry = self.entry(group, level)
        ends = np.broadcast_to(self.bounds[group + 1], entry.shape)
        return np.asarray(self.below.take(ends, axis=1) - self.below.take(entry, axis=1))

    def quantiles(self, count: int, entry_weights: Floats | None = None) -> Ints:
        """The first levels of about `count` bins of equal weight. Tied scores stay together."""
        if len(self.low) <= count:
            return np.arange(len(self.low))
        weights = self.weight.sum(axis=0) if entry_weights is None else entry_weights
        running = np.cumsum(totals(self.level, weights, len(self.low)))
        marks = running[-1] * np.arange(1, count) / count
        inner = np.searchsorted(running, marks * (1 - 1e-12)) + 1
        return np.unique(np.append(0, inner[inner < len(self.low)]))

    def blurred(self, scores: Floats, digits: int = 4) -> Floats:
        """Round scores for showing, to this many figures of the score or of its range."""
        size = np.fmin(np.abs(scores), self.high[-1] - self.low[0] or math.inf).clip(1e-300)
        scale = 10 ** (digits - 1 - np.floor(np.log10(size)))
        return np.asarray(np.round(scores * scale) / scale)

    def edge(self, level: int) -> float:
        """A short number that takes in a level and leaves out the one below it.

        It is a level's own score only where scores are round, as deciles are. Otherwise it lies
        well between the two, where it is no one's score and rounding noise cannot cross it.
        """
        if level == 0:
            return float(math.floor(self.low[0]))
        top, bottom = float(self.low[level]), float(self.high[level - 1])
        if top.is_integer() and bottom.is_integer():
            return top + 0.0
        middle, reach = bottom + (top - bottom) / 2, (top - bottom) / 2.5
        coarsest = -math.ceil(math.log10(top - bottom))
        nearby = (round(middle, digits) + 0.0 for digits in range(coarsest, coarsest + 3))
        return next((near for near in nearby if abs(near - middle) <= reach and near > bottom), top)
