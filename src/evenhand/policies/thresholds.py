"""Every threshold that each compared group could use, and mixtures of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.criteria import Rate
from evenhand.policies.leaning import leaning_estimates
from evenhand.policies.measures import cost_of
from evenhand.policies.problem import Problem
from evenhand.policies.request import FLOORED
from evenhand.policies.sample import Sample
from evenhand.stats.arrays import Flags, Floats, Ints, run_starts, share, totals
from evenhand.stats.intervals import Limits, critical, gap_limits, pair_factors
from evenhand.stats.mixing import Candidates
from evenhand.stats.promise import promise_z, rule_limits

_POOL_THRESHOLDS = 64


@dataclass(frozen=True)
class Thresholds:
    """Thresholds sorted by owner, then from "everyone" to "no one".

    `owner` is a place among the compared groups. `seen` and `believed` are shaped (2, thresholds):
    the share of everyone in each outcome that is selected, on these rows and as estimated.
    `lean` is how much of each outcome and owner's estimate comes from the pool.
    """

    sample: Sample
    owner: Ints
    level: Ints
    seen: Floats
    believed: Floats
    lean: Floats

    @classmethod
    def of(cls, sample: Sample, *, leaning: bool) -> "Thresholds":
        levels, compared = sample.levels, sample.compared
        extra = np.append(levels.quantiles(_POOL_THRESHOLDS) if leaning else [], len(levels.low))
        places = np.append(
            levels.place(levels.group, levels.halfway)[sample.attribute.compared[levels.group]],
            levels.place(compared[:, None], extra.astype(np.int64)),
        )
        places.sort(kind="stable")
        group, level = np.divmod(places[run_starts(places)], len(levels.low) + 1)
        owner = np.cumsum(run_starts(group)) - 1
        seen = believed = sample.above(group, level)
        lean = np.zeros((2, levels.groups))
        if leaning:
            believed, lean = leaning_estimates(sample, group, level)
        return cls(sample, owner, level, seen, believed, lean[:, compared])

    def __getitem__(self, chosen: Ints) -> "Thresholds":
        seen, believed = self.seen[:, chosen], self.believed[:, chosen]
        return Thresholds(
            self.sample, self.owner[chosen], self.level[chosen], seen, believed, self.lean
        )

    @cached_property
    def bounds(self) -> Ints:
        """Owner g's thresholds run from `bounds[g]` to `bounds[g + 1]`."""
        return np.searchsorted(self.owner, np.arange(len(self.sample.compared) + 1))

    @cached_property
    def group(self) -> Ints:
        return self.sample.compared[self.owner]

    @cached_property
    def whole(self) -> Floats:
        return self.sample.whole.take(self.group, axis=1)

    @cached_property
    def selection(self) -> Floats:
        """The share of its own group that each threshold selects."""
        return np.asarray(self.seen.sum(axis=0) / self.whole.sum(axis=0))

    @property
    def constant(self) -> Flags:
        return np.asarray((self.level == 0) | (self.level == len(self.sample.levels.low)))

    def rate(self, rate: Rate, *, believed: bool = False) -> Floats:
        """A linear rate. Where a group has no one that it is taken over, it is the pool's."""
        outcomes = list(rate.outcomes)
        whole = self.whole[outcomes].sum(axis=0)
        values = share((self.believed if believed else self.seen)[outcomes].sum(axis=0), whole)
        if not whole.all():
            pool = self.sample.pooled_above[outcomes].sum(axis=0)
            values = np.where(whole > 0, values, share(pool[self.level], pool[0], 0.0))
        return values.clip(0, 1)

    def limits(self, rate: Rate, z: float, growth: float = 1) -> Limits:
        sizes = self.sample.sizes(rate)[self.group] * growth
        return rule_limits(self.rate(rate), sizes, z, self.constant)

    def nearest(self, selection: Floats) -> Ints:
        """For selection rates shaped (owners, any), the thresholds that come closest from above."""
        order = 2 * self.owner - self.selection
        wanted = 2 * np.arange(len(selection))[:, None] - selection.clip(0, 1)
        found = np.searchsorted(order, wanted)
        return np.asarray(found.clip(self.bounds[:-1, None], self.bounds[1:, None] - 1))

    def candidates(self, problem: Problem, *, promised: bool, growth: float = 1) -> Candidates:
        """The thresholds as the programme sees them, were there `growth` times the rows."""
        request, sample, count = problem.request, self.sample, len(self.owner)
        rates, groups = list(request.tolerances), len(sample.compared)
        lower = upper = np.array([self.rate(rate, believed=True) for rate in rates]).reshape(
            -1, 1, count
        )
        if promised:
            upper = lower.copy()
            for at, rate in enumerate(rates):
                limits = self.limits(rate, promise_z(request.level, len(rates), groups), growth)
                factors = pair_factors(sample.sizes(rate)[sample.compared])[self.owner]
                lower[at] -= factors * limits.down
                upper[at] += factors * limits.up
        # A floor fails on one side only, so its limits are one-sided.
        z = (
            critical(request.level, groups * len(request.floors) / 2)
            if request.confidence
            else None
        )
        held = np.array([self._held(name, z, growth) for name in request.floors])
        if sample.cells.roles.has_outcomes:
            cost = cost_of(self.believed, self.whole, problem.costs) / np.mean(problem.costs)
        else:
            cost = problem.rank_cost(self.group, self.level)
        return Candidates(
            self.owner, cost, self.seen.sum(axis=0), lower, upper, held.reshape(-1, 1, count)
        )

    def _held(self, name: str, z: float | None, growth: float) -> Floats:
        rate, flipped = FLOORED[name]
        if z is None:
            return 1 - self.rate(rate) if flipped else self.rate(rate)
        limits = self.limits(rate, z, growth)
        return 1 - limits.top - limits.up if flipped else limits.bottom - limits.down


@dataclass(frozen=True)
class Blend:
    """A rule: some thresholds for each compared group, with weights that sum to 1 in each."""

    thresholds: Thresholds
    weights: Floats
    cost: float

    def mean(self, values: Floats) -> Floats:
        """Each owner's weighted mean of values along the last axis."""
        owner, owners = self.thresholds.owner, len(self.thresholds.sample.compared)
        rows = [totals(owner, row * self.weights, owners) for row in np.atleast_2d(values)]
        return np.array(rows).reshape(*values.shape[:-1], owners)

    @cached_property
    def selection(self) -> Floats:
        return self.mean(self.thresholds.selection)

    @cached_property
    def left_to_chance(self) -> Floats:
        """The share of each group decided otherwise than by a plain threshold selecting as many."""
        return self.mean(np.abs(self.thresholds.selection - self.selection[self.thresholds.owner]))

    def limits(self, rate: Rate, z: float, growth: float = 1) -> Limits:
        """A mixture's error is at most the same mixture of its thresholds' errors."""
        parts = self.thresholds.limits(rate, z, growth)
        return Limits(*self.mean(np.array(list(vars(parts).values()))))

    def bound(self, rate: Rate, z: float, growth: float = 1) -> float:
        """The most that this rate's gap can be on new people."""
        return gap_limits(*self.limits(rate, z, growth).differences())[1]
