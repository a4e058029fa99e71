"""A pool of group-blind rules, put to the mixing programme."""

from dataclasses import dataclass

import numpy as np

from evenhand.criteria import Rate
from evenhand.estimators.rules import MixedRule, RulePool
from evenhand.policies.measures import cost_of
from evenhand.policies.request import Request
from evenhand.stats.arrays import Flags, Floats, Ints, share
from evenhand.stats.intervals import Limits, gap_limits, pair_factors
from evenhand.stats.mixing import Candidates, Mixer, Mixture
from evenhand.stats.promise import POOL_ROWS, promise_z, rule_limits

_WORTH_ADDING = -1e-9
_BUDGET_SLACK = 0.005  # one rule can only come near a budget
_CONSTANTS = 2


@dataclass(frozen=True, eq=False)
class Solution:
    """Some rules of the pool, and their chances.

    `prices`, shaped (groups + 1, outcomes), is what selecting one more person in each cell adds to
    the cost, once the gaps are charged for. A rule that does well at those prices improves on it.
    """

    chosen: Ints
    chances: Floats
    cost: float
    prices: Floats


class Programme:
    """Solves over a pool that grows. `mode` is a Request's; `growth` supposes more rows."""

    def __init__(self, pool: RulePool, request: Request, mode: str, growth: float = 1) -> None:
        self.pool, self.request, self.mode = pool, request, mode
        self.tolerances = np.array(list(request.tolerances.values()))
        self._rates = list(request.tolerances)
        self._sizes = np.array([pool.sizes(rate) for rate in self._rates]) * growth
        self._z = promise_z(request.level, *self._sizes.shape)
        costs = request.costs or (1.0, 1.0)
        self._costs = costs[0] / np.mean(costs), costs[1] / np.mean(costs)
        self.plain_prices = np.tile([self._costs[0], -self._costs[1]], (len(pool.people), 1))
        self._mixer = Mixer(
            1,
            len(pool.people) - 1,
            self.tolerances.tolist(),
            noisiest=self._sizes.argmin(axis=1).tolist(),
            share=(0.0, 1.0) if request.budget is None else (request.budget, request.budget),
        )
        self._batches = [self._candidates(pool.batches[0], constant=True)]
        self._offered = np.arange(_CONSTANTS)
        self._mixer.add(self._batches[0])
        self.constant_cost = self._mixer.solve().cost

    def solve(self, gaps: Floats | None = None) -> Solution:
        """The cheapest mixture of the rules so far, within the tolerances or these other gaps."""
        self._catch_up()
        self._mixer.set_tolerances((self.tolerances if gaps is None else gaps).tolist())
        while self._offer_best(mixture := self._mixer.solve()):
            pass
        used = np.flatnonzero(mixture.weights)
        chances = mixture.weights[used] / mixture.weights.sum()
        return Solution(self._offered[used], chances, mixture.cost, self._prices(mixture))

    def single(self, gaps: Floats | None, near: Solution) -> Solution | None:
        """The cheapest one rule within the gaps. With no gaps, the best stand-in for `near`."""
        self._catch_up()
        cost = np.concatenate([batch.cost for batch in self._batches])
        reached = np.concatenate([_gaps(batch) for batch in self._batches], axis=-1)
        if gaps is None:
            # An open gap is charged for at about twice what the programme pays to close it.
            charges = np.abs(near.prices - self.plain_prices) * self.pool.people
            merit = cost + max(charges.sum() / self.pool.people.sum(), 0.5) * reached.max(
                axis=0, initial=0
            )
        else:
            merit = np.where((reached <= gaps[:, None] + 1e-12).all(axis=0), cost, np.inf)
        if self.request.budget is not None:
            shares = np.concatenate([batch.share for batch in self._batches])
            merit[np.abs(shares - self.request.budget) > _BUDGET_SLACK] = np.inf
        if np.isinf(merit[best := merit.argmin()]):
            return None
        return Solution(np.array([best]), np.ones(1), float(cost[best]), near.prices)

    def rule(self, solution: Solution) -> MixedRule:
        return self.pool.rule(solution.chosen, solution.chances)

    def bounds(self, solution: Solution) -> Floats:
        """The most that each rate's gap can be on new people."""
        selected = self.pool.selected(solution.chosen)
        bounds = []
        for at in range(len(self._rates)):
            parts = self._limits(at, selected, solution.chosen < _CONSTANTS)
            mixed = Limits(*(each @ solution.chances for each in vars(parts).values()))
            bounds.append(gap_limits(*mixed.differences())[1])
        return np.array([min(bound, 1.0) for bound in bounds])

    def _catch_up(self) -> None:
        self._batches += map(self._candidates, self.pool.batches[len(self._batches) :])

    def _offer_best(self, mixture: Mixture) -> bool:
        """Offer each batch's most promising rule, if it has one."""
        before, start = len(self._offered), 0
        for batch in self._batches:
            reduced = mixture.reduced_costs(batch)
            best = int(reduced.argmin())
            if reduced[best] < _WORTH_ADDING and start + best not in self._offered:
                self._offered = np.append(self._offered, start + best)
                self._mixer.add(batch[np.array([best])])
            start += len(reduced)
        return len(self._offered) > before

    def _prices(self, mixture: Mixture) -> Floats:
        people, prices = self.pool.people, self.plain_prices + mixture.share_price
        by_rate = (mixture.lower_prices + mixture.upper_prices)[..., 0]
        for rate, price in zip(self._rates, by_rate, strict=True):
            each = share(price * people.sum(), people[:-1, rate.outcomes].sum(axis=1), 0.0)
            prices[:-1, rate.outcomes] += each[:, None]
        return np.asarray(prices)

    def _candidates(self, selected: Floats, *, constant: bool = False) -> Candidates:
        everyone = self.pool.people.sum()
        whole, chosen = self.pool.people.sum(axis=0) / everyone, selected.sum(axis=0) / everyone
        count = selected.shape[-1]
        lower, upper = np.empty((2, *self._sizes.shape, count))
        for at, (rate, sizes) in enumerate(zip(self._rates, self._sizes, strict=True)):
            values, pooled = self._rate(rate, selected)
            down = up = np.zeros(1)
            if self.mode == "promise":
                limits = self._limits(at, selected, np.full(count, constant))
                down, up = pair_factors(sizes)[:, None] * (limits.down, limits.up)
            elif self.mode == "best_effort":
                # One rule serves all groups, so a small group cannot lean on the pool's threshold.
                # It is excused instead the difference that as many pooled rows could make.
                lean = POOL_ROWS / (POOL_ROWS + sizes)
                down = up = -lean[:, None] * np.sqrt(pooled * (1 - pooled))
            lower[at], upper[at] = values - down, values + up
        cost = cost_of(chosen, whole, self._costs)
        owner = np.zeros(count, dtype=np.int64)
        return Candidates(owner, cost, chosen.sum(axis=0), lower, upper, lower[:0])

    def _rate(self, rate: Rate, selected: Floats) -> tuple[Floats, Floats]:
        """Each group's rate, and the pool's, which stands in where a group has none."""
        chosen = selected[:-1, rate.outcomes].sum(axis=1)
        people = self.pool.people[:-1, rate.outcomes].sum(axis=1)[:, None]
        pooled = share(chosen.sum(axis=0), people.sum(), 0.0).clip(0, 1)
        return np.where(people > 0, share(chosen, people, 0.0).clip(0, 1), pooled), pooled

    def _limits(self, at: int, selected: Floats, constant: Flags) -> Limits:
        values, _ = self._rate(self._rates[at], selected)
        return rule_limits(values, self._sizes[at][:, None], self._z, constant)


def _gaps(rules: Candidates) -> Floats:
    """Each rule's gap in each rate: one group's upper limit less another's lower, at most."""
    top, bottom = np.sort(rules.upper, axis=1), np.sort(rules.lower, axis=1)
    same = rules.upper.argmax(axis=1) == rules.lower.argmin(axis=1)
    others = np.maximum(top[:, -1] - bottom[:, 1], top[:, -2] - bottom[:, 0])
    return np.where(same, others, top[:, -1] - bottom[:, 0])
