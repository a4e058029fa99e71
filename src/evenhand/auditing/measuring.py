"""Gaps in figures that each group has one of, such as a rate: every pair, measured and judged."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from evenhand.auditing.finding import BothSides, Finding, best_place, priorities, with_figures
from evenhand.auditing.gaps import Gap, Shortage, against_reference, lacks, no_comparison
from evenhand.auditing.pairs import RATE_ITSELF, Pairs
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import EXCEEDS, UNDECIDED, UNDEFINED, WITHIN
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, fisher_of_rates, normal_p

_MOST_PAIRS = 1_000_000  # worked on at once


class Quantity(NamedTuple):
    """What a gap is in, and what a group has to have for it to be defined.

    `side` is as for `Pairs`. `sizes` are the groups' effective sizes, if it is a rate.
    """

    metric: str
    words: str
    needs: str = "value"
    side: float = RATE_ITSELF
    sizes: Floats | None = None
    is_impact: bool = False


def gaps_between(
    scope: Scope, quantities: Sequence[Quantity], values: Floats, limits: Limits
) -> list[Gap]:
    """The gaps in quantities whose values and limits are shaped (quantities, compared groups)."""
    if len(quantities) > 1 and values.size * values.shape[1] > _MOST_PAIRS:
        apart = (([each], values[[at]], limits[[at]]) for at, each in enumerate(quantities))
        return [gaps_between(scope, *each)[0] for each in apart]
    measured = _Measured(scope, quantities, values, limits)
    return [measured.gap(at) for at in range(len(quantities))]


class _Measured:
    """Every pair of groups, in some quantities. Arrays are shaped (quantities, groups, groups)."""

    def __init__(
        self, scope: Scope, quantities: Sequence[Quantity], values: Floats, limits: Limits
    ) -> None:
        self.scope, self.quantities, self.values, self.limits = scope, quantities, values, limits
        sides = np.array([each.side for each in quantities])[:, None, None]
        self.pairs = pairs = Pairs.among(scope.standard, values, limits, sides)
        same, self.undefined = np.eye(values.shape[1], dtype=bool), np.isnan(values)
        self.verdicts = np.where(same, WITHIN, pairs.verdict).min(axis=(1, 2))
        low = np.where(same, np.nan, pairs.low).reshape(len(values), -1)
        self.least, self.most = np.fmax.reduce(low, axis=1), -np.fmin.reduce(low, axis=1)
        overall = self.verdicts[:, None, None]
        self.priority = priorities(
            pairs.verdict, overall, pairs.evidence, pairs.is_large, scope.usual_pairs
        )
        shows = (pairs.verdict == EXCEEDS) | (overall != EXCEEDS)
        self.allowed = scope.nameable_pairs & shows & ~np.isnan(pairs.difference)
        self.limiting = np.where(self.undefined, 0, limits.down + limits.up).argmax(axis=1).tolist()
        self.order = values.argsort(kind="stable").tolist()  # the undefined come last
        self.open_ended = (limits.top - limits.bottom).max(axis=1).tolist()
        self.finder = _PairFinder(scope, quantities, values, limits)
        self.against = against_reference(pairs, np.s_[..., scope.reference])
        self.against["ratio"] = share(values, values[:, scope.reference, None])

    def gap(self, at: int) -> Gap:
        scope, quantity, values = self.scope, self.quantities[at], self.values[at]
        lacking = int(self.undefined[at].sum())
        why = lacks(scope, self.undefined[at], quantity.needs, quantity.words) if lacking else ""
        if math.isnan(self.least[at]):
            return Gap.unmeasured(scope, quantity.metric, why)
        lowest = self.order[at][0]
        highest = self.order[at][-1 - lacking]
        verdict = int(self.verdicts[at])
        value = float(values[highest] - values[lowest])
        if verdict == UNDECIDED and (why := self._has_no_ratio(at, value)):
            verdict = UNDEFINED
        low, high = max(float(self.least[at]), 0.0), math.nan if lacking else float(self.most[at])
        place = best_place(self.priority[at], self.allowed[at])
        finding = no_comparison(quantity.metric, verdict, why if verdict == UNDEFINED else "")
        if place and (verdict != UNDEFINED or self.pairs.differs[at][place]):
            finding = self.finder.at(at, sorted(place), verdict)
            why = why if verdict == UNDEFINED else ""
            finding = finding._replace(why=why, priority=self.priority[at][place])
        shortage = None
        if verdict == UNDECIDED and self._is_open_ended(at):
            finding = finding._replace(limit="missing_outcomes")
        elif verdict == UNDECIDED:
            shortage = self._shortage(at, value, low, high)
        if finding.limit == "other_group":
            finding = finding._replace(limiting=scope.names[self.limiting[at]])
        against = {name: each[at] for name, each in self.against.items()}
        return Gap(
            quantity.metric,
            verdict,
            finding,
            against,
            value,
            low,
            high,
            highest,
            lowest,
            self.limiting[at],
            shortage,
            partial(self.finder.between, at),
        )

    def _has_no_ratio(self, at: int, gap: float) -> str:
        """Say so if there is no case at all on the side of a rate that its ratio is taken on."""
        level, pairs = self.values[at, 0], self.pairs
        if gap or self.open_ended[at] or level != pairs.complement[at, 0, 1]:
            return ""
        if not self.scope.standard.least_ratio:
            return ""
        return (
            f"The {self.quantities[at].words} is {level:.0%} in every group, so there is no ratio "
            "to judge. Give a `tolerance` to judge by the difference alone."
        )

    def _is_open_ended(self, at: int) -> bool:
        """Whether missing outcomes would leave the verdict open however many rows there were."""
        if not self.open_ended[at]:
            return False
        own = self.limits[at]
        ends = Limits(own.bottom, own.top, 0 * own.down, 0 * own.up)
        pairs = Pairs.among(self.scope.standard, self.values[at], ends, self.quantities[at].side)
        return bool(pairs.verdict[~np.eye(len(own.top), dtype=bool)].min() == UNDECIDED)

    def _shortage(self, at: int, value: float, low: float, high: float) -> Shortage:
        standard, pairs, parts = self.scope.standard, self.pairs, []
        if standard.tolerance is not None and high > standard.tolerance:
            parts.append(Shortage.of(value, low, high, standard.tolerance))
        if standard.least_ratio:
            # A ratio's margins are even on a log scale.
            distinct = ~np.eye(len(self.order[at]), dtype=bool)
            ratios = (pairs.ratio[at], pairs.ratio_high[at], pairs.ratio_low[at])
            ends = [
                -math.log(max(np.fmin.reduce(each[distinct], initial=1), 0.01)) for each in ratios
            ]
            if ends[2] > (limit := -math.log(standard.least_ratio)):
                parts.append(Shortage.of(ends[0], ends[1], ends[2], limit))
        return max(parts, key=lambda each: each.rank)


class _PairFinder:
    """Findings about any two groups, in any of the quantities."""

    def __init__(
        self, scope: Scope, quantities: Sequence[Quantity], values: Floats, limits: Limits
    ) -> None:
        self.scope, self.quantities, self.values, self.limits = scope, quantities, values, limits
        self._known: dict[tuple[int, ...], list[BothSides]] = {}
        self._is_exact = ((limits.top == limits.bottom) & ~np.isnan(values)).tolist()

    def between(self, at: int, group: str, reference: str) -> Finding:
        pair = sorted(self.scope.names.index(each) for each in (group, reference))
        found = self.at(at, pair, None)
        return found if found.group == group else found.turned()

    def at(self, at: int, pair: list[int], verdict: int | None) -> Finding:
        scope, quantity, (one, other) = self.scope, self.quantities[at], pair
        if (one, other) not in self._known:  # quantities tend to ask for the same pair
            self._known[one, other] = BothSides.of(
                scope.standard, self.values[:, pair], self.limits[:, pair]
            )
        figures, p = self._known[one, other][at], math.nan
        if self._is_exact[at][one] and self._is_exact[at][other]:
            p = self._p_value(quantity, pair, figures)
        finding = Finding(
            kind="metric" if quantity.sizes is None else "rate",
            metric=quantity.metric,
            group=scope.names[one],
            reference=scope.names[other],
            p_value=p,
            verdict=verdict,
            limit="impact_ratio" if quantity.is_impact else None,
        )
        return scope.in_order(with_figures(finding, figures, quantity.side))

    def _p_value(self, quantity: Quantity, pair: list[int], figures: BothSides) -> float:
        if quantity.sizes is not None:
            return fisher_of_rates(figures.values, quantity.sizes[pair].tolist())
        difference = figures.values[0] - figures.values[1]
        margin = difference - figures.low if difference > 0 else figures.high - difference
        return normal_p(self.scope.z() * difference / margin) if margin else math.nan
