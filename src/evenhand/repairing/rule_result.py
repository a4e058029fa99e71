"""What a policy and a calibrator share: a rule, saved beside the figures that describe it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from evenhand.applying.group_rule import GroupRule
from evenhand.privacy import withholding_note
from evenhand.results import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RuleResult(Result):
    """A result that can be applied to new rows.

    Attributes:
        rule: for each group, a curve over the score.
        confidence: the level of its intervals and bounds.
        rows: how many people it was fitted on.
        options: the column options that it was fitted with.
    """

    rule: GroupRule
    confidence: float
    rows: float
    options: Mapping[str, Any]

    def for_publishing(self) -> Self:
        return replace(
            self.for_saving(), notes=(*self.notes, *withholding_note(self.tables()["groups"]))
        )

    def document(self) -> dict[str, Any]:
        document = super().document()
        rule: dict[str, Any] = document.pop("rule").to_dict()
        return self.header() | rule | document

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return super().from_dict({**document, "rule": GroupRule.from_dict(document)})
