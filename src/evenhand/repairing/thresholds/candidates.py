"""Every threshold that each compared group could use, and mixtures of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.criteria import Rate
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.thresholds.shrinkage import shrunk_estimates
from evenhand.stats.arrays import Flags, Floats, Ints, run_starts, share, totals

_POOL_THRESHOLDS = 64


@dataclass(frozen=True)
class Thresholds:
    """Thresholds sorted by owner, then from "everyone" to "no one".

    `owner` is a place among the compared groups. `seen` and `estimated` are shaped (2, thresholds):
    the share of everyone in each outcome that is selected, on these rows and as estimated.
    `shrinkage` is how much of each outcome and owner's estimate comes from the pool.
    """

    counts: ScoreCounts
    owner: Ints
    level: Ints
    seen: Floats
    estimated: Floats
    shrinkage: Floats

    @classmethod
    def of(cls, counts: ScoreCounts, *, shrunk: bool) -> Thresholds:
        levels, compared = counts.levels, counts.compared
        extra = np.append(levels.quantiles(_POOL_THRESHOLDS) if shrunk else [], len(levels.low))
        places = np.append(
            levels.place(levels.group, levels.halfway)[counts.attribute.compared[levels.group]],
            levels.place(compared[:, None], extra.astype(np.int64)),
        )
        places.sort(kind="stable")
        group, level = np.divmod(places[run_starts(places)], len(levels.low) + 1)
        owner = np.cumsum(run_starts(group)) - 1
        seen = estimated = counts.above(group, level)
        shrinkage = np.zeros((2, levels.groups))
        if shrunk:
            estimated, shrinkage = shrunk_estimates(counts, group, level)
        return cls(counts, owner, level, seen, estimated, shrinkage[:, compared])

    def __getitem__(self, chosen: Ints) -> Thresholds:
        seen, estimated = self.seen[:, chosen], self.estimated[:, chosen]
        return Thresholds(
            self.counts, self.owner[chosen], self.level[chosen], seen, estimated, self.shrinkage
        )

    @cached_property
    def bounds(self) -> Ints:
        """Owner g's thresholds run from `bounds[g]` to `bounds[g + 1]`."""
        return np.searchsorted(self.owner, np.arange(len(self.counts.compared) + 1))

    @cached_property
    def group(self) -> Ints:
        return self.counts.compared[self.owner]

    @cached_property
    def whole(self) -> Floats:
        return self.counts.whole.take(self.group, axis=1)

    @cached_property
    def selection(self) -> Floats:
        """The share of its own group that each threshold selects."""
        return np.asarray(self.seen.sum(axis=0) / self.whole.sum(axis=0))

    @property
    def constant(self) -> Flags:
        return np.asarray((self.level == 0) | (self.level == len(self.counts.levels.low)))

    def rate(self, rate: Rate, *, estimated: bool = False) -> Floats:
        """A linear rate. Where a group has no one that it is taken over, it is the pool's."""
        outcomes = list(rate.outcomes)
        whole = self.whole[outcomes].sum(axis=0)
        values = share((self.estimated if estimated else self.seen)[outcomes].sum(axis=0), whole)
        if not whole.all():
            pool = self.counts.pooled_above[outcomes].sum(axis=0)
            values = np.where(whole > 0, values, share(pool[self.level], pool[0], 0.0))
        return values.clip(0, 1)

    def nearest(self, selection: Floats) -> Ints:
        """For selection rates shaped (owners, any), the thresholds that come closest from above."""
        order = 2 * self.owner - self.selection
        wanted = 2 * np.arange(len(selection))[:, None] - selection.clip(0, 1)
        found = np.searchsorted(order, wanted)
        return np.asarray(found.clip(self.bounds[:-1, None], self.bounds[1:, None] - 1))


@dataclass(frozen=True)
class Blend:
    """A rule: some thresholds for each compared group, with weights that sum to 1 in each."""

    thresholds: Thresholds
    weights: Floats

    def mean(self, values: Floats) -> Floats:
        """Each owner's weighted mean of values along the last axis."""
        owner, owners = self.thresholds.owner, len(self.thresholds.counts.compared)
        rows = [totals(owner, row * self.weights, owners) for row in np.atleast_2d(values)]
        return np.array(rows).reshape(*values.shape[:-1], owners)

    @cached_property
    def selection(self) -> Floats:
        return self.mean(self.thresholds.selection)

    @cached_property
    def left_to_chance(self) -> Floats:
        """The share of each group decided otherwise than by a plain threshold selecting as many."""
        return self.mean(np.abs(self.thresholds.selection - self.selection[self.thresholds.owner]))
