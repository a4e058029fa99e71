"""What an audit says."""

from collections.abc import Iterator

from evenhand.auditing.result import Audit
from evenhand.criteria import RATES
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph
from evenhand.reporting.numbers import figure, people, percent, span
from evenhand.reporting.views.audit import findings, tables
from evenhand.reporting.wording import MOST_GROUPS_SHOWN, largest_groups, with_rest_noted

IMPACT_KEY = (
    "The ratio is a group's rate of the favourable result over the highest rate; * is under "
    "four-fifths, a rule of thumb and not a pass mark. p is Fisher's exact test against the "
    "highest group, and short is how many more people would bring the group level with it."
)
_MOST_STRATA_ROWS = 40


def summary(audit: Audit) -> Iterator[Block]:
    yield from (Paragraph(findings.answer(audit, attribute)) for attribute in audit.attributes)
    yield Paragraph(findings.standard(audit))
    if audit.preset:
        yield from local_law_144(audit)
    else:
        for attribute in audit.attributes:
            yield from _attribute(audit, attribute)
    if len(audit.impact):
        yield Paragraph(IMPACT_KEY)


def local_law_144(audit: Audit) -> Iterator[Block]:
    """The three tables, with every category in them."""
    rate = "Selection" if audit.median is None else "Scoring"
    for attribute in audit.attributes:
        groups = audit.groups.filter(attribute=attribute)
        unknown = groups.filter(status="unknown")["people"].sum()
        yield Heading(f"Local Law 144: {rate.lower()} rates by {attribute}")
        yield tables.impact_table(audit, attribute, groups["group"].to_list())
        yield Paragraph(f"People in an unknown category: {people(float(unknown))}.")


def standardised_gaps(audit: Audit, attribute: str) -> list[str]:
    return [
        f"With every group spread over {audit.options['control']} alike, the gap in "
        f"{RATES[row['metric']].words} is {figure(row['value'])} "
        f"({span(row['low'], row['high'])}): "
        f"{row['verdict']}. Overall it is {figure(row['crude'])}. The strata that all groups share "
        f"hold {percent(row['covered'], 0)} of people."
        for row in audit.standardised_gaps.filter(attribute=attribute).iter_rows(named=True)
    ]


def _attribute(audit: Audit, attribute: str) -> Iterator[Block]:
    groups = audit.groups.filter(attribute=attribute)
    shown = largest_groups(groups)
    compared = largest_groups(groups.filter(status="compared"), MOST_GROUPS_SHOWN)
    crossed = len(audit.attributes[attribute]) > 1
    yield Heading(f"By {attribute}")
    if not crossed:
        yield tables.comparison_table(audit, attribute, compared)
    yield tables.verdict_table(audit, attribute)
    yield Bullets(findings.reasons(audit, attribute))
    if len(audit.rates) and audit.options.get("label") and not crossed:
        yield tables.rate_table(audit, attribute, shown)
    if len(audit.errors):
        yield tables.error_table(audit, attribute, shown)
    if len(audit.impact):
        yield from with_rest_noted(
            tables.impact_table(audit, attribute, shown), len(shown), len(groups)
        )
    if crossed:
        return
    if len(audit.auc):
        yield tables.score_table(audit, attribute, shown)
    yield from map(Paragraph, findings.score_reading(audit, attribute))
    if said := findings.conflicts(audit, attribute):
        yield Paragraph(said[0])
        yield from [Bullets(said[1:])] if said[1:] else []
    if len(audit.standardised):
        yield Heading(f"By {attribute}, within {audit.options['control']}")
        yield from map(Paragraph, standardised_gaps(audit, attribute))
        yield tables.standardised_table(audit, attribute, compared)
        if len((strata := tables.strata_table(audit, attribute, shown)).rows) <= _MOST_STRATA_ROWS:
            yield strata
