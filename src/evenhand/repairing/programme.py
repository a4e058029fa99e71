"""The cheapest mixture of a pool's candidates, by column generation.

The programme starts with a few candidates. Its duals then value every one at once, and the best of
each run joins, until none would help. So the optimum is exact, and the programme stays small.
"""

from dataclasses import replace

import numpy as np

from evenhand.criteria import Rate
from evenhand.errors import RefusalError
from evenhand.messages import message
from evenhand.repairing.pool import Mixture, Pool, Rules
from evenhand.repairing.ratios import Ratio
from evenhand.repairing.request import FLOORED, Request
from evenhand.stats.arrays import Floats, Ints, run_starts, totals
from evenhand.stats.guarantee import promise_z, rule_limits
from evenhand.stats.intervals import Limits, critical, pair_factors
from evenhand.stats.mixing import Candidates, MixingProgramme, Solution

_WORTH_ADDING = -1e-9
_FEASIBLE = 1e-9
_USUAL_RATE = 0.1  # low, since tightening a promise goes on by doubling


class Programme:
    """With `promised`, gaps are kept between confidence limits. `growth` supposes more rows."""

    def __init__(self, pool: Pool, request: Request, *, promised: bool, growth: float = 1) -> None:
        self.pool, self.request, self.promised, self._growth = pool, request, promised, growth
        self.rates = list(request.tolerances)
        self.tolerances = np.array(list(request.tolerances.values()))
        self.z = promise_z(request.level, request.rates_held, len(pool.names))
        self._solver = MixingProgramme(
            len(pool.everyone),
            len(pool.names) // len(pool.everyone),
            self.tolerances.tolist(),
            noisiest=[int(pool.sizes(rate).argmin()) for rate in self.rates],
            share=pool.share_range,
            floors=list(request.floors.values()),
        )
        self._candidates, self._runs = self.priced(pool.rules_from(0)), len(pool.bounds) - 1
        self._offered, self._is_surcharged = np.zeros(0, dtype=np.int64), False
        self._offer(self._candidates, pool.first_offers())

    @property
    def candidates(self) -> Candidates:
        """Every candidate so far, as the solver sees it."""
        if self._runs < (runs := len(self.pool.bounds) - 1):
            self._candidates += self.priced(self.pool.rules_from(self._runs))
            self._runs = runs
        return self._candidates

    def solve(self, gaps: Floats | None = None, surcharge: Floats | None = None) -> Mixture:
        """The cheapest mixture within the tolerances or these other gaps, given any extra costs."""
        self._solver.set_tolerances(self.slack(self.tolerances if gaps is None else gaps).tolist())
        candidates = self.candidates
        if surcharge is not None:
            candidates = replace(candidates, cost=candidates.cost + surcharge)
        if surcharge is not None or self._is_surcharged:
            self._solver.set_costs(candidates.cost[self._offered])
        self._is_surcharged = surcharge is not None
        solution = self._generate(candidates)
        if solution is None:
            self._meet_floors(candidates)
            solution = self._generate(candidates)
        if solution is None:
            raise _solver_failed()
        return self.mixture(*self.used(solution), solution)

    def used(self, solution: Solution) -> tuple[Ints, Floats]:
        """The candidates that a solution mixes, and their weights."""
        places = np.flatnonzero(solution.weights)
        return self._offered[places], solution.weights[places]

    def slack(self, gaps: Floats) -> Floats:
        """How far one group's upper limit may pass another's lower one, in `candidates`.

        For a ratio those are scaled so that its tolerance is a slack of 0. Other gaps are only
        near.
        """
        slack = np.array(gaps, dtype=np.float64)
        for at, rate in enumerate(self.rates):
            if isinstance(rate, Ratio) and gaps[at] < 1:
                slack[at] = (gaps[at] - self.tolerances[at]) * _USUAL_RATE
        return slack

    def rate_duals(self, duals: Solution) -> Floats:
        """What one more unit of each rate costs, shaped (rates, groups per owner, owners)."""
        lower, upper, _ = np.reshape([self.request.scales(rate) for rate in self.rates], (-1, 3)).T[
            ..., None, None
        ]
        return np.asarray(lower * duals.lower_duals + upper * duals.upper_duals)

    def _meet_floors(self, candidates: Candidates) -> None:
        """Offer candidates until some mixture meets the floors, or it is sure that none does."""
        free = replace(candidates, cost=0 * candidates.cost)
        self._solver.allow_shortfall(np.inf)
        self._solver.set_costs(free.cost[self._offered])
        nearest = self._generate(free)
        self._solver.set_costs(candidates.cost[self._offered])
        self._solver.allow_shortfall(0)
        if nearest is None:
            raise _solver_failed()
        if nearest.cost > _FEASIBLE:
            text = (
                "No rule meets the floor, the budget and the tolerance together: the nearest is "
                f"{nearest.cost:.3g} under the floor. Lower the `floor`, or change the `budget`."
            )
            raise RefusalError(message("floor_out_of_reach", text, shortfall=nearest.cost))

    def _generate(self, candidates: Candidates) -> Solution | None:
        bounds = self.pool.bounds
        while solution := self._solver.solve():
            reduced = solution.reduced_costs(candidates)
            reduced[self._offered] = 0
            least = np.minimum.reduceat(reduced, bounds[:-1])
            if least.min() > _WORTH_ADDING:
                if not self.pool.propose(self, solution):
                    return solution
                known, candidates, bounds = len(candidates.owner), self.candidates, self.pool.bounds
                self._offer(candidates, np.arange(known, len(candidates.owner)))
                continue
            least[least > _WORTH_ADDING] = np.nan
            best = np.flatnonzero(reduced == least.repeat(np.diff(bounds)))
            self._offer(candidates, best[run_starts(np.searchsorted(bounds, best, "right"))])
        return None

    def mixture(self, chosen: Ints, weights: Floats, duals: Solution) -> Mixture:
        order, cost = np.argsort(chosen), float(self.candidates.cost[chosen] @ weights)
        return Mixture(chosen[order], weights[order], cost, duals)

    def bound(self, mixture: Mixture, rate: Rate, z: float | None = None) -> float:
        """The most that a rate's gap can be on new people.

        A mixture's error is at most the same mixture of its candidates' errors.
        """
        rules = self.pool.rules(mixture.chosen)
        parts = self._limits(rules, rate, z or self.z)
        group = np.broadcast_to(rules.group, parts.top.shape).ravel()
        mixed = (
            totals(group, (each * mixture.weights).ravel(), len(self.pool.names))
            for each in vars(parts).values()
        )
        return most_gap(rate, Limits(*mixed))

    def bounds(self, mixture: Mixture) -> Floats:
        return np.array([self.bound(mixture, rate) for rate in self.rates])

    def _offer(self, candidates: Candidates, chosen: Ints) -> None:
        self._offered = np.append(self._offered, chosen)
        self._solver.add(candidates[chosen])

    def _limits(self, rules: Rules, rate: Rate, z: float) -> Limits:
        sizes = self.pool.sizes(rate)[rules.group] * rules.efficiency(rate) * self._growth
        return rule_limits(rules.rate(rate), sizes, z, rules.constant)

    def priced(self, rules: Rules) -> Candidates:
        shape = -1, len(rules.group), len(rules.owner)
        ranges = [self._scaled(rate, *self._range(rules, rate)) for rate in self.rates]
        lower = upper = np.reshape([least for least, _ in ranges], shape)
        if any(least is not most for least, most in ranges):
            upper = np.reshape([most for _, most in ranges], shape)
        floored = np.reshape([self._floored(rules, name) for name in self.request.floors], shape)
        return Candidates(rules.owner, rules.cost, rules.share, lower, upper, floored)

    def _scaled(self, rate: Rate, least: Floats, most: Floats) -> tuple[Floats, Floats]:
        if not isinstance(rate, Ratio):
            return least, most
        lower, upper, shift = self.request.scales(rate)
        return lower * least, upper * most - shift

    def _range(self, rules: Rules, rate: Rate) -> tuple[Floats, Floats]:
        if not self.promised:
            return rules.planned(rate)
        limits = self._limits(rules, rate, self.z)
        factors = pair_factors(self.pool.sizes(rate))[rules.group]
        return limits.bottom - factors * limits.down, limits.top + factors * limits.up

    def _floored(self, rules: Rules, name: str) -> Floats:
        rate, is_complement = FLOORED[name]
        if not self.request.confidence:
            return 1 - rules.rate(rate) if is_complement else rules.rate(rate)
        # A floor fails on one side only, so its limits are one-sided.
        z = critical(self.request.level, len(self.pool.names) * len(self.request.floors) / 2)
        limits = self._limits(rules, rate, z)
        return 1 - limits.top - limits.up if is_complement else limits.bottom - limits.down


def _solver_failed() -> RefusalError:
    text = (
        "The solver stopped without an answer, which does not mean that there is no rule. Change "
        "the `tolerance` or the `budget` a little, and try again."
    )
    return RefusalError(message("solver_failed", text))


def most_gap(rate: Rate, limits: Limits) -> float:
    """The upper limit of a gap, from each group's limits."""
    if isinstance(rate, Ratio):
        return rate.most_shortfall(limits)
    return min(limits.most_difference(), 1.0)
