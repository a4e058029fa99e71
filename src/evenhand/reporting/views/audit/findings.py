"""An audit's findings as they are read, and what is said around them."""

from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import Any

import polars as pl

from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.result import Audit
from evenhand.auditing.sentences import tolerance_words
from evenhand.auditing.standard import DEFAULT_TOLERANCE, IMPACT_ALONE, RARER_SIDE, VERDICT_WORDS
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import FOUR_FIFTHS, MAIN_CRITERIA
from evenhand.formatting import (
    capitalised,
    level,
    multiple,
    multiple_span,
    p_clause,
    people,
    points,
    share_text,
)
from evenhand.messages import as_message, quantity, spoken
from evenhand.reporting.heading import roles_in_words
from evenhand.results import Row

_FORCED = (
    ("separation", "independence"),
    ("separation", "sufficiency"),
    ("independence", "sufficiency"),
)


def main_verdicts(audit: Audit, attribute: str) -> pl.DataFrame:
    return audit.verdicts.filter(pl.col("criterion").is_in(MAIN_CRITERIA), attribute=attribute)


def outcomes(audit: Audit, attribute: str) -> str:
    """Which criteria are met, in one sentence."""
    verdicts, clauses = main_verdicts(audit, attribute), []
    for verdict, outcome in VERDICT_WORDS.items():
        if names := verdicts.filter(verdict=verdict)["criterion"].to_list():
            clauses.append(f"{spoken(names)} {'is' if len(names) == 1 else 'are'} {outcome}")
    return f"By {attribute}, {'; '.join(clauses)}."


def leading(audit: Audit, attribute: str, *, in_full: bool = False) -> list[Row]:
    """The findings that every reader has to see, each with all that is to be `said` of it."""
    rows = audit.findings.filter(attribute=attribute).to_dicts()
    found = []
    failed = {row["criterion"] for row in rows if row["verdict"] == "exceeds"}
    for row in filter(itemgetter("leads"), rows):
        if row["criterion"] == "score_sufficiency" and "sufficiency" in failed and not in_full:
            continue
        said = [row["text"], *_close(audit, row, rows), *_pooled(audit, row)]
        said += [row["advice"]] if in_full and row["advice"] else []
        found.append(row | {"said": " ".join(said)})
    return found


def others(audit: Audit, attribute: str) -> list[str]:
    """The remaining findings, apart from those that a section of their own gives."""
    rest = audit.findings.filter(~pl.col("leads"), attribute=attribute)
    return rest.filter(pl.col("criterion").is_in(MAIN_CRITERIA), pl.col("verdict").is_null())[
        "text"
    ].to_list()


def about(audit: Audit, attribute: str, test: pl.Expr) -> list[str]:
    return audit.findings.filter(test, attribute=attribute)["text"].to_list()


def _close(audit: Audit, first: Row, rows: list[Row]) -> Iterator[str]:
    """Readers look for predictive values, so say when the same two groups' are close."""
    names = ("criterion", "group", "reference")
    for row in rows:
        if (
            row["metric"] != "ppv"
            or row["leads"]
            or any(row[name] != first[name] for name in names)
        ):
            continue
        is_near = abs(row["difference"]) <= min(audit.tolerance or 1, DEFAULT_TOLERANCE)
        is_sure = row["high"] - row["low"] < 4 * DEFAULT_TOLERANCE
        if is_near and is_sure and FOUR_FIFTHS <= (row["ratio"] or 0) <= 1 / FOUR_FIFTHS:
            rates = (row["value"], row["reference_value"])
            one, other = (share_text(1 - each if row["complement"] else each) for each in rates)
            yield f"Their positive predictive values are close, {one} against {other}."


def _pooled(audit: Audit, finding: Row) -> Iterator[str]:
    """What the Mantel-Haenszel analysis adds to a finding within strata."""
    if finding["kind"] != "strata" or finding["metric"] != "selection_rate":
        return
    pair, words = [finding["group"], finding["reference"]], Vocabulary(audit.options)
    same = pl.col("group").is_in(pair) & pl.col("reference").is_in(pair)
    for row in audit.pooled.filter(same, attribute=finding["attribute"]).to_dicts():
        name = words.group(row["attribute"], row["group"])
        if row["low"] is not None:
            ends = multiple_span(row["low"], row["high"])
            short = (
                f", a shortfall of {people(row['shortfall'])}" if row["shortfall"] >= 0.5 else ""
            )
            yield (
                f"The Mantel-Haenszel odds ratio for {name} is {multiple(row['odds_ratio'])} "
                f"({ends}){short}."
            )
        if row["strata_agree"] is False:
            yield f"The strata do not agree ({p_clause(row['agreement_p'])})."
    own = audit.standardised.filter(same, attribute=finding["attribute"], metric="selection_rate")
    for row in own.filter("reversed").to_dicts():
        how = "less" if row["crude"] < 0 else "more"
        name = words.group(row["attribute"], row["group"])
        yield (
            f"This reverses the overall difference, by which {name} is {words.decided} {how} often."
        )


def head_count(audit: Audit | AuditSet, options: Mapping[str, Any]) -> str:
    """Rows and people, each by its name."""
    said = Vocabulary(options).head_count(audit.rows)
    if audit.clusters is None:
        return said
    return f"{said} of {quantity(audit.clusters, 'person', 'people')}, by {options['cluster']}"


def limits(audit: Audit) -> str:
    """The standard, in brief."""
    said = [tolerance_words(audit.tolerance)] if audit.tolerance is not None else []
    if audit.least_ratio:
        said.append(
            f"{'an impact' if audit.ratio_of == IMPACT_ALONE else 'a'} ratio of "
            f"{audit.least_ratio:g}"
        )
    return f"Limits: {' and '.join(said)}, at {level(audit.confidence)} confidence."


def decision_key(audit: Audit) -> str:
    """What the word for the decision stands for, unless that is the column's own name."""
    decided, options = Vocabulary(audit.options).decided, audit.options
    meaning = dict(roles_in_words({**options, "adverse": False})).get("Positive decision")
    names = [options.get("decision", ""), *options.get("selected", ())]
    if not meaning or decided in (names[-1].lower(), f"marked {names[-1]!r}"):
        return ""
    is_said = options.get("adverse") or options.get("decision_name")
    return (
        f"{capitalised(decided)}: "
        f"{meaning}{'' if is_said else ' (if that is a harm, pass `adverse`)'}."
    )


def standard(audit: Audit) -> str:
    """The standard, in full."""
    said = []
    if audit.tolerance is not None:
        said.append(f"no two groups' rates are more than {tolerance_words(audit.tolerance)} apart")
    if least := audit.least_ratio:
        rarer = f"no rate is under {least:g} of another group's, on its rarer side"
        impact = f"for independence, the impact ratio is at least {least:g}"
        said.append(
            {RARER_SIDE: rarer, IMPACT_ALONE: impact}.get(
                audit.ratio_of, f"{impact}, and otherwise {rarer}"
            )
        )
    over = " A score is judged over all its cut-offs." if audit.subject != "decision" else ""
    return (
        f"A criterion is met when it is {level(audit.confidence)} sure that "
        f"{', and that '.join(said)}.{over} "
        "A point is one in a hundred."
    )


def conflicts(audit: Audit, attribute: str) -> list[str]:
    """Whether base rates differ; then, if they do, what each pair of criteria forces."""
    said = about(
        audit, attribute, (pl.col("metric") == "base_rate") & pl.col("criterion").is_null()
    )
    rows = audit.conflicts.filter(attribute=attribute, established=True).to_dicts()
    if not rows:
        return [f"{text} So these data show no conflict between the criteria." for text in said]
    said = [
        " ".join([*said, "Base rates differ, so the criteria conflict, and you have to choose."])
    ]
    whose = " between those two groups" if rows[0]["group"] else ""
    return said + [
        f"{row['met'].capitalize()} and {row['broken']} cannot both hold, since {row['premise']}. "
        f"Meeting {row['met']} would leave a gap of about {points(row['forced_gap'])} points in "
        f"{row['broken']}{whose}."
        for row in rows
        if (row["met"], row["broken"]) in _FORCED and row["forced_gap"] is not None
    ]


def score_reading(audit: Audit, attribute: str) -> list[str]:
    """Sufficiency and calibration of the score itself, which call for different remedies."""
    found = audit.score_sufficiency.filter(attribute=attribute)
    if found.is_empty():
        return []
    own = pl.col("criterion").is_in(["score_sufficiency", "calibration"]) | (
        pl.col("metric") == "auc"
    )
    said = about(audit, attribute, own & ~pl.col("leads"))
    if audit.subject == "decision":
        said.append(
            "PPV and NPV at one threshold can differ even for a sufficient score, because groups' "
            "scores are spread differently."
        )
    is_off = "exceeds" in audit.calibration_error.filter(attribute=attribute)["verdict"]
    if found["verdict"][0] == "exceeds":
        said.append("The same score means different things by group: `calibrate` mends that.")
    elif is_off and found["verdict"][0] == "within":
        said.append(
            "The score is sufficient, but miscalibrated. One map for everyone mends that, with no "
            "use of the group: `calibrate` with `shared`."
        )
    elif is_off:
        said.append("The score is miscalibrated: `calibrate` mends that.")
    return said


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
