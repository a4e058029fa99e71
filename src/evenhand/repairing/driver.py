"""The one driver of every repair: the textbook rule, the best effort or a promise, from a pool."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.repairing.pool import Mixture, Pool, Search
from evenhand.repairing.programme import Programme
from evenhand.repairing.refusals import criteria_conflict, nearly_constant, unsupported
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Floats
from evenhand.stats.guarantee import is_lottery, is_nearly_constant, tightened

_ADVICE_ROOM = 1.15  # another tolerance would search for other rules, so the advice leaves room
_MOSTLY = 0.9


@dataclass(frozen=True)
class Fit:
    """A rule, with the programme that led to it and that programme's `cheapest` mixture.

    `supported` is false for a rule that is mostly a lottery, judged against `textbook`.
    `randomised` is the rule that a deterministic one replaces.
    """

    mixture: Mixture
    programme: Programme
    cheapest: Mixture
    randomised: Mixture | None = None
    supported: bool = True
    textbook: Mixture | None = None


class Driver:
    """Fits a pool's request, or a looser one, as if there were `growth` times the rows."""

    def __init__(self, pool: Pool, request: Request | None = None, growth: float = 1) -> None:
        self.pool, self.request, self._growth = pool, request or pool.request, growth

    @cached_property
    def estimated(self) -> Programme:
        """The programme that takes the rates as they are estimated."""
        return Programme(self.pool, self.request, promised=False, growth=self._growth)

    @cached_property
    def programme(self) -> Programme:
        """The programme that the request asks for."""
        if self.request.mode != "promise":
            return self.estimated
        return Programme(self.pool, self.request, promised=True, growth=self._growth)

    def fit_or_refuse(self) -> Fit:
        """The rule that was asked for, unless the data cannot support it."""
        fit, force = self.fit(), self.request.force
        if fit and not force:
            # An unsupported rule is constant for want of data, so the one with no limits is judged.
            free = (
                None if fit.supported else self.estimated.solve(np.ones(len(self.estimated.rates)))
            )
            self.check_not_constant(free or fit.mixture)
            self._check_no_conflict(fit.mixture if fit.supported else fit.textbook or fit.mixture)
        if fit is None or not (fit.supported or force):
            raise unsupported(self.pool, _is_supported)
        return fit

    def fit(self, gaps: Floats | None = None) -> Fit | None:
        """Fit, to the tolerances unless given other gaps. None: no rule without draws will do."""
        gaps = self.estimated.tolerances if gaps is None else gaps
        fit = estimated = self._fit(self.estimated, gaps)
        if estimated and self.programme is not self.estimated:
            fit = self._fit(self.programme, gaps)
        if fit is None or estimated is None:
            return None
        textbook = estimated.mixture if self.pool.is_complete else estimated.cheapest
        if fit.mixture is textbook or not self.request.has_tolerance:
            return fit
        extra_chance = self.pool.left_to_chance(fit.mixture) - self.pool.left_to_chance(textbook)
        constant_cost = max(self.pool.constant_cost(self.request), textbook.cost)
        lottery = is_lottery(fit.mixture.cost, textbook.cost, constant_cost, extra_chance)
        return replace(fit, supported=not lottery, textbook=textbook)

    def check_not_constant(self, mixture: Mixture) -> None:
        """Refuse a rule that all but ignores the score, unless that is what was asked for."""
        pool, request, rules = self.pool, self.request, self.pool.rules(mixture.chosen)
        if (
            request.class_rates is None
            and request.costs is None
            and pool.share_range == (0, 1)
            and not request.floors
        ):
            selected = rules.share @ mixture.weights / pool.rules(pool.everyone).share.sum()
            if is_nearly_constant(selected, pool.base_rate):
                raise nearly_constant(selected)

    def _check_no_conflict(self, mixture: Mixture) -> None:
        if len(self.request.criteria) > 1:
            rules = self.pool.rules(mixture.chosen)
            ignored = np.bincount(rules.owner, mixture.weights * rules.constant)
            if ignored.min() > _MOSTLY and self.pool.left_to_chance(mixture).min() > 0.02:
                raise criteria_conflict(self.request)

    def _fit(self, programme: Programme, tolerances: Floats) -> Fit | None:
        cheapest = programme.solve(tolerances)
        surcharge = self.pool.chance_costs(cheapest, promised=programme.promised)

        def mixed(gaps: Floats) -> Mixture:
            if surcharge is None and gaps is tolerances:
                return cheapest
            return programme.solve(gaps, surcharge)

        def kept(search: Search) -> Mixture | None:
            if programme.promised:
                return tightened(search, programme.bounds, tolerances)
            return search(tolerances)

        randomised = kept(mixed)
        if not self.request.deterministic:
            return None if randomised is None else Fit(randomised, programme, cheapest)
        single = kept(self.pool.deterministic(programme, cheapest, not self.request.has_tolerance))
        return None if single is None else Fit(single, programme, cheapest, randomised)


def _is_supported(pool: Pool, request: Request, growth: float) -> bool:
    if growth == 1 and not pool.is_complete:
        request = request.scaled(1 / _ADVICE_ROOM)
    fit = Driver(pool, request, growth).fit()
    return fit is not None and fit.supported
