"""Fitting the rule that a request asks for: the textbook one, the best effort, or a promise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.policies.plain import PlainSearch
from evenhand.policies.problem import Problem
from evenhand.policies.solver import Solver
from evenhand.policies.thresholds import Blend, Thresholds
from evenhand.stats.arrays import Floats
from evenhand.stats.mixing import Mixture
from evenhand.stats.promise import is_lottery, least_tolerance, promise_z, tightened

_SMALL_LEAN = 0.02  # that of a group with about 500 of an outcome


@dataclass(frozen=True)
class Fit:
    """A rule, with the programme and prices that led to it.

    `supported` is false for a promise that is mostly a lottery. `randomised` is the rule that a
    deterministic one replaces, and `textbook` the one that a promise is measured against.
    """

    blend: Blend
    solver: Solver
    prices: Mixture
    supported: bool = True
    randomised: Blend | None = None
    textbook: Blend | None = None


class Fitter:
    """Fits one problem, at one tolerance after another if need be."""

    def __init__(self, problem: Problem, *, deterministic: bool = False, growth: float = 1) -> None:
        self.problem, self._deterministic, self._growth = problem, deterministic, growth
        self._mode = problem.request.mode
        self._thresholds = Thresholds.of(problem.sample, leaning=self._mode == "best_effort")
        self._estimated = Solver(problem, self._thresholds, promised=False, growth=growth)

    @cached_property
    def _promised(self) -> Solver:
        return Solver(self.problem, self._thresholds, promised=True, growth=self._growth)

    def fit(self, tolerances: Sequence[float] | None = None) -> Fit | None:
        """Fit, to the request's tolerances unless given others. None: no plain thresholds do."""
        request = self.problem.request
        tolerances = list(request.tolerances.values()) if tolerances is None else tolerances
        # Two rates can be matched only by some chance, and where a group is small, the cheapest
        # mixture is the least sensitive to its noise.
        noisy = len(tolerances) > 1 and self._thresholds.lean.max() > _SMALL_LEAN
        steady = self._mode != "textbook" and not noisy
        estimated = self._fit(self._estimated, tolerances, steady=steady)
        if self._mode != "promise" or estimated is None:
            return estimated
        if (promised := self._fit(self._promised, tolerances, steady=True)) is None:
            return None
        blend, textbook = promised.blend, estimated.blend
        extra_chance = blend.left_to_chance - textbook.left_to_chance
        constant_cost = max(self._estimated.constant_cost(), textbook.cost)
        lottery = is_lottery(blend.cost, textbook.cost, constant_cost, extra_chance)
        return replace(promised, supported=not lottery, textbook=textbook)

    def _fit(self, solver: Solver, tolerances: Sequence[float], *, steady: bool) -> Fit | None:
        cheapest, prices = solver.cheapest(tolerances)
        # Without outcomes the cost is smooth, and there is no luck to exploit.
        steady = steady and self.problem.sample.cells.roles.has_outcomes

        def mixed(gaps: Sequence[float]) -> Blend:
            if steady:
                return solver.steadiest(gaps, cheapest)
            return cheapest if list(gaps) == list(tolerances) else solver.cheapest(gaps)[0]

        randomised = self._kept(solver, mixed, tolerances)
        assert randomised is not None  # a lottery keeps any gap
        if not self._deterministic:
            return Fit(randomised, solver, prices)
        if self.problem.request.has_tolerance:
            search = PlainSearch(solver, cheapest, prices.share_price, self.problem.share_range)
            plain = self._kept(solver, search.within, tolerances)
        else:
            # Plain thresholds are only ever exactly equal at "no one" or "everyone", so the share
            # is held where the randomised rule has it.
            share = float(cheapest.mean(cheapest.thresholds.seen).sum())
            search = PlainSearch(solver, cheapest, prices.share_price, (share, share))
            least = least_tolerance(lambda gap: bool(search.within([gap] * len(tolerances))), 0)
            plain = search.within([least or 1.0] * len(tolerances))
        return Fit(plain, solver, prices, randomised=randomised) if plain else None

    def _kept(
        self,
        solver: Solver,
        solve: Callable[[Sequence[float]], Blend | None],
        tolerances: Sequence[float],
    ) -> Blend | None:
        if solver is self._estimated:
            return solve(tolerances)
        request, groups = self.problem.request, len(self.problem.sample.compared)
        z = promise_z(request.level, len(tolerances), groups)

        def bounds(blend: Blend) -> Floats:
            return np.array([blend.bound(rate, z, self._growth) for rate in request.tolerances])

        return tightened(lambda gaps: solve(gaps.tolist()), bounds, np.array(tolerances))
