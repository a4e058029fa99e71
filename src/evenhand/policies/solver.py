"""The cheapest mixture of thresholds, by column generation.

The programme starts with a few thresholds a group. Its dual prices then value every threshold at
once, and each group's best joins, until none would help. So the optimum is exact, and the
programme stays small however many scores there are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.policies.problem import Problem
from evenhand.policies.request import FLOORED
from evenhand.policies.thresholds import Blend, Thresholds
from evenhand.stats.arrays import Floats, Ints, run_starts
from evenhand.stats.mixing import Mixer, Mixture

_FIRST_OFFERS = 9
_WORTH_ADDING = -1e-9

# What leaving one person to chance costs, where an error costs 1. Mixing distant thresholds gains
# a little on the fitted rows, by luck that new people do not share.
_CHANCE_COST = 0.25


class Solver:
    def __init__(
        self, problem: Problem, thresholds: Thresholds, *, promised: bool, growth: float = 1
    ) -> None:
        self.problem, self.thresholds, self.growth = problem, thresholds, growth
        self.candidates = thresholds.candidates(problem, promised=promised, growth=growth)
        sample, tolerances = problem.sample, problem.request.tolerances
        owners = len(sample.compared)
        self._mixer = Mixer(
            owners,
            1,
            list(tolerances.values()),
            noisiest=[int(sample.sizes(rate)[sample.compared].argmin()) for rate in tolerances],
            share=problem.share_range,
            floors=list(problem.request.floors.values()),
        )
        self._costs = self.candidates.cost
        self._offered = np.zeros(0, dtype=np.int64)
        spread = thresholds.nearest(np.tile(np.linspace(0, 1, _FIRST_OFFERS), (owners, 1)))
        ends = [thresholds.bounds[:-1], thresholds.bounds[1:] - 1]
        self._offer(np.unique(np.concatenate([*ends, spread.ravel()])))

    def cheapest(self, tolerances: Sequence[float]) -> tuple[Blend, Mixture]:
        return self._solve(tolerances, self.candidates.cost)

    def steadiest(self, tolerances: Sequence[float], near: Blend) -> Blend:
        """Like `near`, but leaving people to chance only where that really pays."""
        thresholds = self.thresholds
        moved = np.abs(thresholds.selection - near.selection[thresholds.owner])
        costs = self.candidates.cost + _CHANCE_COST * moved * thresholds.whole.sum(axis=0)
        return self._solve(tolerances, costs)[0]

    def blend(self, chosen: Ints, weights: Floats) -> Blend:
        order = np.argsort(chosen)
        cost = float(self.candidates.cost[chosen] @ weights)
        return Blend(self.thresholds[chosen[order]], weights[order], cost)

    def constant_cost(self) -> float:
        """The cost of the best rule that gives everyone the same chance."""
        firsts, lasts = self.thresholds.bounds[:-1], self.thresholds.bounds[1:] - 1
        everyone, no_one = (self.candidates.cost[each].sum() for each in (firsts, lasts))
        chances = np.array(self.problem.share_range) / self.candidates.share[firsts].sum()
        for name, least in self.problem.request.floors.items():
            chances = chances.clip(0, 1 - least) if FLOORED[name][1] else chances.clip(least, 1)
        return float((no_one + chances.clip(0, 1) * (everyone - no_one)).min())

    def _solve(self, tolerances: Sequence[float], costs: Floats) -> tuple[Blend, Mixture]:
        self._mixer.set_tolerances(tolerances)
        if costs is not self._costs:
            self._costs = costs
            self._mixer.set_costs(costs[self._offered])
        candidates, starts = replace(self.candidates, cost=costs), self.thresholds.bounds[:-1]
        while True:
            mixture = self._mixer.solve()
            reduced = mixture.reduced_costs(candidates)
            reduced[self._offered] = 0
            least = np.minimum.reduceat(reduced, starts)
            if least.min() > _WORTH_ADDING:
                used = np.flatnonzero(mixture.weights)
                return self.blend(self._offered[used], mixture.weights[used]), mixture
            best = np.flatnonzero(
                reduced == np.where(least > _WORTH_ADDING, np.nan, least)[candidates.owner]
            )
            self._offer(best[run_starts(candidates.owner[best])])

    def _offer(self, chosen: Ints) -> None:
        self._offered = np.append(self._offered, chosen)
        self._mixer.add(replace(self.candidates[chosen], cost=self._costs[chosen]))
