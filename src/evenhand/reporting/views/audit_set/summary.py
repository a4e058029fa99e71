"""What several audits say, side by side."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.standard import worst
from evenhand.criteria import MAIN_CRITERIA, RATES
from evenhand.messages import spoken
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.numbers import figure, people, signed, span
from evenhand.reporting.views.audit.summary import IMPACT_KEY, local_law_144
from evenhand.reporting.wording import OUTCOMES, level, with_rest_noted

_MOST_SHOWN = 60


def summary(audits: AuditSet) -> Iterator[Block]:
    first = audits.first
    attributes = by_attribute(audits.verdicts)
    yield from (Paragraph(answer(audits, verdicts)) for verdicts in attributes.values())
    yield from map(Paragraph, drift(audits))
    yield Paragraph(standard(audits))
    if first.preset:
        for name, audit in audits.audits.items():
            yield Heading(f"{divided_by(audits)}: {name}")
            yield from local_law_144(audit)
        yield Paragraph(IMPACT_KEY)
    for attribute, verdicts in attributes.items():
        yield Heading(f"By {attribute}")
        yield from side_by_side(audits, verdicts, _MOST_SHOWN)
        if len(accuracy := audits.accuracy.filter(attribute=attribute)):
            yield accuracy_table(accuracy)
    if audits.skipped:
        yield Heading("Not audited")
        yield Bullets([f"{name}: {why}" for name, why in audits.skipped.items()][:_MOST_SHOWN])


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
            said.append(f"{criterion} is {OUTCOMES[verdict]} for {where}")
    return f"By {attribute}, for each {divided_by(audits)}: {'; '.join(said)}."


def standard(audits: AuditSet) -> str:
    first = audits.first
    ratio = first.least_ratio
    said = (
        f"{len(audits):,} audit{'s' * (len(audits) > 1)} of "
        f"{people(audits.rows)} people, against a tolerance of "
        f"{first.tolerance:g}{f' and an impact ratio of {ratio:g}' if ratio else ''}. Each one's "
        f"intervals are at {level(first.confidence)} confidence."
    )
    favourable = {audit.favourable for audit in audits.audits.values()}
    if favourable == {None}:
        return said
    side = f"a {'negative' if first.options.get('adverse') else 'positive'} decision"
    return f"{said} The favourable result is {favourable.pop() if len(favourable) == 1 else side}."


def drift(audits: AuditSet) -> list[str]:
    moving = audits.drift.filter(pl.col("trend") != "not established").head(10)
    if moving.is_empty():
        return ["No gap is shown to be drifting over these periods."] if len(audits.drift) else []
    return [
        f"The gap in {RATES[row['metric']].words} is {row['trend']}: {row['group']} against "
        f"{row['reference']} went from about {signed(row['first'])} to {signed(row['last'])}, by "
        f"{signed(row['value'], 4)} a period ({span(row['low'], row['high'], 4)})."
        for row in moving.iter_rows(named=True)
    ]


def side_by_side(audits: AuditSet, verdicts: pl.DataFrame, most: int) -> list[Block]:
    """The first audits' gaps and verdicts for the main criteria."""
    attribute, rows = verdicts["attribute"][0], []
    for (name,), own in islice(verdicts.group_by("audit", maintain_order=True), most):
        audit = audits[name]
        cells = [
            f"{figure(value)} {verdict}" for value, verdict in own.select("value", "verdict").rows()
        ]
        ratio = audit.impact.filter(attribute=attribute)["value"].min()
        ratios = (
            [figure(ratio if isinstance(ratio, float) else None, 2)] if audit.favourable else []
        )
        rows.append([name, *cells, people(audit.rows), *ratios])
    criteria = verdicts["criterion"].unique(maintain_order=True).to_list()
    headers = [divided_by(audits), *criteria, "people", "ratio"][: len(rows[0])]
    table = Table(headers, rows, len(criteria) + 1)
    return with_rest_noted(table, len(rows), verdicts["audit"].n_unique(), "audits")


def accuracy_table(accuracy: pl.DataFrame) -> Table:
    rows = [
        [row["group"], people(row["total"]), figure(row["value"]), span(row["low"], row["high"])]
        for row in accuracy.iter_rows(named=True)
    ]
    return Table(["group", "people", "accuracy", "interval"], rows)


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
