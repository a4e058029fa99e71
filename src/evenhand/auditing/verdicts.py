"""The rows that measured gaps give: each with its verdict, and the reason for it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evenhand.auditing.gaps import Gap, Ratios
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import VERDICTS, judge_ratio, worst
from evenhand.criteria import Criterion
from evenhand.results import Row, Tables
from evenhand.stats.arrays import roughly

JUDGED = ("gaps", "comparisons", "verdicts")  # the tables that `judged` fills
_MOST_GROWTH = 1000  # past this many times the rows, advice to gather more is no use


class _Finding(NamedTuple):
    """Among findings with one verdict, the reason given is that of the greatest `weight`."""

    verdict: str
    reason: str
    weight: float = 0.0


def judged(
    scope: Scope, measured: Mapping[Criterion, Sequence[Gap]], ratios: Ratios | None = None
) -> Tables:
    """The gaps, each group against the reference, and a verdict for each criterion."""
    tables: Tables = {name: [] for name in JUDGED}
    for criterion, gaps in measured.items():
        own = ratios if criterion.name == "independence" and scope.standard.least_ratio else None
        named = {"criterion": criterion.name}
        for gap in gaps:
            tables["gaps"].append(gap.row(scope) | named)
            tables["comparisons"] += (row | named for row in _comparisons(scope, gap, own))
        tables["verdicts"].append(verdict_row(scope, gaps, own) | named)
    return tables


def verdict_row(scope: Scope, gaps: Sequence[Gap], ratios: Ratios | None = None) -> Row:
    findings = [_finding(scope, gap) for gap in gaps]
    if ratios and scope.standard.least_ratio:
        findings.append(_ratio_finding(scope, ratios, scope.standard.least_ratio))
    measured = [gap for gap in gaps if not math.isnan(gap.value)]
    deciding = min(findings, key=lambda each: (VERDICTS.index(each.verdict), -each.weight))
    return {
        "attribute": scope.attribute.name,
        "verdict": deciding.verdict,
        "reason": deciding.reason,
        "value": max((gap.value for gap in measured), default=math.nan),
        "low": max((gap.low for gap in measured), default=math.nan),
        "high": math.nan if any(gap.undefined for gap in gaps) else max(gap.high for gap in gaps),
    }


def _comparisons(scope: Scope, gap: Gap, ratios: Ratios | None) -> list[Row]:
    standard, reference, rows = scope.standard, scope.reference, []
    for place, (value, low, high, ratio) in enumerate(gap.against.T.tolist()):
        verdict = standard.judge_difference(low, high)
        if ratios and standard.least_ratio:
            least, most = (float(each[place]) for each in ratios.against)
            verdict = worst(verdict, judge_ratio(least, most, standard.least_ratio))
        rows.append(
            {
                "attribute": scope.attribute.name,
                "group": scope.names[place],
                "reference": scope.names[reference],
                "metric": gap.metric,
                "value": value,
                "low": low,
                "high": high,
                "ratio": ratio,
                "differs": low > 0 or high < 0,
                "verdict": verdict,
            }
        )
    del rows[reference]
    return rows


def _finding(scope: Scope, gap: Gap) -> _Finding:
    tolerance = scope.standard.tolerance
    verdict = scope.standard.judge(gap.low, gap.high)
    if verdict == "undefined":
        return _Finding(verdict, gap.undefined)
    if verdict == "within":
        reason = f"The gap in {gap.words} is at most {gap.high:.3f}, within {tolerance:g}."
        return _Finding(verdict, reason, gap.high)
    if verdict == "exceeds":
        reason = (
            f"The {gap.words} is {gap.value:.3f} higher for {scope.names[gap.highest]!r} than for "
            f"{scope.names[gap.lowest]!r}; the gap is at least {gap.low:.3f}, over the tolerance "
            f"of {tolerance:g}."
        )
        return _Finding(verdict, reason, gap.low)
    spans = f"The gap in {gap.words} could be anywhere from {gap.low:.3f} to {gap.high:.3f}."
    if gap.unsettled and gap.unsettled[0] <= tolerance < gap.unsettled[1]:
        reason = (
            f"{spans} Outcomes are missing, and could fall either way; more rows of the same kind "
            "will not settle it."
        )
        return _Finding(verdict, reason, _MOST_GROWTH)
    margin, distance = max(gap.high - gap.value, gap.value - gap.low), abs(gap.value - tolerance)
    if gap.low == 0:
        # The gap may be all noise, and then it is the tolerance that has to be resolved.
        distance = min(distance, tolerance) or distance
    failing = gap.low > 0 and gap.value > tolerance
    return _undecided(scope, spans, gap.limiting, margin / max(distance, 1e-9), failing)


def _ratio_finding(scope: Scope, ratios: Ratios, least: float) -> _Finding:
    if math.isnan(ratios.value):
        reason = "No one has the favourable decision, so impact ratios are undefined."
        return _Finding("undefined", reason)
    verdict = judge_ratio(ratios.low, ratios.high, least)
    found = (
        f"{scope.names[ratios.lowest]!r} gets the favourable decision {ratios.value:.2f} times as "
        f"often as {scope.names[ratios.highest]!r} ({ratios.low:.2f} to {ratios.high:.2f}), "
        f"against a least ratio of {least:g}."
    )
    if verdict != "undecided":
        return _Finding(verdict, found)
    # A ratio's margins are even on a log scale.
    low, value, high = (
        math.log(max(each, 0.01)) for each in (ratios.low, ratios.value, ratios.high)
    )
    excess = max(value - low, high - value) / max(abs(value - math.log(least)), 1e-9)
    return _undecided(
        scope, found, ratios.limiting, excess, ratios.high < 1 and ratios.value < least
    )


def _undecided(scope: Scope, found: str, limiting: int, excess: float, failing: bool) -> _Finding:
    """Say how many rows would settle a margin that is `excess` times too wide.

    A criterion is settled by the first of its parts to fail, or else by the last to pass.
    """
    people = scope.attribute.people[scope.compared[limiting]]
    growth = min(max(excess**2, 1.1), _MOST_GROWTH)
    rows = f"{roughly(people * growth):,}"
    advice = f"about {rows} would settle it, if the others grow in step and the rates hold"
    if growth == _MOST_GROWTH:
        advice = f"so near the limit, it would need over {rows}"
    named = f"The limiting group is {scope.names[limiting]!r}, with {people:,.0f} rows"
    weight = 2 * _MOST_GROWTH - growth if failing else growth
    return _Finding("undecided", f"{found} {named}; {advice}.", weight)
