"""A gap between groups, as measured and judged."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from evenhand.auditing.finding import Finding, best_place, compared, priorities
from evenhand.auditing.pairs import RATE_ITSELF, Pairs
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import EXCEEDS, UNDECIDED, UNDEFINED, WITHIN
from evenhand.messages import listing
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Row
from evenhand.stats.arrays import Flags, Floats, Ints, share
from evenhand.stats.intervals import Limits, fisher_of_rates, normal_p

MOST_GROWTH = 1000  # past this many times the rows, advice to gather more is no use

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


class Shortage(NamedTuple):
    """How many times the rows would settle a verdict, and whether it would then fail."""

    growth: float
    failing: bool

    @classmethod
    def of(cls, value: float, low: float, high: float, limit: float) -> "Shortage":
        """For a distance from equality that has to be at most `limit`."""
        distance = abs(value - limit)
        if low <= 0:
            # The gap may be all noise, and then it is the limit itself that has to be resolved.
            distance = min(distance, limit) or distance
        excess = max(high - value, value - low) / max(distance, 1e-9)
        return cls(min(max(excess**2, 1.1), MOST_GROWTH), low > 0 and value > limit)

    @property
    def rank(self) -> float:
        """A verdict is settled by the first of its parts to fail, or else by the last to pass."""
        return 2 * MOST_GROWTH - self.growth if self.failing else self.growth


@dataclass(frozen=True)
class Gap:
    """The largest difference between the compared groups in one quantity, and its verdict.

    `against` has columns of the table of comparisons, with an entry for each compared group.
    `limiting` is the place of the least certain group. `between` compares any two groups by name.
    """

    metric: str
    verdict: int
    finding: Finding
    against: dict[str, Floats | Ints | Flags]
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    highest: int = 0
    lowest: int = 0
    limiting: int = 0
    shortage: Shortage | None = None
    between: Callable[[str, str], Finding] | None = None

    @classmethod
    def unmeasured(cls, scope: Scope, metric: str, why: str) -> "Gap":
        against = {"verdict": np.full(len(scope.compared), UNDEFINED)}
        return cls(metric, UNDEFINED, no_comparison(metric, UNDEFINED, why), dict(against))

    def row(self, scope: Scope) -> Row:
        measured = not math.isnan(self.value)
        return {
            "attribute": scope.attribute.name,
            "metric": self.metric,
            "value": self.value,
            "low": self.low,
            "high": self.high,
            "differs": self.low > 0,
            "highest": scope.names[self.highest] if measured else None,
            "lowest": scope.names[self.lowest] if measured else None,
        }


def no_comparison(metric: str, verdict: int, why: str = "") -> Finding:
    """A verdict that no pair can be quoted for. Unless said, that is because a group is tiny."""
    withheld = (
        f"That rests on a group of fewer than {FEWEST_SHOWN} people, whose figures are withheld."
    )
    return Finding(kind="none", metric=metric, verdict=verdict, why=why or withheld)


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
        self.against = against_reference(pairs, np.s_[..., scope.reference])
        self.against["ratio"] = share(values, values[:, scope.reference, None])

    def gap(self, at: int) -> Gap:
        scope, quantity, values = self.scope, self.quantities[at], self.values[at]
        lacking = int(self.undefined[at].sum())
        why = lacks(scope, self.undefined[at], quantity.needs, quantity.words) if lacking else ""
        if math.isnan(self.least[at]):
            return Gap.unmeasured(scope, quantity.metric, why)
        lowest, highest, verdict = (
            self.order[at][0],
            self.order[at][-1 - lacking],
            int(self.verdicts[at]),
        )
        value = float(values[highest] - values[lowest])
        if verdict == UNDECIDED and (why := self._has_no_ratio(at, value)):
            verdict = UNDEFINED
        low, high = max(float(self.least[at]), 0.0), math.nan if lacking else float(self.most[at])
        pair = _PairFinder(scope, quantity, values, self.limits[at])
        place = best_place(self.priority[at], self.allowed[at])
        finding = no_comparison(quantity.metric, verdict, why if verdict == UNDEFINED else "")
        if place and (verdict != UNDEFINED or self.pairs.differs[at][place]):
            finding = pair.at(list(place), verdict)
            why = why if verdict == UNDEFINED else ""
            finding = replace(finding, why=why, priority=self.priority[at][place])
        shortage = None
        if verdict == UNDECIDED and self._is_open_ended(at):
            finding = replace(finding, limit="missing_outcomes")
        elif verdict == UNDECIDED:
            shortage = self._shortage(at, value, low, high)
        if finding.limit == "other_group":
            finding = replace(finding, limiting=scope.names[self.limiting[at]])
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
            pair.between,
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


@dataclass(frozen=True)
class _PairFinder:
    """Findings about any two groups, in one quantity."""

    scope: Scope
    quantity: Quantity
    values: Floats
    limits: Limits

    def between(self, group: str, reference: str) -> Finding:
        found = self.at([self.scope.names.index(each) for each in (group, reference)], None)
        return found if found.group == group else found.turned()

    def at(self, pair: list[int], verdict: int | None) -> Finding:
        scope, quantity = self.scope, self.quantity
        values, limits, p = self.values[pair], self.limits[pair], math.nan
        is_exact = (limits.top == limits.bottom).all() and not np.isnan(values).any()
        if quantity.sizes is not None and is_exact:
            p = fisher_of_rates(values.tolist(), quantity.sizes[pair].tolist())
        elif is_exact:
            high, low = (0, 1) if values[0] > values[1] else (1, 0)
            margin = math.hypot(limits.down[high], limits.up[low])
            p = normal_p(scope.z() * np.ptp(values) / margin) if margin else math.nan
        finding = Finding(
            kind="metric" if quantity.sizes is None else "rate",
            metric=quantity.metric,
            group=scope.names[pair[0]],
            reference=scope.names[pair[1]],
            p_value=p,
            verdict=verdict,
            limit="impact_ratio" if quantity.is_impact else None,
        )
        return scope.in_order(compared(finding, scope.standard, values, limits, quantity.side))


def against_reference(pairs: Pairs, chosen: Any = ...) -> dict[str, Floats | Ints | Flags]:
    """Some pairs' figures, as columns of the table of comparisons."""
    columns: dict[str, Floats | Ints | Flags] = {
        "value": pairs.difference,
        "low": pairs.low,
        "high": pairs.high,
        "differs": pairs.differs,
        "complement": pairs.complement,
        "judged_ratio": np.where(np.isinf(pairs.ratio), np.nan, pairs.ratio),
        "judged_low": pairs.ratio_low,
        "judged_high": np.where(np.isinf(pairs.ratio_high), np.nan, pairs.ratio_high),
        "verdict": pairs.verdict,
    }
    return {name: each[chosen].copy() for name, each in columns.items()}


def signed_limits(value: Floats, low: Floats, high: Floats) -> dict[str, Floats | Ints | Flags]:
    """Give the limits of a distance the sign of its value. One that may be 0 may go either way."""
    near = np.where(low > 0, low, -high)
    return {
        "value": value,
        "low": np.where(value < 0, -high, near),
        "high": np.where(value < 0, -near, high),
        "differs": low > 0,
    }


def lacks(scope: Scope, groups: Flags, what: str, words: str) -> str:
    """Say which groups have none of what a quantity needs."""
    if not (names := [scope.names[place] for place in np.flatnonzero(groups & scope.nameable)]):
        small = f"A group of fewer than {FEWEST_SHOWN} people is too small to have a {words}."
        return small if groups.any() else ""
    verb, whose = ("has", "its") if len(names) == 1 else ("have", "their")
    return f"{listing(names, 3)} {verb} no {what}, so {whose} {words} is undefined."
