"""What a policy and a calibrator share: a rule, saved beside the figures that describe it."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from evenhand.applying.group_rule import GroupRule
from evenhand.privacy import withholding_note
from evenhand.results import Result, table_names


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RuleResult(Result):
    """A result that can be applied to new rows.

    Attributes:
        rule: for each group, a curve over the score.
        confidence: the level of its intervals and bounds.
        rows: how many people it was fitted on.
        options: the column options that it was fitted with.
        edited: whether its file's rule was changed after it was fitted. It then has no figures.
    """

    rule: GroupRule
    confidence: float
    rows: float
    options: Mapping[str, Any]
    edited: bool = False

    @property
    def view_name(self) -> str:
        return "edited_rule" if self.edited else self.kind

    def for_publishing(self) -> Self:
        return replace(
            self.for_saving(), notes=(*self.notes, *withholding_note(vars(self)["groups"]))
        )

    def document(self) -> dict[str, Any]:
        document = super().document()
        rule: dict[str, Any] = document.pop("rule").to_dict()
        document = {name: None if value != value else value for name, value in document.items()}
        return self.header() | rule | document | {"rule_digest": _digest(rule | document)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        rule = GroupRule.from_dict(document)
        digest = _digest({**document, **rule.to_dict()})
        # 0.1.0 saved no digest, and no scale.
        is_edited = document.get("rule_digest", None if "scale" in document else digest) != digest
        if is_edited or document.get("edited") is True:
            unclaimed: dict[str, Any] = {
                name: [] for name in [*table_names(cls), "notes", "note_facts"]
            }
            document = {
                **document,
                **unclaimed,
                "bound": math.nan,
                "already_met": False,
                "edited": True,
            }
        return super().from_dict({**document, "rule": rule})


def _digest(document: Mapping[str, Any]) -> str:
    """Of what a rule decides by, and of what is claimed for it. Rounding noise does not count."""
    parts = {
        name: document.get(name) for name in ("grouping", "input", "rules", "bound", "criteria")
    }
    rounded = json.loads(json.dumps(parts), parse_float=_rounded, parse_int=_rounded)
    return hashlib.sha256(json.dumps(rounded, sort_keys=True).encode()).hexdigest()[:16]


def _rounded(number: str) -> str:
    return f"{float(number) + 0.0:.7g}"
