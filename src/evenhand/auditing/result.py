"""The Audit: whether a model treats groups alike, and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from evenhand.auditing.gate import unmet_requirements
from evenhand.groups.grouping import joined
from evenhand.results import ESTIMATE, Result, Row, columns, table_names

_GROUP = {"attribute": str, "group": str}
_RATE = {"metric": str, "count": float, "total": float, **ESTIMATE}
_GAP = {"metric": str, **ESTIMATE, "differs": bool, "highest": str, "lowest": str}
_VERDICT = {"verdict": str, "reason": str, **ESTIMATE}

# JSON spells these out as lists, one item for each column of the attribute.
_NAMING = ("attribute", "group", "reference", "highest", "lowest")
_COUNTS = ("rows", "count", "total", "people")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Result):
    """Tidy tables, each with an `attribute` column. One that does not apply is empty.

    Attributes:
        subject: what the verdicts are about: "decision", "score" or "prediction".
        least_ratio: the impact ratio that independence also needs, if any.
        favourable: the decision that impact ratios take as favourable, in words.
        attributes: the columns that each attribute crosses.
        groups: each group's size, and whether it is "compared", "small" or "unknown".
        rates: each group's rates, with Wilson intervals.
        gaps: for each criterion and rate, the highest group's less the lowest's.
        verdicts: each criterion's verdict and gap.
        comparisons: each group's difference from the reference group.
        impact: each group's rate of the favourable decision, and its ratio to the highest.
        base_rate_gaps: whether base rates differ.
        conflicts: the gap that meeting one criterion would force on another.
        auc, roc, distribution: how a score ranks each group.
        calibration: each group's outcome rate in bins of the score.
        calibration_error: each group's mean distance from its scores, when they are probabilities.
        score_sufficiency: the verdict on the score itself, also when a decision is audited.
        strata, standardised, standardised_gaps: the audit within a `control` column.
        errors, error_gaps: the errors of a predicted number.

    Examples:
        >>> import evenhand as eh
        >>> hiring = {"sex": ["men", "women"], "applied": [1390, 1181], "hired": [667, 555]}
        >>> columns = {"groups": "sex", "count": "applied", "selected_count": "hired"}
        >>> eh.audit(hiring, **columns, tolerance=0.1).unmet("independence")
        []
    """

    kind = "audit"
    FORMAT = "evenhand.audit"

    rows: float
    tolerance: float
    confidence: float
    least_ratio: float | None
    subject: str
    favourable: str | None
    preset: str | None
    median: float | None
    options: Mapping[str, Any]
    attributes: Mapping[str, Sequence[str]]
    verdicts: pl.DataFrame = columns(attribute=str, criterion=str, **_VERDICT)
    gaps: pl.DataFrame = columns(attribute=str, criterion=str, **_GAP)
    groups: pl.DataFrame = columns(**_GROUP, parts=list, people=float, status=str)
    rates: pl.DataFrame = columns(**_GROUP, **_RATE, reason=str)
    comparisons: pl.DataFrame = columns(
        **_GROUP,
        reference=str,
        criterion=str,
        metric=str,
        **ESTIMATE,
        ratio=float,
        differs=bool,
        verdict=str,
    )
    impact: pl.DataFrame = columns(
        **_GROUP,
        count=float,
        total=float,
        rate=float,
        **ESTIMATE,
        highest=str,
        under_four_fifths=bool,
        p_value=float,
        shortfall=float,
    )
    base_rate_gaps: pl.DataFrame = columns(attribute=str, **_GAP)
    conflicts: pl.DataFrame = columns(
        attribute=str,
        met=str,
        broken=str,
        premise=str,
        established=bool,
        forced_gap=float,
        tpr=float,
        fpr=float,
    )
    auc: pl.DataFrame = columns(**_GROUP, **ESTIMATE)
    roc: pl.DataFrame = columns(**_GROUP, threshold=float, fpr=float, tpr=float)
    distribution: pl.DataFrame = columns(**_GROUP, start=float, end=float, share=float)
    calibration: pl.DataFrame = columns(**_GROUP, bin=int, score=float, total=float, **ESTIMATE)
    calibration_error: pl.DataFrame = columns(**_GROUP, **ESTIMATE, verdict=str)
    score_sufficiency: pl.DataFrame = columns(attribute=str, **_VERDICT)
    strata: pl.DataFrame = columns(**_GROUP, stratum=str, **_RATE)
    standardised: pl.DataFrame = columns(
        **_GROUP,
        reference=str,
        metric=str,
        crude=float,
        **ESTIMATE,
        covered=float,
        reversed=bool,
        verdict=str,
    )
    standardised_gaps: pl.DataFrame = columns(
        attribute=str, **_GAP, crude=float, covered=float, verdict=str
    )
    errors: pl.DataFrame = columns(**_GROUP, metric=str, total=float, **ESTIMATE)
    error_gaps: pl.DataFrame = columns(attribute=str, **_GAP)

    def unmet(
        self,
        require: str | Sequence[str],
        *,
        intersection: bool = False,
        fail_on: str = "undecided",
    ) -> list[str]:
        """Say which requirements are not met. An empty list means that all are.

        Args:
            require: criteria, or a least impact ratio written as "impact_ratio=0.8".
            intersection: hold the intersection of the attributes to them too.
            fail_on: "undecided" accepts only `within`; "exceeds" accepts all but `exceeds`.
        """
        names = [name for name, of in self.attributes.items() if intersection or len(of) == 1]
        return unmet_requirements(self.verdicts, self.impact, names, require, fail_on)

    def to_dict(self) -> dict[str, Any]:
        """The audit as JSON values."""
        stored = super().to_dict()
        parts = {(row["attribute"], row["group"]): row.pop("parts") for row in stored["groups"]}

        def spelt_out(row: Row) -> Row:
            names = {key: parts.get((row["attribute"], row[key])) for key in _NAMING if key in row}
            return _whole(row) | names | {"attribute": list(self.attributes[row["attribute"]])}

        tables = {name: list(map(spelt_out, stored[name])) for name in table_names(Audit)}
        return _whole(stored) | tables

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        unknown = [
            (row["attribute"], row["group"])
            for row in document["groups"]
            if row["status"] == "unknown"
        ]

        def named(row: Row) -> Row:
            names = {key: joined(row[key]) for key in _NAMING if row.get(key)}
            if (row["attribute"], row.get("group")) in unknown:
                names["group"] = row["group"][0]
            return row | names | {"parts": row.get("group")}

        tables = {name: list(map(named, document[name])) for name in table_names(cls)}
        return super().from_dict({**document, **tables})


def _whole(row: Row) -> Row:
    """Write head counts without a decimal point, where they are whole."""
    counts = (name for name in _COUNTS if name in row and float(row[name]).is_integer())
    return row | {name: int(row[name]) for name in counts}
