"""From a pool of group-blind rules to the one to use, or to a refusal with advice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.errors import RefusalError
from evenhand.estimators.programme import Programme, Solution
from evenhand.estimators.rules import MixedRule, RulePool
from evenhand.policies.advice import Unsupported, check_selects_some, undefined_rate
from evenhand.policies.request import Request
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.promise import (
    is_lottery,
    tightened,
)

Improve = Callable[[Programme, Floats | None], Solution]

_INNER_AIMS = (0.9, 0.75, 0.5, 0.25)
_ADVICE_ROOM = 1.15  # another tolerance trains other models, so the advice leaves room


@dataclass(frozen=True)
class Choice:
    rule: MixedRule
    bound: float
    left_to_chance: Floats


@dataclass(frozen=True)
class Chooser:
    """`names` and `rows` describe the compared groups."""

    pool: RulePool
    request: Request
    names: Sequence[str]
    rows: Ints
    deterministic: bool
    force: bool

    def check_rates_defined(self) -> None:
        for rate in self.request.tolerances if self.request.mode != "best_effort" else ():
            if len(lacking := np.flatnonzero(self.pool.sizes(rate) == 0)):
                names = (self.names[at] for at in lacking.tolist())
                raise undefined_rate(rate, names, int(self.rows[lacking].max()) + 1)

    def choose(self, programme: Programme, improve: Improve) -> Choice:
        """Pick from the pool. `improve` adds to it, without fitting, for a programme and gaps."""
        if self.deterministic:
            # One rule meets the gaps only if some mixture well inside them averages to it.
            for aim in _INNER_AIMS if programme.tolerances.any() else (1.0,):
                improve(programme, programme.tolerances * aim)
        if self.request.mode == "promise":
            improve(Programme(self.pool, self.request, "textbook"), None)
        solution, supported = self._solve(programme)
        if solution is None or not (supported or self.force):
            raise self._unsupported()
        rule = programme.rule(solution)
        self._check_not_constant(rule)
        return Choice(rule, float(programme.bounds(solution).max()), self.pool.left_to_chance(rule))

    def _solve(self, programme: Programme) -> tuple[Solution | None, bool]:
        """The best solution, and whether it is better than a lottery by enough."""
        solution = self._kept(programme)
        if solution is None or not programme.request.has_tolerance:
            return solution, True
        if programme.mode != "promise" and not self.deterministic:
            return solution, True
        textbook = Programme(self.pool, programme.request, "textbook")
        best = textbook.solve()
        chance, least = (self.pool.left_to_chance(textbook.rule(s)) for s in (solution, best))
        constant = max(textbook.constant_cost, best.cost)
        return solution, not is_lottery(solution.cost, best.cost, constant, chance - least)

    def _kept(self, programme: Programme) -> Solution | None:
        mixed = programme.solve()
        if self.deterministic and not programme.request.has_tolerance:
            return programme.single(None, mixed)

        def solve(gaps: Floats) -> Solution | None:
            return programme.single(gaps, mixed) if self.deterministic else programme.solve(gaps)

        if programme.mode != "promise":
            return solve(programme.tolerances)
        return tightened(solve, programme.bounds, programme.tolerances)

    def _check_not_constant(self, rule: MixedRule) -> None:
        if self.force or self.request.costs is not None or self.request.budget is not None:
            return
        pool = self.pool
        selected = np.average(rule.probability(pool.columns), weights=pool.weights)
        check_selects_some(selected, pool.people[:, 1].sum() / pool.people.sum())

    def _works(self, request: Request, growth: float) -> bool:
        if growth == 1:
            roomy = {name: gap and gap / _ADVICE_ROOM for name, gap in request.criteria.items()}
            request = replace(request, criteria=roomy)
        solution, supported = self._solve(Programme(self.pool, request, request.mode, growth))
        return solution is not None and supported

    def _unsupported(self) -> RefusalError:
        sizes = np.min([self.pool.sizes(rate) for rate in self.request.tolerances], axis=0)
        rows, least = self.rows.astype(float), int(self.rows[sizes.argmin()]) + 1
        leave_out = f"try leaving it out with `min_group={least}`"
        plain = "single model" if self.deterministic else None
        refusal = Unsupported(self.request, self._works, plain, self.names, rows, sizes, rows.sum())
        return refusal.error(lambda: leave_out if (rows >= least).sum() >= 2 else None)
