"""How a policy or a calibrator is shown once its file has been edited."""

from collections.abc import Iterator
from typing import Any

from evenhand.repairing.rule_result import RuleResult
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph
from evenhand.reporting.glossary import AUDIT_AFRESH
from evenhand.reporting.view import View
from evenhand.reporting.views.policy.rule_words import rule_in_words


def summary(result: RuleResult[Any]) -> Iterator[Block]:
    yield Paragraph(
        "This rule's file was edited after it was fitted. It is applied as it stands, "
        "but "
        "its bound and its figures no longer describe it, and are not given."
    )
    if result.kind == "policy":
        yield Heading("The rule")
        yield Bullets([f"{group}: {said}" for group, said in rule_in_words(result.rule).items()])


VIEW = View[RuleResult[Any]](
    title="An edited rule",
    summary=summary,
    charts=lambda _: (),
    method=lambda _: (
        "Its file holds a digest of the rule as it was fitted, which no longer matches.",
    ),
    next_steps=lambda _: (AUDIT_AFRESH,),
)
