"""An audit's findings, in plain sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from evenhand.auditing.result import Audit
from evenhand.criteria import CRITERIA, MAIN_CRITERIA, RATES
from evenhand.messages import as_message, spoken
from evenhand.reporting.numbers import figure, people, percent, signed, span
from evenhand.reporting.wording import OUTCOMES, RATE_MEANINGS, level, sentence, words

_FORCED = {
    ("separation", "independence"): "Meeting separation forces a gap of about {} in independence.",
    ("separation", "sufficiency"): "Meeting separation forces a gap of about {} in sufficiency.",
    (
        "independence",
        "sufficiency",
    ): "Meeting independence forces a gap of at least {} in sufficiency.",
}


def main_verdicts(audit: Audit, attribute: str) -> pl.DataFrame:
    return audit.verdicts.filter(pl.col("criterion").is_in(MAIN_CRITERIA), attribute=attribute)


def answer(audit: Audit, attribute: str) -> str:
    """Which criteria are met, then the clearest difference from the reference group."""
    said = [outcomes(audit, attribute), *_clearest(audit, attribute)]
    return " ".join([*said, *reversals(audit, attribute)])


def outcomes(audit: Audit, attribute: str) -> str:
    verdicts, clauses = main_verdicts(audit, attribute), []
    for verdict, outcome in OUTCOMES.items():
        if names := verdicts.filter(verdict=verdict)["criterion"].to_list():
            clauses.append(f"{spoken(names)} {'is' if len(names) == 1 else 'are'} {outcome}")
    return f"By {attribute}, {'; '.join(clauses)}."


def surest_first(comparisons: pl.DataFrame) -> pl.DataFrame:
    """Order differences by how far their intervals stay from 0."""
    sureness = pl.min_horizontal(pl.col("low").abs(), pl.col("high").abs())
    return comparisons.sort(sureness, descending=True, maintain_order=True)


def rates_compared(audit: Audit, comparison: Mapping[str, Any]) -> str:
    """A group's rate beside the reference group's."""
    rates = audit.rates.filter(attribute=comparison["attribute"], metric=comparison["metric"])
    return " and ".join(
        f"{percent(rates.filter(group=name)['value'][0])} for {name}"
        for name in (comparison["group"], comparison["reference"])
    )


def standard(audit: Audit) -> str:
    """What was audited, and what it is judged against."""
    options = audit.options
    subject = {
        "decision": "decisions",
        "score": f"the score {options.get('score')!r}, over all thresholds,",
        "prediction": f"the prediction {options.get('prediction')!r}",
    }[audit.subject]
    ratio = audit.least_ratio
    said = (
        f"This audits {subject} for {people(audit.rows)} people. A criterion is met when no gap "
        f"between groups is over the tolerance of {audit.tolerance:g}"
        f"{f'; independence also needs an impact ratio of at least {ratio:g}' if ratio else ''}. "
        f"Intervals are at {level(audit.confidence)} confidence."
    )
    if audit.median is not None:
        sides = ("above", "at or below", "below", "at or above")
        side = sides[2 * options.get("reverse", False) + options.get("adverse", False)]
        return f"{said} The favourable result is a score {side} the median, {audit.median:.15g}."
    return f"{said} The favourable result is {audit.favourable}." if audit.favourable else said


def reasons(audit: Audit, attribute: str) -> list[str]:
    return [
        f"{row['criterion'].capitalize()} ({CRITERIA[row['criterion']].meaning}): "
        f"{row['verdict']}. {row['reason']}"
        for row in main_verdicts(audit, attribute).iter_rows(named=True)
    ]


def conflicts(audit: Audit, attribute: str) -> list[str]:
    """Whether base rates differ; then, if they do, what each pair of criteria forces."""
    gaps = audit.base_rate_gaps.filter(attribute=attribute).drop_nulls("value")
    if gaps.is_empty():
        return []
    gap = gaps.row(0, named=True)
    size = f"{figure(gap['value'])} ({span(gap['low'], gap['high'])})"
    if not gap["differs"]:
        return [
            f"Base rates are not shown to differ: their gap is {size}. So these data show no "
            "conflict between the criteria."
        ]
    said = [
        f"Base rates differ. Their gap is {size}, with {gap['highest']} the highest and "
        f"{gap['lowest']} the lowest. So the criteria conflict, and you have to choose."
    ]
    rows = audit.conflicts.filter(attribute=attribute, established=True).iter_rows(named=True)
    for row in rows:
        pair, size = (row["met"], row["broken"]), figure(row["forced_gap"])
        if pair in _FORCED:
            said.append(
                f"{pair[0].capitalize()} and {pair[1]} cannot both hold, since {row['premise']}. "
                + _FORCED[pair].format(size)
            )
    return said


def score_reading(audit: Audit, attribute: str) -> list[str]:
    """Sufficiency and calibration of the score itself, which call for different remedies."""
    found = audit.score_sufficiency.filter(attribute=attribute)
    if found.is_empty():
        return []
    row, said = found.row(0, named=True), []
    if audit.subject == "decision":
        said.append(
            f"For the score itself, sufficiency is {OUTCOMES[row['verdict']]}: at the same score, "
            f"groups' outcome rates differ by {figure(row['value'])} on average "
            f"({span(row['low'], row['high'])}). PPV and NPV at one threshold can differ even for "
            "a sufficient score, because groups' scores are spread differently."
        )
    errors = audit.calibration_error.filter(attribute=attribute)
    off = errors.filter(verdict="exceeds")["group"].to_list()
    if row["verdict"] == "exceeds":
        said.append("The same score means different things by group: `calibrate` mends that.")
    elif off and row["verdict"] == "within":
        said.append(
            f"The score is sufficient, but miscalibrated for {spoken(off)}. One map for everyone "
            "mends that, with no use of the group: `calibrate` with `shared`."
        )
    elif off:
        said.append(f"The score is miscalibrated for {spoken(off)}: `calibrate` mends that.")
    elif len(errors) and (errors["verdict"] == "within").all():
        said.append("The score is calibrated in every group, within the tolerance.")
    return said


def reversals(audit: Audit, attribute: str) -> list[str]:
    control = audit.options.get("control")

    def apart(difference: float) -> str:
        return f"{100 * abs(difference):.1f} points {'lower' if difference < 0 else 'higher'}"

    return [
        f"Within {control}, a difference reverses: the {RATES[row['metric']].words} is "
        f"{apart(row['crude'])} for {row['group']} than for {row['reference']} overall, but "
        f"{apart(row['value'])} once both are spread over {control} alike (a difference of "
        f"{signed(100 * row['low'], 1)} to {signed(100 * row['high'], 1)})."
        for row in audit.standardised.filter(attribute=attribute, reversed=True)
        .head(3)
        .iter_rows(named=True)
    ]


def _clearest(audit: Audit, attribute: str) -> Iterator[str]:
    differing = audit.comparisons.filter(
        pl.col("criterion").is_in(MAIN_CRITERIA),
        pl.col("verdict") != "within",
        attribute=attribute,
        differs=True,
    )
    if differing.is_empty():
        return
    row = surest_first(differing).row(0, named=True)
    if audit.subject != "decision":
        yield (
            f"The clearest gap is in {words(row['criterion'])}: {figure(abs(row['value']))} "
            f"between {row['group']} and {row['reference']}."
        )
        return
    yield f"The {RATES[row['metric']].words} is {rates_compared(audit, row)}."


POINTS = "A point is 0.01, or one in a hundred people."


def under_four_fifths(audit: Audit, attribute: str) -> list[str]:
    """Name the groups whose impact ratio is under four-fifths, the lowest first."""
    under = audit.impact.filter(attribute=attribute, under_four_fifths=True).sort("value")
    if under.is_empty():
        return []
    named = (f"{group} ({figure(ratio)})" for group, ratio in under.select("group", "value").rows())
    return [f"Impact ratios under four-fifths, against {under['highest'][0]}: {spoken(named, 8)}."]


def left_out(audit: Audit, attribute: str) -> list[str]:
    """Name the groups that the auditor chose to leave out, and any finding that this changes."""
    small = audit.groups.filter(attribute=attribute, status="small")["group"]
    if small.is_empty():
        return []
    said = [
        note
        for note in map(as_message, audit.notes)
        if note.kind == "changed_by_leaving_out" and note.facts["attribute"] == attribute
    ]
    return [
        " ".join([f"Left out as too small, at the auditor's choice: {spoken(small, 4)}.", *said])
    ]


def finding(audit: Audit, attribute: str, criterion: str) -> str:
    """Which groups differ, by how much, and how sure that is.

    It speaks of the reference group where that shows the verdict, since the groups at the ends of
    a gap are often the smallest.
    """
    own = {"attribute": attribute, "criterion": criterion}
    verdict, reason = audit.verdicts.filter(**own).select("verdict", "reason").row(0)
    against = surest_first(audit.comparisons.filter(**own, differs=True, verdict=verdict))
    gaps = audit.gaps.filter(**own, differs=True).drop_nulls("high").sort("low", descending=True)
    named_reference = audit.subject == "decision" and len(against) > 0
    if verdict not in ("exceeds", "undecided") or not (named_reference or len(gaps)):
        return str(reason)
    if named_reference:
        row = against.row(0, named=True)
    else:
        row = gaps.row(0, named=True)
        row |= {"group": row["highest"], "reference": row["lowest"]}
    least, most = sorted(100 * abs(row[end]) for end in ("low", "high"))
    said = [
        _rates(audit, row),
        f"The difference is {100 * abs(row['value']):.1f} points ({least:.1f} to {most:.1f}, with "
        f"{level(audit.confidence)} confidence).",
    ]
    if verdict == "undecided":
        said.append("That is more than chance explains, but the data cannot settle the verdict.")
    elif least <= 100 * audit.tolerance:
        said.append(reason)  # it is the impact ratio that fails
    elif named_reference and (others := against["group"].unique(maintain_order=True)[1:]).len():
        said.append(
            f"The difference from {row['reference']} is also too large for {spoken(others)}."
        )
    return " ".join(said)


def _rates(audit: Audit, row: Mapping[str, Any]) -> str:
    if audit.subject == "decision":
        return sentence(f"{RATE_MEANINGS[row['metric']]} is {rates_compared(audit, row)}")
    if row["metric"] not in RATE_MEANINGS:
        return (
            f"On average, {row['group']} and {row['reference']} differ in "
            "how often the outcome is positive at the same score."
        )
    return (
        f"Take the cut-off where groups differ most. {sentence(RATE_MEANINGS[row['metric']])[:-1]} "
        f"would be higher for {row['group']} than for {row['reference']}."
    )
