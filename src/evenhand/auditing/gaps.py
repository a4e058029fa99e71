"""A measured gap, and the rows that gaps give: each with its verdict and the reason for it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.auditing.scope import Scope, Tables
from evenhand.auditing.standard import judge_ratio, worst
from evenhand.criteria import Criterion
from evenhand.data.tables import Row
from evenhand.errors import listing
from evenhand.stats.arrays import Flags, Floats, roughly, share
from evenhand.stats.intervals import Limits, gap_limits

_MOST_GROWTH = 1000  # past this many times the rows, advice to gather more is no use


@dataclass(frozen=True)
class Gap:
    """The largest difference between the compared groups in one quantity.

    `highest`, `lowest` and `limiting` are places among the compared groups. `undefined` says why
    some group's value is missing. `unsettled` is the range that missing outcomes alone leave.
    `against` has each group's difference from the reference, its limits, and its ratio to it.
    """

    metric: str
    words: str
    value: float
    low: float
    high: float
    highest: int
    lowest: int
    limiting: int
    against: Floats
    undefined: str = ""
    unsettled: tuple[float, float] | None = None

    @classmethod
    def unmeasured(cls, metric: str, words: str, against: Floats, why: str) -> "Gap":
        return cls(metric, words, math.nan, math.nan, math.nan, 0, 0, 0, against, why)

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


@dataclass(frozen=True)
class Ratios:
    """The least impact ratio, and the limits of each group's ratio with the reference."""

    value: float
    low: float
    high: float
    lowest: int
    highest: int
    limiting: int
    against: tuple[Floats, Floats]


def gap_between(
    scope: Scope, metric: str, words: str, values: Floats, limits: Limits, lacking: str = "value"
) -> Gap:
    """The gap in a quantity that has one value, with limits, for each compared group."""
    low, high = limits.differences()
    defined, reference = ~np.isnan(values), scope.reference
    blank = np.where(defined & defined[reference], 0, np.nan)
    against = np.array(
        [
            values - values[reference],
            low[:, reference] + blank,
            high[:, reference] + blank,
            share(values, values[reference]),
        ]
    )
    places = np.flatnonzero(defined)
    undefined = lacks(scope, ~defined, lacking, words)
    if len(places) < 2:
        return Gap.unmeasured(metric, words, against, undefined)
    least, most = gap_limits(*(each[places][:, places] for each in (low, high)))
    order = places[np.argsort(values[places], kind="stable")]
    bottom, top = limits.bottom[places], limits.top[places]
    open_ended = bool((top > bottom).any())
    return Gap(
        metric,
        words,
        float(values[order[-1]] - values[order[0]]),
        least,
        most if not undefined else math.nan,
        int(order[-1]),
        int(order[0]),
        int(places[np.argmax((limits.down + limits.up)[places])]),
        against,
        undefined,
        gap_limits(bottom[:, None] - top, top[:, None] - bottom) if open_ended else None,
    )


def signed_limits(value: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """Give the limits of a distance the sign of its value. One that may be 0 may go either way."""
    near = np.where(low > 0, low, -high)
    return value, np.where(value < 0, -high, near), np.where(value < 0, -near, high)


def lacks(scope: Scope, groups: Flags, what: str, words: str) -> str:
    """Say which groups have none of what a quantity needs."""
    if not (names := [scope.names[place] for place in np.flatnonzero(groups)]):
        return ""
    verb, whose = ("has", "its") if len(names) == 1 else ("have", "their")
    return f"{listing(names, 3)} {verb} no {what}, so {whose} {words} is undefined."


def judged(
    scope: Scope, measured: Mapping[Criterion, Sequence[Gap]], ratios: Ratios | None = None
) -> Tables:
    """The gaps, each group against the reference, and a verdict for each criterion."""
    tables: Tables = {"gaps": [], "comparisons": [], "verdicts": []}
    for criterion, gaps in measured.items():
        own = ratios if criterion.name == "independence" and scope.standard.least_ratio else None
        named = {"criterion": criterion.name}
        for gap in gaps:
            tables["gaps"].append(gap.row(scope) | named)
            tables["comparisons"] += (row | named for row in _comparisons(scope, gap, own))
        tables["verdicts"].append(verdict_row(scope, gaps, own) | named)
    return tables


def verdict_row(scope: Scope, gaps: Sequence[Gap], ratios: Ratios | None = None) -> Row:
    # The reason is about the gap that decides the verdict, or that would be the last to.
    tolerance = scope.standard.tolerance
    ranked = sorted(
        gaps,
        key=lambda gap: (gap.value > tolerance, max(gap.low, tolerance), gap.high),
        reverse=True,
    )
    findings = [_finding(scope, gap) for gap in ranked]
    if ratios and scope.standard.least_ratio:
        findings.append(_ratio_finding(scope, ratios, scope.standard.least_ratio))
    verdict = worst(*(found for found, _ in findings))
    return {
        "attribute": scope.attribute.name,
        "verdict": verdict,
        "reason": next(reason for found, reason in findings if found == verdict),
        "value": float(np.fmax.reduce([gap.value for gap in gaps])),
        "low": float(np.fmax.reduce([gap.low for gap in gaps])),
        "high": float(np.max([gap.high for gap in gaps])),
    }


def _comparisons(scope: Scope, gap: Gap, ratios: Ratios | None) -> list[Row]:
    value, low, high, ratio = gap.against
    verdicts = list(map(scope.standard.judge_difference, low.tolist(), high.tolist()))
    if ratios and (least := scope.standard.least_ratio):
        by_ratio = (judge_ratio(*each, least) for each in zip(*ratios.against, strict=True))
        verdicts = list(map(worst, verdicts, by_ratio))
    rows = scope.rows(
        group=scope.names,
        reference=scope.names[scope.reference],
        metric=gap.metric,
        value=value,
        low=low,
        high=high,
        ratio=ratio,
        differs=(low > 0) | (high < 0),
        verdict=verdicts,
    )
    del rows[scope.reference]
    return rows


def _finding(scope: Scope, gap: Gap) -> tuple[str, str]:
    tolerance = scope.standard.tolerance
    verdict = scope.standard.judge(gap.low, gap.high)
    if verdict == "undefined":
        return verdict, gap.undefined
    if verdict == "within":
        return verdict, f"The gap in {gap.words} is at most {gap.high:.3f}, within {tolerance:g}."
    if verdict == "exceeds":
        return verdict, (
            f"The {gap.words} is {gap.value:.3f} higher for {scope.names[gap.highest]!r} than for "
            f"{scope.names[gap.lowest]!r}; the gap is at least {gap.low:.3f}, over the tolerance "
            f"of {tolerance:g}."
        )
    spans = f"The gap in {gap.words} could be anywhere from {gap.low:.3f} to {gap.high:.3f}."
    if gap.unsettled and gap.unsettled[0] <= tolerance < gap.unsettled[1]:
        return verdict, (
            f"{spans} Outcomes are missing, and could fall either way; more rows of the same kind "
            "will not settle it."
        )
    margin, distance = max(gap.high - gap.value, gap.value - gap.low), abs(gap.value - tolerance)
    if gap.low == 0:
        # The gap may be all noise, and then it is the tolerance that has to be resolved.
        distance = min(distance, tolerance) or distance
    return verdict, f"{spans} {_advice(scope, gap.limiting, margin, distance)}"


def _ratio_finding(scope: Scope, ratios: Ratios, least: float) -> tuple[str, str]:
    if math.isnan(ratios.value):
        return "undefined", "No one has the favourable decision, so impact ratios are undefined."
    verdict = judge_ratio(ratios.low, ratios.high, least)
    found = (
        f"{scope.names[ratios.lowest]!r} gets the favourable decision {ratios.value:.2f} times as "
        f"often as {scope.names[ratios.highest]!r} ({ratios.low:.2f} to {ratios.high:.2f}), "
        f"against a least ratio of {least:g}."
    )
    if verdict != "undecided":
        return verdict, found
    margin = ratios.value - ratios.low if ratios.value >= least else ratios.high - ratios.value
    return verdict, f"{found} {_advice(scope, ratios.limiting, margin, ratios.value - least)}"


def _advice(scope: Scope, limiting: int, margin: float, distance: float) -> str:
    """Margins shrink with the square root of the rows."""
    people = scope.attribute.people[scope.compared[limiting]]
    growth = max(float(share(margin, abs(distance), np.inf)) ** 2, 1.1)
    named = f"The limiting group is {scope.names[limiting]!r}, with {people:,.0f} rows;"
    if growth > _MOST_GROWTH:
        return f"{named} so near the limit, it would need over {roughly(people * _MOST_GROWTH):,}."
    return (
        f"{named} about {roughly(people * growth):,} would settle it, if the others grow in step "
        "and the rates hold."
    )
