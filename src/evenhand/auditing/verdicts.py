"""The rows that measured gaps give: each with its verdict, and the reason for it."""

import math
from collections.abc import Mapping, Sequence

from evenhand.auditing.gaps import Gap, Ratios
from evenhand.auditing.scope import Scope, Tables
from evenhand.auditing.standard import judge_ratio, worst
from evenhand.criteria import Criterion
from evenhand.data.tables import Row
from evenhand.stats.arrays import roughly

_MOST_GROWTH = 1000  # past this many times the rows, advice to gather more is no use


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
    measured = [gap for gap in gaps if not math.isnan(gap.value)]
    verdict = worst(*(found for found, _ in findings))
    return {
        "attribute": scope.attribute.name,
        "verdict": verdict,
        "reason": next(reason for found, reason in findings if found == verdict),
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
    growth = max((margin / max(abs(distance), 1e-9)) ** 2, 1.1)
    named = f"The limiting group is {scope.names[limiting]!r}, with {people:,.0f} rows;"
    if growth > _MOST_GROWTH:
        return f"{named} so near the limit, it would need over {roughly(people * _MOST_GROWTH):,}."
    return (
        f"{named} about {roughly(people * growth):,} would settle it, if the others grow in step "
        "and the rates hold."
    )
