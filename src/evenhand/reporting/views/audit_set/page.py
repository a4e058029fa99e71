"""The page of several audits: side by side, then each in brief."""

from collections.abc import Iterator

import polars as pl

from evenhand.auditing.audit_set import AuditSet
from evenhand.reporting.blocks import (
    MOST_ROWS,
    Answer,
    Bullets,
    Heading,
    Key,
    Part,
    Subheading,
    advised,
    figures,
    first_bullets,
)
from evenhand.reporting.views.audit import findings
from evenhand.reporting.views.audit.page import card
from evenhand.reporting.views.audit_set import summary
from evenhand.reporting.views.audit_set.charts import attribute_charts

_MOST_IN_BRIEF = 12


def page(audits: AuditSet) -> Iterator[Part]:
    first, attributes = audits.first, summary.by_attribute(audits.verdicts)
    if moving := summary.drift(audits):
        yield Bullets(moving, "Over time")
    for attribute, own in attributes.items():
        cards = [card(*each) for each in summary.surest(audits, attribute, own)]
        yield Answer(summary.answer(audits, own), cards)
    yield Key(f"{summary.head_counts(audits)} {findings.standard(first)}")
    if first.options.get("multiclass"):
        yield Key("For each class, a positive decision or outcome means that class.")
    yield from advised(summary.after_audits(audits))
    for attribute, own in attributes.items():
        yield Heading(f"By {attribute}")
        yield from figures(*attribute_charts(audits, attribute, own))
        yield from summary.side_by_side(audits, own, 2 * MOST_ROWS)
    if skipped := [f"{name}: {why}" for name, why in audits.skipped.items()]:
        yield from (Heading("Not audited"), *first_bullets(skipped))

    by = summary.divided_by(audits)
    shown = summary.worst_first(pl.concat(attributes.values()))[:_MOST_IN_BRIEF]
    yield Heading(f"Each {by}")
    if len(shown) < len(audits):
        yield Key(
            f"These are {len(shown)} of the {len(audits):,} audits: those with the worst verdicts."
        )
    for name in filter(shown.__contains__, audits):
        yield from (Subheading(f"{by}: {name}"), *summary.in_brief(audits[name]))
