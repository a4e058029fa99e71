"""The page of several audits: side by side, then each in brief."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.result import Audit
from evenhand.auditing.standard import VERDICTS, worst
from evenhand.criteria import MAIN_CRITERIA
from evenhand.reporting.blocks import (
    MOST_ROWS,
    Answer,
    Card,
    Heading,
    Key,
    Paragraph,
    Part,
    Subheading,
    advised,
    demoted,
    figures,
    first_bullets,
)
from evenhand.reporting.glossary import Step
from evenhand.reporting.views.audit import findings, tables
from evenhand.reporting.views.audit.charts import groups_to_show
from evenhand.reporting.views.audit.next_steps import after_audit
from evenhand.reporting.views.audit.page import NO_PASS_MARK, criterion_finding
from evenhand.reporting.views.audit.summary import IMPACT_KEY, local_law_144
from evenhand.reporting.views.audit_set import summary
from evenhand.reporting.views.audit_set.charts import attribute_charts
from evenhand.reporting.wording import with_rest_noted

_MOST_IN_BRIEF = 12
_MOST_FOR_THE_LAW = 100


def page(audits: AuditSet) -> Iterator[Part]:
    verdicts, first = audits.verdicts, audits.first
    attributes = summary.by_attribute(verdicts)
    for attribute, own in attributes.items():
        yield Answer(summary.answer(audits, own), list(_surest(audits, attribute, own)))
    yield from map(Paragraph, summary.drift(audits))
    yield Key(f"{summary.standard(audits)} {findings.POINTS}")
    if first.options.get("multiclass"):
        yield Key("For each class, a positive decision or outcome means that class.")
    yield from [Key(NO_PASS_MARK)] if first.preset else []
    yield from advised(after_audits(audits, verdicts))
    for attribute, own in attributes.items():
        yield Heading(f"By {attribute}")
        yield from figures(*attribute_charts(audits, attribute, own))
        yield from summary.side_by_side(audits, own, 2 * MOST_ROWS)
        ratio = " The ratio is the least impact ratio." * bool(first.favourable)
        yield Key(f"Each criterion's gap and verdict.{ratio}")
    if skipped := [f"{name}: {why}" for name, why in audits.skipped.items()]:
        yield from (Heading("Not audited"), *first_bullets(skipped))
    yield from _one_by_one(audits, first, pl.concat(attributes.values()))


def _surest(audits: AuditSet, attribute: str, verdicts: pl.DataFrame) -> Iterator[Card]:
    """For each criterion, the finding of the audit that shows its worst verdict most surely."""
    for criterion in MAIN_CRITERIA:
        if len(own := verdicts.filter(criterion=criterion)):
            alike = own.filter(verdict=worst(*own["verdict"]))
            name = alike.sort("low", descending=True, nulls_last=True)["audit"][0]
            found = criterion_finding(audits[name], attribute, criterion)
            yield replace(found, text=f"For {summary.divided_by(audits)} {name}: {found.text}")


def _one_by_one(audits: AuditSet, first: Audit, verdicts: pl.DataFrame) -> Iterator[Part]:
    by, most = summary.divided_by(audits), _MOST_FOR_THE_LAW if first.preset else _MOST_IN_BRIEF
    severity = pl.col("verdict").replace_strict(VERDICTS, range(len(VERDICTS)))
    ranked = verdicts.sort(severity, -pl.col("low"), nulls_last=True, maintain_order=True)
    shown = set(ranked["audit"].unique(maintain_order=True)[:most])
    yield Heading(f"Each {by}")
    if len(shown) < len(audits):
        yield Key(f"These are {most} of the {len(audits):,} audits: those with the worst verdicts.")
    yield from [Key(IMPACT_KEY)] if first.favourable else []
    for name in filter(shown.__contains__, audits):
        yield Subheading(f"{by}: {name}")
        yield from _in_brief(audits[name])


def _in_brief(audit: Audit) -> Iterator[Part]:
    if audit.preset:
        yield from demoted(local_law_144(audit), minor=True)
        return
    for attribute, columns in audit.attributes.items():
        yield Paragraph(findings.answer(audit, attribute))
        if audit.favourable and len(columns) == 1:
            shown = groups_to_show(audit, attribute, MOST_ROWS)
            total = len(audit.groups.filter(attribute=attribute))
            yield from with_rest_noted(
                tables.impact_table(audit, attribute, shown), len(shown), total
            )


def after_audits(audits: AuditSet, verdicts: pl.DataFrame) -> Iterator[Step]:
    if (audits.drift["trend"] == "widening").any():
        yield (
            "Find out what changed.",
            "A gap is widening: look at the model, and at who applies.",
        )
    yield from after_audit(list(audits.audits.values()), verdicts)
