"""What an audit says in a terminal: one screen, or everything."""

from collections.abc import Iterator

import polars as pl

from evenhand.auditing.result import Audit
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.messages import as_message
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph
from evenhand.reporting.views.audit import findings
from evenhand.reporting.views.audit.next_steps import after_audit, first_step
from evenhand.reporting.views.audit.sections import evidence
from evenhand.reporting.views.audit.tables import AttributeTables
from evenhand.reporting.wording import MOST_GROUPS_SHOWN
from evenhand.results import Row

_MOST_IN_BRIEF = 12  # groups


def summary(audit: Audit) -> Iterator[Block]:
    closing = []
    for attribute, columns in audit.attributes.items():
        found = findings.leading(audit, attribute)
        if len(columns) > 1:
            closing.append(findings.outcomes(audit, attribute))
            if news := [row["said"] for row in found if _only_when_crossed(audit, row)]:
                yield Bullets(news, f"By {attribute}")
            continue
        tables = AttributeTables(audit, attribute, _MOST_IN_BRIEF)
        yield Bullets([row["said"] for row in found], f"By {attribute}")
        yield from tables.with_rest_noted(tables.compact())
    closing += [f"{findings.head_count(audit, audit.options)}.", findings.decision_key(audit)]
    closing.append(findings.limits(audit))
    if audit.favourable and "adverse" in audit.options:
        closing.append(f"Impact ratios are of those not {Vocabulary(audit.options).decided}.")
    if audit.impact["under_four_fifths"].any():
        closing.append("A star is under 0.8.")
    closing.append(first_step(after_audit([audit], audit.verdicts)))
    yield Paragraph(" ".join(filter(None, [*closing, "For more, use `summary(full=True)`."])))


def full(audit: Audit) -> Iterator[Block]:
    for attribute in audit.attributes:
        said = [row["said"] for row in findings.leading(audit, attribute, in_full=True)]
        yield Bullets(said, f"By {attribute}")
    said = [
        f"{findings.head_count(audit, audit.options)}.",
        findings.decision_key(audit),
        findings.standard(audit),
    ]
    yield Paragraph(" ".join(filter(None, said)))
    yield Bullets(
        [" ".join(step) for step in after_audit([audit], audit.verdicts)], "What to do next"
    )
    for attribute in audit.attributes:
        for section in evidence(audit, attribute, MOST_GROUPS_SHOWN):
            if section.said or section.tables:
                yield from (
                    Heading(f"{section.title}, by {attribute}"),
                    *section.said,
                    *section.tables,
                )
                yield from [Paragraph(section.key)] if section.key else []


def _only_when_crossed(audit: Audit, finding: Row) -> bool:
    """Whether a criterion fails for the crossed groups, and for no column by itself."""
    failed = audit.verdicts.filter(criterion=finding["criterion"] or "", verdict="exceeds")
    return finding["verdict"] == "exceeds" and failed["attribute"].to_list() == [
        finding["attribute"]
    ]


def brief_notes(audit: Audit) -> list[str]:
    """The first screen has no table of crossed groups, so it need not say what that withholds."""
    shown = [name for name, columns in audit.attributes.items() if len(columns) == 1]
    withholds = audit.groups.filter(pl.col("attribute").is_in(shown))["withheld"].any()
    return [note for note in audit.notes if withholds or as_message(note).kind != "withheld"]
