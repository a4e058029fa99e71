"""Every threshold for each group, as a pool for the driver."""

import numpy as np

from evenhand.counting.labels import YES
from evenhand.criteria import Rate
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.measures import cost_of
from evenhand.repairing.pool import Mixture, Pool, Rules, Search
from evenhand.repairing.programme import Programme
from evenhand.repairing.refusals import check_rates_defined
from evenhand.repairing.request import Request
from evenhand.repairing.thresholds.candidates import Blend, Thresholds
from evenhand.repairing.thresholds.deterministic import DeterministicSearch
from evenhand.repairing.thresholds.objective import Objective
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.guarantee import least_tolerance

_FIRST_OFFERS = 9
_SMALL_SHRINKAGE = 0.02  # that of a group with about 500 of an outcome
# What leaving one person to chance costs, where an error costs 1. Mixing distant thresholds gains
# a little on the fitted rows, by luck that new people do not share.
_CHANCE_COST = 0.25


class ThresholdPool(Pool):
    is_complete = True
    single_rule = "plain thresholds"

    def __init__(self, counts: ScoreCounts, request: Request) -> None:
        self.counts, self.request, self.objective = counts, request, Objective(counts, request)
        self.names = [counts.attribute.names[group] for group in counts.compared]
        self.people = counts.attribute.people[counts.compared]
        self.rows = float(counts.attribute.people.sum())
        check_rates_defined(self)
        whole = counts.whole[:, counts.compared]
        self.base_rate = whole[YES].sum() / whole.sum()
        self.share_range = self.objective.share_range
        self.thresholds = thresholds = Thresholds.of(counts, shrunk=request.mode == "best_effort")
        self.everyone, self.no_one = thresholds.bounds[:-1], thresholds.bounds[1:] - 1
        if counts.cells.roles.has_outcomes:
            self._cost = cost_of(thresholds.estimated, thresholds.whole, request.unit_costs)
        else:
            self._cost = self.objective.rank_cost(thresholds.group, thresholds.level)

    @property
    def bounds(self) -> Ints:
        return self.thresholds.bounds

    def rules(self, chosen: Ints) -> Rules:
        return _tallied(self.thresholds[chosen], self._cost[chosen])

    def rules_from(self, run: int) -> Rules:
        if run:
            return self.rules(np.arange(self.bounds[run], self.bounds[-1]))
        return _tallied(self.thresholds, self._cost)

    def sizes(self, rate: Rate) -> Floats:
        return self.counts.sizes(rate)[self.counts.compared]

    def blend(self, mixture: Mixture) -> Blend:
        return Blend(self.thresholds[mixture.chosen], mixture.weights)

    def left_to_chance(self, mixture: Mixture) -> Floats:
        return self.blend(mixture).left_to_chance

    def first_offers(self) -> Ints:
        spread = np.tile(np.linspace(0, 1, _FIRST_OFFERS), (len(self.names), 1))
        return np.union1d(super().first_offers(), self.thresholds.nearest(spread))

    def chance_costs(self, near: Mixture, *, promised: bool) -> Floats | None:
        thresholds = self.thresholds
        # Two rates can be matched only by some chance, and where a group is small, the cheapest
        # mixture is the least sensitive to its noise.
        noisy = self.request.rates_held > 1 and thresholds.shrinkage.max() > _SMALL_SHRINKAGE
        steady = promised or not (self.request.mode == "textbook" or noisy)
        # Without outcomes the cost is smooth, and there is no luck to exploit.
        if not (steady and self.counts.cells.roles.has_outcomes):
            return None
        moved = np.abs(thresholds.selection - self.blend(near).selection[thresholds.owner])
        return np.asarray(_CHANCE_COST * moved * thresholds.whole.sum(axis=0))

    def deterministic(self, programme: Programme, near: Mixture, exact: bool) -> Search:
        if not exact:
            return DeterministicSearch(programme, self.thresholds, near, self.share_range).within
        # Single thresholds are only ever exactly equal at "no one" or "everyone", so the share is
        # held where the randomised rule has it.
        blend = self.blend(near)
        selected = float(blend.mean(blend.thresholds.seen).sum())
        search = DeterministicSearch(programme, self.thresholds, near, (selected, selected))

        def closest(gaps: Floats) -> Mixture | None:
            least = least_tolerance(lambda gap: bool(search.within(gaps + gap)), 0)
            return search.within(gaps + (least or 1.0))

        return closest

    def without_groups_under(self, people: int) -> Pool:
        return ThresholdPool(self.counts.without_groups_under(people), self.request)


def _tallied(thresholds: Thresholds, cost: Floats) -> Rules:
    def planned(rate: Rate) -> tuple[Floats, Floats]:
        estimated = thresholds.rate(rate, estimated=True)[None]
        return estimated, estimated

    def efficiency(rate: Rate) -> Floats | float:
        levels = thresholds.counts.levels
        if levels.squares is None:
            return 1.0
        return levels.efficiency(rate.outcomes, thresholds.group, thresholds.level)[None]

    owner, selected = thresholds.owner, thresholds.seen.sum(axis=0)
    return Rules(
        owner,
        owner[None],
        thresholds.constant,
        selected,
        cost,
        lambda rate: thresholds.rate(rate)[None],
        planned,
        efficiency,
    )
