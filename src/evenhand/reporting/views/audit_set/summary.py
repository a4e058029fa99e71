"""What several audits say, side by side."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from evenhand.auditing.analyses.impact import LEAST_BENCHMARK
from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.result import Audit
from evenhand.auditing.sentences import metric_words
from evenhand.auditing.standard import VERDICT_WORDS, VERDICTS, worst
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import MAIN_CRITERIA
from evenhand.formatting import capitalised, figure, people, signed, span
from evenhand.messages import quantity, spoken
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table, VerdictCell
from evenhand.reporting.glossary import Step
from evenhand.reporting.views.audit import findings
from evenhand.reporting.views.audit.next_steps import after_audit, first_step
from evenhand.reporting.views.audit.tables import AttributeTables
from evenhand.reporting.wording import MOST_GROUPS_SHOWN, with_rest_noted
from evenhand.results import Row

_MOST_MOVES = 5
_MOST_SHOWN, _MOST_IN_BRIEF = 60, 12  # audits


def summary(audits: AuditSet, most: int = _MOST_IN_BRIEF) -> Iterator[Block]:
    if moving := drift(audits):
        yield Bullets(moving, "Over time")
    for attribute, verdicts in by_attribute(audits.verdicts).items():
        if len(audits.first.attributes.get(attribute, ())) > 1 and most == _MOST_IN_BRIEF:
            yield Paragraph(answer(audits, verdicts))
            continue
        yield Bullets(
            [row["said"] for _, row in surest(audits, attribute, verdicts)], f"By {attribute}"
        )
        yield from side_by_side(audits, verdicts, most)
        if len(accuracy := audits.accuracy.filter(attribute=attribute)):
            yield accuracy_table(accuracy)
    closing = [head_counts(audits), findings.limits(audits.first), first_step(after_audits(audits))]

    rest = ["For each audit, use `summary(full=True)`."] if most == _MOST_IN_BRIEF else []
    yield Paragraph(" ".join(filter(None, [*closing, *rest])))
    if audits.skipped:
        yield Bullets(
            [f"{name}: {why}" for name, why in audits.skipped.items()][:most], "Not audited"
        )


def full(audits: AuditSet) -> Iterator[Block]:
    yield from summary(audits, _MOST_SHOWN)
    for name, audit in islice(audits.audits.items(), _MOST_SHOWN):
        yield Heading(f"{divided_by(audits)}: {name}")
        yield from in_brief(audit)


def in_brief(audit: Audit) -> Iterator[Block]:
    for attribute, columns in audit.attributes.items():
        if len(columns) == 1:
            tables = AttributeTables(audit, attribute, MOST_GROUPS_SHOWN)
            yield Bullets(
                [row["said"] for row in findings.leading(audit, attribute)], f"By {attribute}"
            )
            yield from tables.with_rest_noted(tables.compact())


def surest(audits: AuditSet, attribute: str, verdicts: pl.DataFrame) -> Iterator[tuple[Audit, Row]]:
    """For each criterion, the finding of the audit that shows its worst verdict most surely.

    Then the first finding of each other kind that any audit leads with.
    """
    names = {}
    for criterion in MAIN_CRITERIA:
        if len(own := verdicts.filter(criterion=criterion)):
            alike = own.filter(verdict=worst(*own["verdict"]))
            names[criterion, False] = alike.sort("low", descending=True, nulls_last=True)["audit"][
                0
            ]
    severity = pl.col("verdict").replace_strict(VERDICTS, range(len(VERDICTS)), default=0)
    found = audits.findings.filter("leads", attribute=attribute).sort(
        severity, "p_value", nulls_last=True
    )
    for row in found.select("audit", "criterion", "metric", "limit", "within").to_dicts():
        names.setdefault(_subject(row), row["audit"])
    for subject, name in names.items():
        rows = (
            row for row in findings.leading(audits[name], attribute) if _subject(row) == subject
        )
        for row in islice(rows, 1):
            yield (
                audits[name],
                row
                | {
                    "said": (
                        f"For {divided_by(audits)} '{name}': "
                        f"{row['said'][0].lower()}{row['said'][1:]}"
                    )
                },
            )


def _subject(finding: Row) -> tuple[str, bool]:
    about = (
        "unknown"
        if finding["limit"] == "unknown_group"
        else finding["criterion"] or finding["metric"]
    )
    return about, bool(finding["within"])


def after_audits(audits: AuditSet) -> Iterator[Step]:
    if (audits.drift["trend"] == "widening").any() or audits.drift["changed"].any():
        yield (
            "Find out what changed.",
            "A gap has moved: look at the model, and at who applies.",
        )
    yield from after_audit(list(audits.audits.values()), audits.verdicts)


def divided_by(audits: AuditSet) -> str:
    """What tells the audits apart. A column of dates is gathered into periods."""
    dates = audits.first.options.get("period")
    return spoken("period" if name == dates else name for name in audits.by)


def by_attribute(verdicts: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The main criteria's verdicts. Stacking them is slow for many audits, so it is done once."""
    main = verdicts.filter(pl.col("criterion").is_in(MAIN_CRITERIA))
    return {name: own for (name,), own in main.group_by("attribute", maintain_order=True)}


def answer(audits: AuditSet, verdicts: pl.DataFrame) -> str:
    attribute, said = verdicts["attribute"][0], []
    for criterion in MAIN_CRITERIA:
        if len(own := verdicts.filter(criterion=criterion)):
            verdict = worst(*own["verdict"])
            names = own.filter(verdict=verdict)["audit"].to_list()
            where = f"all {len(names)}" if len(names) == len(own) > 1 else spoken(names, 4)
            said.append(f"{criterion} is {VERDICT_WORDS[verdict]} for {where}")
    return f"By {attribute}, for each {divided_by(audits)}: {'; '.join(said)}."


def head_counts(audits: AuditSet) -> str:
    """How many audits, and of whom. Models need not have been run on the same rows."""
    options, count = audits.first.options, quantity(len(audits), "audit")
    sizes = [audit.rows for audit in audits.audits.values()]
    if "model" in audits.by and (len(set(sizes)) > 1 or len(audits.by) > 1):
        return (
            f"{count}, each of {people(min(sizes))} to "
            f"{Vocabulary(options).head_count(max(sizes))}."
        )
    return f"{count} of {findings.head_count(audits, options)}."


def drift(audits: AuditSet) -> list[str]:
    """Any gap that jumped in the latest period, then any with a trend."""
    words, said = Vocabulary(audits.first.options), []

    def gap(row: Row) -> str:
        metric = (
            f"share {words.decided}"
            if row["metric"] == "selection_rate"
            else metric_words(row["metric"])
        )
        one, other = (words.group(row["attribute"], row[each]) for each in ("group", "reference"))
        return f"the {metric} for {one}, less that for {other},"

    def moved(*differences: float) -> list[str]:
        return [signed(100 * each, 1 if abs(each) >= 0.001 else 2) for each in differences]

    for row in audits.drift.filter("changed").head(_MOST_MOVES).to_dicts():
        now, before, low, high = moved(
            row["latest"], row["earlier"], row["change_low"], row["change_high"]
        )
        said.append(
            f"The latest period changed: {gap(row)} is {now} points in {row['period']}, against "
            f"{before} before. That is beyond chance (a change of {low} to {high})."
        )
    for row in (
        audits.drift.filter(pl.col("trend") != "not established").head(_MOST_MOVES).to_dicts()
    ):
        first, last, low, high = moved(row["first"], row["last"], row["low"], row["high"])
        said.append(
            f"A gap is {row['trend']}: {gap(row)} went from about {first} to {last} points along a "
            f"fitted line. That is beyond chance ({low} to {high} a period)."
        )
    if len(audits.drift) and not said:
        return ["No gap is shown to be drifting, or to have changed in the latest period."]
    return said


def side_by_side(audits: AuditSet, verdicts: pl.DataFrame, most: int) -> list[Block]:
    """Each audit's verdicts: for the latest periods, or else for those with the worst."""
    attribute, rows = verdicts["attribute"][0], []
    names = verdicts["audit"].unique(maintain_order=True)
    is_in_time = audits.by == (audits.first.options.get("period"),)
    shown = list(names[-most:]) if is_in_time else worst_first(verdicts)[:most]
    for (name,), own in verdicts.filter(pl.col("audit").is_in(shown)).group_by(
        "audit", maintain_order=True
    ):
        audit = audits[name]
        ratio = audit.impact.filter(attribute=attribute)["value"].min()
        ratios = (
            [figure(ratio if isinstance(ratio, float) else None, 2)] if audit.favourable else []
        )
        rows.append([name, *map(VerdictCell, own["verdict"]), people(audit.rows), *ratios])
    criteria = verdicts["criterion"].unique(maintain_order=True).to_list()
    counted = Vocabulary(audits.first.options).counted
    headers = [divided_by(audits), *map(capitalised, (*criteria, counted)), "Least impact ratio"]
    table = Table(headers[: len(rows[0])], rows, len(criteria) + 1, compact=True)
    blocks = with_rest_noted(table, len(rows), len(names), "audits")
    impacts = {name: audits[name].impact.filter(attribute=attribute) for name in shown}
    if ahead := [repr(name) for name, each in impacts.items() if (each["value"] > 1).any()]:
        said = (
            f"In {spoken(ahead)}, a group is ahead of the one that ratios are taken against. That "
            f"is the `reference` if one is named, and seldom a group of under {LEAST_BENCHMARK}."
        )
        blocks.append(Paragraph(said))
    return blocks


def worst_first(verdicts: pl.DataFrame) -> list[str]:
    severity = pl.col("verdict").replace_strict(VERDICTS, range(len(VERDICTS)))
    ranked = verdicts.sort(severity, -pl.col("low"), nulls_last=True, maintain_order=True)
    return ranked["audit"].unique(maintain_order=True).to_list()


def accuracy_table(accuracy: pl.DataFrame) -> Table:
    rows = [
        [row["group"], people(row["total"]), figure(row["value"]), span(row["low"], row["high"])]
        for row in accuracy.iter_rows(named=True)
    ]
    return Table(["Group", "People", "Accuracy", "Interval"], rows)


def all_notes(audits: AuditSet) -> list[str]:
    """The notes of the whole, then those of each audit, said once where all share them."""
    owners: dict[str, list[str]] = {}
    for name, audit in audits.audits.items():
        for note in audit.notes:
            owners.setdefault(note, []).append(name)
    skipped = f"Not audited, for the reasons given above: {spoken(audits.skipped)}."
    return [
        *([skipped] if audits.skipped else []),
        *audits.notes,
        *(
            note if len(names) == len(audits) else f"{spoken(names)}: {note}"
            for note, names in owners.items()
        ),
    ]
