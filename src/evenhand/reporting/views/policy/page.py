"""A policy's page."""

from collections.abc import Iterator

from evenhand.repairing.policy import Policy
from evenhand.reporting.blocks import (
    MOST_ROWS,
    Answer,
    Bullets,
    Heading,
    Key,
    Paragraph,
    Part,
    advised,
    figures,
)
from evenhand.reporting.glossary import AUDIT_AFRESH, TAKE_LEGAL_ADVICE, WEIGH_THE_PRICE, Step
from evenhand.reporting.views.policy import summary
from evenhand.reporting.views.policy.charts import charts
from evenhand.reporting.wording import largest_groups, with_rest_noted


def page(policy: Policy) -> Iterator[Part]:
    shown, total = largest_groups(policy.groups, MOST_ROWS), len(policy.groups)
    drawn = {chart.name: chart for chart in charts(policy)}
    yield from map(Answer, summary.answer(policy))
    yield Paragraph(summary.changes(policy))
    yield from advised(after_repair(policy))
    yield Heading("The rule")
    yield Bullets(summary.rules(policy, shown))
    if len(shown) < total:
        yield Key(f"The rules of {total - len(shown):,} more groups are in the saved policy.")
    yield Paragraph(summary.cautions(policy)[0])
    yield Heading("Before and after")
    yield summary.stage_table(policy)
    yield Key(summary.stage_key(policy))
    yield from figures(drawn.pop("gaps"), drawn.pop("roc", None))
    yield Heading("Who gains and who loses")
    yield from with_rest_noted(summary.change_table(policy, shown), len(shown), total)
    yield Key(
        "On these rows, gain and lose count the people who move to and from the favourable "
        "decision. Left to chance are those decided otherwise than a plain cut-off would decide."
    )
    yield from figures(*drawn.values())
    if policy.options.get("label"):
        yield summary.rate_table(policy, shown)
        yield Key(
            "Each rate goes from its value before to its value under the repair, on these rows."
        )


def after_repair(policy: Policy) -> Iterator[Step]:
    if len(set(policy.rule.curves.values())) > 1:
        yield TAKE_LEGAL_ADVICE
    if policy.rule.needs_draws:
        yield (
            "Decide whether draws are acceptable.",
            "Some people with the same score get different decisions. `deterministic` avoids that, "
            "at some cost.",
        )
    yield WEIGH_THE_PRICE
    yield AUDIT_AFRESH
