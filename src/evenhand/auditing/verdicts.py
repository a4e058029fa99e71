"""The rows that measured gaps give: each criterion's verdict, and the findings behind it."""

import math
from collections.abc import Iterator, Mapping, Sequence

from evenhand.auditing.gaps import MOST_GROWTH, Gap
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import EXCEEDS, UNDECIDED, VERDICTS, verdict_names
from evenhand.criteria import CRITERIA, FOUR_FIFTHS, MAIN_CRITERIA
from evenhand.messages import quantity
from evenhand.results import Row, Tables
from evenhand.stats.arrays import roughly

JUDGED = ("gaps", "comparisons", "verdicts", "findings")  # the tables that `judged` fills


def judged(scope: Scope, measured: Mapping[str, Sequence[Gap]]) -> Tables:
    """The tables for some criteria or metrics, each with the gaps that it is judged by."""
    tables: Tables = {name: [] for name in JUDGED}
    alone = {
        gaps[0].metric: gaps[0]
        for name, gaps in measured.items()
        if len(gaps) == 1 and name in CRITERIA
    }
    for criterion, together in measured.items():
        gaps = _sharpened(together, alone)
        for gap in gaps:
            tables["gaps"].append(gap.row(scope) | {"criterion": criterion})
            tables["comparisons"] += _comparisons(scope, gap, criterion)
        leads = criterion in MAIN_CRITERIA or criterion not in CRITERIA
        verdict, findings = verdict_rows(scope, criterion, gaps, leads=leads)
        tables["verdicts"].append(verdict)
        tables["findings"] += findings
    return tables


def verdict_rows(
    scope: Scope, criterion: str, gaps: Sequence[Gap], *, leads: bool
) -> tuple[Row, list[Row]]:
    """A verdict; and the finding that decides it, followed by any about its other rates."""
    deciding = min(gaps, key=lambda gap: (gap.verdict, -gap.finding.priority))
    finding = deciding.finding._replace(criterion=criterion)
    first = scope.finding_row(finding, leads=leads, advice=_advice(scope, gaps))
    measured = [gap for gap in gaps if not math.isnan(gap.value)]
    highs = [gap.high for gap in gaps]
    verdict = {
        "attribute": scope.attribute.name,
        "criterion": criterion,
        "verdict": VERDICTS[deciding.verdict],
        "reason": " ".join(filter(None, [first["text"], first["advice"]])),
        "value": max((gap.value for gap in measured), default=math.nan),
        "low": max((gap.low for gap in measured), default=math.nan),
        "high": math.nan if any(map(math.isnan, highs)) else max(highs),
    }
    others = (gap for gap in gaps if gap is not deciding)
    return verdict, [first, *(row for gap in others for row in _beside(scope, gap, first))]


def _sharpened(together: Sequence[Gap], alone: Mapping[str, Gap]) -> Sequence[Gap]:
    """Intervals are wider where two rates have to hold together. That cannot excuse either."""
    if any(gap.verdict == EXCEEDS for gap in together):
        return together
    own = [alone.get(gap.metric, gap) for gap in together]
    return [one if one.verdict == EXCEEDS else gap for one, gap in zip(own, together, strict=True)]


def _beside(scope: Scope, gap: Gap, first: Row) -> Iterator[Row]:
    """The criterion's other rate, for the same two groups; or its own pair, if that is news."""
    finding, leads = gap.finding, False
    if finding.differs and not FOUR_FIFTHS <= finding.ratio <= 1 / FOUR_FIFTHS:
        leads = first["verdict"] != "exceeds"
        finding = finding._replace(verdict=None, limit=None)
    if not leads and gap.between and first["group"] and first["reference"]:
        finding = gap.between(first["group"], first["reference"])
    if finding.verdict is None and not math.isnan(finding.difference):
        yield scope.finding_row(finding._replace(criterion=first["criterion"]), leads=leads)


def _comparisons(scope: Scope, gap: Gap, criterion: str) -> list[Row]:
    rows = scope.rows(
        group=scope.names,
        reference=scope.names[scope.reference],
        criterion=criterion,
        metric=gap.metric,
        **gap.against | {"verdict": verdict_names(gap.against["verdict"].astype(int))},
    )
    del rows[scope.reference]
    return rows


def _advice(scope: Scope, gaps: Sequence[Gap]) -> str:
    """Say how many rows would settle an undecided verdict."""
    short = [(gap.shortage, gap.limiting) for gap in gaps if gap.shortage]
    open_ended = any(gap.finding.limit == "missing_outcomes" for gap in gaps)
    if open_ended or not short or min(gap.verdict for gap in gaps) != UNDECIDED:
        return ""
    shortage, limiting = max(short, key=lambda each: each[0].rank)
    people = scope.attribute.people[scope.compared[limiting]]
    name = scope.vocabulary.group(scope.attribute.name, scope.names[limiting])
    named = f"The limiting group is {name}, with {quantity(people, 'row')}"
    if not scope.nameable[limiting]:
        return f"{named}."
    rows = f"{roughly(people * shortage.growth):,}"
    if shortage.growth == MOST_GROWTH:
        return f"{named}; so near the limit, it would need over {rows}."
    return f"{named}; about {rows} would settle it, if the others grow in step and the rates hold."
