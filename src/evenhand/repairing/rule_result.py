"""What a policy and a calibrator share: a rule, saved beside the figures that describe it."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

from evenhand.applying.applier import Applier
from evenhand.applying.group_rule import GroupRule
from evenhand.applying.rule import Rule
from evenhand.io.paths import PathLike
from evenhand.io.reading import Reading
from evenhand.privacy import withholding_note
from evenhand.results import Result, table_names
from evenhand.stats.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RuleResult[Saved](Result):
    """A result that can be applied to new rows.

    Attributes:
        rule: what is applied.
        confidence: the level of its intervals and bounds.
        rows: how many people it was fitted on.
        options: the column options that it was fitted with.
        edited: whether its file's rule was changed after it was fitted. It then has no figures.
    """

    RULE: ClassVar[Any] = GroupRule

    rule: Saved
    confidence: float
    rows: float
    options: Mapping[str, Any]
    edited: bool = False

    @property
    def view_name(self) -> str:
        return "edited_rule" if self.edited else self.kind

    def for_publishing(self) -> Self:
        groups = vars(self).get("groups")
        return replace(
            self.for_saving(),
            notes=(*self.notes, *([] if groups is None else withholding_note(groups))),
        )

    def document(self) -> dict[str, Any]:
        document = super().document()
        rule: dict[str, Any] = document.pop("rule").to_dict()
        document = {name: None if value != value else value for name, value in document.items()}
        return self.header() | rule | document | {"rule_digest": rule_digest(rule | document)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        rule = cls.RULE.from_dict(document)
        digest = rule_digest({**document, **rule.to_dict()})
        # 0.1.0 saved no digest, and no scale.
        is_edited = (
            document.get("rule_digest", None if document.keys() & {"scale", "model"} else digest)
            != digest
        )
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


def rule_digest(document: Mapping[str, Any]) -> str:
    """Of what a rule decides by, and of what is claimed for it. Rounding noise does not count."""
    parts = {
        name: document.get(name) for name in ("grouping", "input", "rules", "bound", "criteria")
    }
    parts |= {"model": document["model"]} if "model" in document else {}
    rounded = json.loads(json.dumps(parts), parse_float=_rounded, parse_int=_rounded)
    return hashlib.sha256(json.dumps(rounded, sort_keys=True).encode()).hexdigest()[:16]


def _rounded(number: str) -> str:
    return f"{float(number) + 0.0:.7g}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Transforming[Saved](RuleResult[Saved]):
    """A result whose rule gives each row one number, in a column called `OUTPUT`."""

    OUTPUT: ClassVar[str] = "calibrated"

    def transform(self, rows: Any) -> Floats:
        """Each row's new value. `rows` is as for `Policy.probability`."""
        return self._applier().values(rows)[0]

    def apply(
        self,
        rows: Any,
        *,
        out: PathLike | None = None,
        prefix: str = "",
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Add that column, in the way that `Policy.apply` adds its own."""
        return self._applier().apply(rows, out, prefix, Reading(sheet, encoding))

    def to_sql(self, table: str, dialect: str = "duckdb", *, prefix: str = "") -> str:
        """A SELECT that does to `table` what `apply` does: for "duckdb", "postgres" or "spark"."""
        return self._applier().to_sql(table, dialect, prefix)

    def _applier(self) -> Applier:
        return Applier(cast("Rule", self.rule), self.OUTPUT)
