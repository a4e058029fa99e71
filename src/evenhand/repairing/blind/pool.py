"""Rules that need no group: a weighted sum of a few columns of scores, against a cut-off."""

from dataclasses import dataclass

import numpy as np

from evenhand.criteria import Rate
from evenhand.errors import InputError
from evenhand.groups.encoding import Encoded
from evenhand.repairing.measures import cost_of
from evenhand.repairing.pool import Mixture, Pool, Rules, Search
from evenhand.repairing.programme import Programme
from evenhand.repairing.refusals import check_rates_defined
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Flags, Floats, Ints, share, totals
from evenhand.stats.guarantee import POOL_ROWS
from evenhand.stats.intervals import effective_sizes, weighting_efficiency, widest_between

MOST_BLIND_GROUPS = 100
_BUDGET_SLACK = 0.005  # one rule can only come near a budget
_MOST_CUTS = 512
_MOST_TALLIES = 8192  # cuts times groups, so that many groups do not multiply the memory
_DISTINCT = 1e-8  # scores closer than this share of their range differ only by rounding


@dataclass(frozen=True, eq=False)
class MixedRule:
    """Rule i says yes when `blends[i] @ columns > cuts[i]`, and is followed with `chances[i]`."""

    blends: Floats  # (rules, columns)
    cuts: Floats  # (rules,); infinite for "no one" and "everyone"
    chances: Floats  # (rules,)

    @property
    def used(self) -> Flags:
        """The columns that some rule reads."""
        return np.asarray(self.blends.any(axis=0))

    def probability(self, columns: Floats) -> Floats:
        """The chance of a positive decision, from scores shaped (columns, rows)."""
        votes = self.blends @ columns > self.cuts[:, None]
        return np.asarray(np.where(votes.all(axis=0), 1.0, (self.chances @ votes).clip(max=1)))


class BlindPool(Pool):
    """Candidate rules, each tallied once on the rows that they are judged on.

    Each of `batches` holds the weight that its rules select, shaped (groups + 1, outcomes, rules).
    `squares` holds the same for the squares of survey weights, if there are any.
    The extra group is the rows that no gap covers. The first rules are "no one" and "everyone".
    """

    is_complete = False
    single_rule = "single model"

    def __init__(
        self,
        request: Request,
        groups: Encoded,
        outcome: Flags,
        weights: Floats,
        persons: Ints | None,
    ) -> None:
        if len(groups.names) > MOST_BLIND_GROUPS:
            raise InputError(
                f"There are {len(groups.names):,} groups, and one rule can serve up to "
                f"{MOST_BLIND_GROUPS}. Merge some, or leave small ones out with `min_group`."
            )
        self.request, self.names, self.weights = request, groups.names, weights
        count = len(self.names) + 1
        group = groups.codes % count
        self.cells = 2 * group + outcome
        self.whole = totals(self.cells, weights, count, 2)
        self.people = totals(group, np.ones(len(group)), count)[:-1]
        self.rows = float(self.people.sum())
        self.base_rate = self.whole[:, 1].sum() / self.whole.sum()
        self._sizes: dict[tuple[int, ...], Floats] = {
            among: effective_sizes(weights * np.isin(outcome, among), group, count, persons)[:-1]
            for among in ((0,), (1,), (0, 1))
        }
        check_rates_defined(self)
        self.share_range = (
            (0.0, 1.0) if request.budget is None else (request.budget, request.budget)
        )
        self.no_one, self.everyone = np.array([0]), np.array([1])
        self.cost_prices = np.tile(np.array(request.unit_costs) * [1, -1], (count, 1))
        self.columns = np.empty((0, len(group)))
        self.blends = np.empty((1, 0))
        self.cuts = np.array([np.inf, -np.inf])
        self.batches = [np.stack([np.zeros_like(self.whole), self.whole], axis=-1)]
        self._bounds = [0, 2]
        self.whole2 = totals(self.cells, weights**2, count, 2)
        is_weighted = bool(np.ptp(weights))
        self.squares = [np.stack([0 * self.whole2, self.whole2], axis=-1)] if is_weighted else []

    @property
    def bounds(self) -> Ints:
        return np.array(self._bounds)

    def sizes(self, rate: Rate) -> Floats:
        """Each group's effective number of the people that a rate is taken over."""
        return self._sizes[rate.outcomes]

    def extend(self, columns: Floats) -> None:
        """Add columns of scores for rules to read."""
        self.columns = np.vstack([self.columns, columns])
        self.blends = np.pad(self.blends, ((0, 0), (0, len(columns))))

    def sweep(self, blend: Floats) -> None:
        """Add the rules that cut this blend of the columns at every level, up to a limit."""
        if np.isclose(self.blends, blend, rtol=1e-6, atol=1e-9).all(axis=1).any():
            return
        scores = blend @ self.columns
        order = np.argsort(scores)
        ordered = scores[order]
        steps = np.flatnonzero(np.diff(ordered) > _DISTINCT * (ordered[-1] - ordered[0]))
        if len(steps) > (most := min(_MOST_CUTS, _MOST_TALLIES // len(self.whole))):
            steps = steps[np.linspace(0, len(steps) - 1, most).astype(int)]
        if not len(steps):
            return
        levels = len(steps) + 1
        level = np.arange(levels).repeat(np.diff(steps, prepend=-1, append=len(scores) - 1))
        index = self.cells[order] * levels + level
        for batches, power in ((self.batches, 1), (self.squares, 2)):
            if batches:
                counts = totals(index, self.weights[order] ** power, *self.whole.shape, levels)
                batches.append(np.cumsum(counts[..., :0:-1], axis=-1)[..., ::-1])
        self.cuts = np.r_[self.cuts, (ordered[steps] + ordered[steps + 1]) / 2]
        self._bounds.append(len(self.cuts))
        self.blends = np.vstack([self.blends, blend])

    def rules(self, chosen: Ints) -> Rules:
        places = list(zip(self._batch_of(chosen), chosen, strict=True))
        sums = [
            np.stack(
                [batches[batch][..., at - self._bounds[batch]] for batch, at in places], axis=-1
            )
            for batches in (self.batches, self.squares)
            if batches
        ]
        return self._tallied(self.cuts[chosen], *sums)

    def rules_from(self, run: int) -> Rules:
        sums = [
            np.concatenate(each[run:], axis=-1) for each in (self.batches, self.squares) if each
        ]
        return self._tallied(self.cuts[self._bounds[run] :], *sums)

    def rule(self, mixture: Mixture) -> MixedRule:
        chosen, chances = mixture.chosen, mixture.weights / mixture.weights.sum()
        return MixedRule(self.blends[self._batch_of(chosen)], self.cuts[chosen], chances)

    def prices(self, programme: Programme, mixture: Mixture) -> Floats:
        """What selecting one more person in each cell adds to the cost, with the gaps charged for.

        They are shaped (groups + 1, outcomes). A rule that does well at them improves the mixture.
        """
        duals = mixture.duals
        prices = self.cost_prices + duals.share_dual
        by_rate = programme.rate_duals(duals)[..., 0]
        for rate, dual in zip(self.request.tolerances, by_rate, strict=True):
            among = self.whole[:-1, rate.outcomes].sum(axis=1)
            prices[:-1, rate.outcomes] += share(dual * self.whole.sum(), among, 0.0)[:, None]
        return np.asarray(prices)

    def deterministic(self, programme: Programme, near: Mixture, exact: bool) -> Search:
        rules, budget = programme.candidates, self.request.budget
        reached = widest_between(rules.lower.swapaxes(0, 1), rules.upper.swapaxes(0, 1))

        def cheapest(gaps: Floats) -> Mixture | None:
            if exact:
                # An open gap is charged for at about twice what the programme pays to close it.
                charge = np.average(
                    np.abs(self.prices(programme, near) - self.cost_prices), weights=self.whole
                )
                merit = rules.cost + max(charge, 0.5) * reached.max(axis=0, initial=0)
            else:
                merit = np.where(
                    (reached <= programme.slack(gaps)[:, None] + 1e-12).all(axis=0),
                    rules.cost,
                    np.inf,
                )
            if budget is not None:
                merit[np.abs(rules.share - budget) > _BUDGET_SLACK] = np.inf
            if np.isinf(merit.min()):
                return None
            return programme.mixture(merit.argmin(keepdims=True), np.ones(1), near.duals)

        return cheapest

    def _batch_of(self, chosen: Ints) -> Ints:
        return np.searchsorted(self._bounds, chosen, "right") - 1

    def _tallied(self, cuts: Floats, selected: Floats, squares: Floats | None = None) -> Rules:
        def efficiency(rate: Rate) -> Floats | float:
            if squares is None:
                return 1.0
            sums = selected, self.whole[..., None], squares, self.whole2[..., None]
            return weighting_efficiency(*(each[:-1, rate.outcomes].sum(axis=1) for each in sums))

        def rates(rate: Rate) -> tuple[Floats, Floats]:
            """Each group's rate, and everyone's, which stands in where a group has none."""
            chosen = selected[:-1, rate.outcomes].sum(axis=1)
            among = self.whole[:-1, rate.outcomes].sum(axis=1)[:, None]
            pooled = share(chosen.sum(axis=0), among.sum(), 0.0).clip(0, 1)
            return np.where(among > 0, share(chosen, among, 0.0).clip(0, 1), pooled), pooled

        def planned(rate: Rate) -> tuple[Floats, Floats]:
            own, pooled = rates(rate)
            if self.request.mode != "best_effort":
                return own, own
            # One rule serves all groups, so a small group's cannot shrink toward everyone's.
            # It is excused instead the difference that as many pooled rows could make.
            shrinkage = POOL_ROWS / (POOL_ROWS + self.sizes(rate))
            excused = shrinkage[:, None] * np.sqrt(pooled * (1 - pooled))
            return own + excused, own - excused

        whole = self.whole.sum(axis=0) / self.whole.sum()
        chosen = selected.sum(axis=0) / self.whole.sum()
        return Rules(
            np.zeros(len(cuts), dtype=np.int64),
            np.arange(len(self.names))[:, None],
            np.isinf(cuts),
            chosen.sum(axis=0),
            cost_of(chosen, whole, self.request.unit_costs),
            lambda rate: rates(rate)[0],
            planned,
            efficiency,
        )

    def left_to_chance(self, mixture: Mixture) -> Floats:
        levels, level = np.unique(self.rule(mixture).probability(self.columns), return_inverse=True)
        index = self.cells // 2 * len(levels) + level
        people = totals(index, self.weights, len(self.whole), len(levels))[:-1]
        above = people.sum(axis=1, keepdims=True) - np.cumsum(people, axis=1)
        undrawn = ((people @ levels)[:, None] - above).clip(0, people)
        moved = undrawn @ (1 - levels) + (people - undrawn) @ levels
        return share(moved, people.sum(axis=1), 0.0)
