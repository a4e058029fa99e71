"""From a pool of group-blind rules to the one to use, or to a refusal with advice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.errors import RefusalError, listing
from evenhand.estimators.programme import Programme, Solution
from evenhand.estimators.rules import MixedRule, RulePool
from evenhand.policies.request import Request
from evenhand.stats.arrays import Floats, Ints, roughly
from evenhand.stats.promise import is_lottery, is_nearly_constant, least_growth, least_tolerance

Improve = Callable[[Programme, Floats | None], Solution]

_TIGHTENINGS = 16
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
                names = listing(self.names[at] for at in lacking.tolist())
                raise RefusalError(
                    f"The {rate.words} is undefined for {names}: there are no {rate.among}. "
                    "Gather more rows, leave small groups out with "
                    f"`min_group={self.rows[lacking].max() + 1}`, or repair for independence."
                )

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
        """Solve; for a promise, tighten until the rule's own bound is within the tolerances."""
        gaps, mixed = programme.tolerances, programme.solve()
        if self.deterministic and not programme.request.has_tolerance:
            return programme.single(None, mixed)
        for attempt in range(_TIGHTENINGS):
            found = programme.single(gaps, mixed) if self.deterministic else programme.solve(gaps)
            if found is None or programme.mode != "promise":
                return found
            if (excess := programme.bounds(found) - programme.tolerances).max() <= 1e-9:
                return found
            gaps = np.maximum(gaps - (excess > 1e-9) * (excess + 1e-5) * 1.1 * 2**attempt, 0)
        return None

    def _check_not_constant(self, rule: MixedRule) -> None:
        if self.force or self.request.costs is not None or self.request.budget is not None:
            return
        pool = self.pool
        selected = np.average(rule.probability(pool.columns), weights=pool.weights)
        if is_nearly_constant(selected, pool.people[:, 1].sum() / pool.people.sum()):
            raise RefusalError(
                f"With errors costing the same, the cheapest rule selects {selected:.1%} of "
                "people, which is nearly constant. Say what errors cost with `costs`, or what "
                "share to select with `budget`."
            )

    def _works(self, request: Request, growth: float = 1) -> bool:
        solution, supported = self._solve(Programme(self.pool, request, request.mode, growth))
        return solution is not None and supported

    def _unsupported(self) -> RefusalError:
        request = self.request
        asked = min(request.tolerances.values())
        remedies = []
        if request.has_tolerance and (
            least := least_tolerance(
                lambda gap: self._works(request.loosened(gap / _ADVICE_ROOM)), asked
            )
        ):
            remedies.append(f"ask for `tolerance={least:g}`, which these data support")
        if self.deterministic:
            remedies.append("allow draws, by leaving out `deterministic`")
        if request.mode != "promise":
            return RefusalError(
                f"No one model was found that meets this request. You can {'; or '.join(remedies)}."
            )
        sizes = np.min([self.pool.sizes(rate) for rate in request.tolerances], axis=0)
        limiting = sizes.argmin()
        if growth := least_growth(lambda times: self._works(request, times)):
            remedies.append(
                f"gather about {roughly(growth * self.rows.sum()):,} rows, about "
                f"{roughly(growth * self.rows[limiting]):,} of them in that group"
            )
        if (self.rows > self.rows[limiting]).sum() >= 2:
            remedies.append(f"leave it out with `min_group={int(self.rows[limiting]) + 1}`")
        remedies.append("leave out `tolerance`, for the best effort")
        cause = "No one model can promise" if self.deterministic else "Only a lottery could promise"
        return RefusalError(
            f"{cause} a gap of {asked:g} from these data. The limiting group is "
            f"{self.names[limiting]!r}, with {self.rows[limiting]:,.0f} rows. You can "
            f"{'; or '.join(remedies)}."
        )
