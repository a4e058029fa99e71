"""The Audit: whether a model treats groups alike, and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from evenhand.auditing.gate import unmet_requirements
from evenhand.auditing.standard import IMPACT_ALONE, VERDICT_WORDS
from evenhand.auditing.wide import wide_table
from evenhand.auditing.withholding import without_amounts, without_rates
from evenhand.criteria import CRITERIA, MAIN_CRITERIA
from evenhand.errors import InputError
from evenhand.formatting import capitalised
from evenhand.groups.grouping import joined
from evenhand.messages import as_message, listing
from evenhand.options import several
from evenhand.privacy import FEWEST_SHOWN, withholding_note
from evenhand.results import ESTIMATE, Result, Row, columns, table_names

_GROUP = {"attribute": str, "group": str}
_RATE = {"metric": str, "count": float, "total": float, **ESTIMATE}
_GAP = {"metric": str, **ESTIMATE, "differs": bool, "highest": str, "lowest": str}
_JUDGED_RATIO = {
    "complement": bool,
    "judged_ratio": float,
    "judged_low": float,
    "judged_high": float,
}
_VERDICT = {"verdict": str, "reason": str, **ESTIMATE}

# JSON spells these out as lists, one item for each column of the attribute.
_NAMING = ("attribute", "group", "reference", "highest", "lowest", "limiting")
_OF_PROBABILITIES = ("weighted_rates", "probability_checks")
_COUNTS = ("rows", "count", "total", "people")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Result):
    """Tidy tables, each with an `attribute` column. One that does not apply is empty.

    Attributes:
        subject: what the verdicts are about: "decision", "score" or "prediction".
        tolerance, least_ratio: the limits on a difference and on a ratio. Either can be None.
        ratio_of: the rates that the ratio is taken of, in words.
        clusters: with `cluster`, how many different people or households the rows are of.
        disclosure: what a Local Law 144 summary says of the employer, the tool and the data.
        findings: each is one comparison, with its own figures, its test and its `text`.
        overall: each metric for everyone together.
        favourable: the decision that impact ratios take as favourable, in words.
        attributes: the columns that each attribute crosses.
        groups: each group's size, and whether it is "compared", "small" or "unknown".
        rates: each group's rates, with Wilson intervals.
        gaps: for each criterion and rate, the highest group's less the lowest's.
        verdicts: each criterion's verdict and gap.
        comparisons: each group's difference from the reference group.
        impact: each group's rate of the favourable decision, and its ratio to a benchmark's.
        base_rate_gaps: whether base rates differ.
        conflicts: the gap that meeting one criterion would force on another.
        auc, roc, distribution: how a score ranks each group.
        calibration: each group's outcome rate in bins of the score.
        calibration_error: each group's mean distance from its scores, when they are probabilities.
        calibration_fit: each group's observed over expected outcomes, and its calibration slope.
        pooled: with `control`, each group's Mantel-Haenszel odds ratio, test and shortfall.
        score_sufficiency: the verdict on the score itself, also when a decision is audited.
        strata, standardised, standardised_gaps: the audit within a `control` column.
        weighted_rates, probability_checks: with `group_probabilities`, the rates that weighting by
            them gives; and their calibration slope and bias among people whose group is known.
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
    tolerance: float | None
    confidence: float
    least_ratio: float | None
    ratio_of: str = IMPACT_ALONE
    clusters: float | None = None
    disclosure: Mapping[str, str] = field(default_factory=dict)
    subject: str
    favourable: str | None
    preset: str | None
    median: float | None
    options: Mapping[str, Any]
    attributes: Mapping[str, Sequence[str]]
    verdicts: pl.DataFrame = columns(attribute=str, criterion=str, **_VERDICT)
    findings: pl.DataFrame = columns(
        **_GROUP, reference=str, criterion=str, metric=str, kind=str, complement=bool,
        value=float, reference_value=float, difference=float, low=float, high=float,
        ratio=float, ratio_low=float, ratio_high=float,
        impact_ratio=float, impact_low=float, impact_high=float,
        p_value=float, differs=bool, verdict=str, limit=str, limiting=str,
        start=float, end=float, within=bool, stratum=str, covered=float,
        leads=bool, text=str, advice=str,
    )  # fmt: skip
    overall: pl.DataFrame = columns(**_RATE)
    gaps: pl.DataFrame = columns(attribute=str, criterion=str, **_GAP)
    groups: pl.DataFrame = columns(**_GROUP, parts=list, people=float, status=str, withheld=bool)
    rates: pl.DataFrame = columns(**_GROUP, **_RATE, reason=str)
    comparisons: pl.DataFrame = columns(
        **_GROUP,
        reference=str,
        criterion=str,
        metric=str,
        **ESTIMATE,
        ratio=float,
        differs=bool,
        **_JUDGED_RATIO,
        verdict=str,
    )
    impact: pl.DataFrame = columns(
        **_GROUP,
        count=float,
        total=float,
        rate=float,
        **ESTIMATE,
        least=float,
        highest=str,
        under_four_fifths=bool,
        p_value=float,
        shortfall=float,
    )
    base_rate_gaps: pl.DataFrame = columns(attribute=str, **_GAP)
    conflicts: pl.DataFrame = columns(
        **_GROUP,
        reference=str,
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
    calibration_error: pl.DataFrame = columns(**_GROUP, **ESTIMATE, ratio=float, verdict=str)
    calibration_fit: pl.DataFrame = columns(**_GROUP, metric=str, **ESTIMATE)
    weighted_rates: pl.DataFrame = columns(**_GROUP, metric=str, value=float)
    probability_checks: pl.DataFrame = columns(
        **_GROUP, people=float, check=str, **ESTIMATE, fails=bool
    )
    score_sufficiency: pl.DataFrame = columns(attribute=str, **_VERDICT)
    strata: pl.DataFrame = columns(**_GROUP, stratum=str, **_RATE)
    standardised: pl.DataFrame = columns(
        **_GROUP,
        reference=str,
        metric=str,
        crude=float,
        **ESTIMATE,
        pooled=float,
        pooled_low=float,
        pooled_high=float,
        differs=bool,
        **_JUDGED_RATIO,
        covered=float,
        reversed=bool,
        verdict=str,
    )
    standardised_gaps: pl.DataFrame = columns(
        attribute=str, **_GAP, crude=float, covered=float, verdict=str
    )
    pooled: pl.DataFrame = columns(
        **_GROUP, reference=str, odds_ratio=float, low=float, high=float, p_value=float,
        shortfall=float, strata=int, agreement_p=float, strata_agree=bool,
    )  # fmt: skip
    errors: pl.DataFrame = columns(**_GROUP, metric=str, total=float, **ESTIMATE)
    error_gaps: pl.DataFrame = columns(attribute=str, **_GAP)

    @property
    def view_name(self) -> str:
        return "local_law_144" if self.preset else self.kind

    @property
    def withholds(self) -> bool:
        """Whether the figures of groups of fewer than 5 people have been taken out."""
        return any(as_message(note).kind == "withheld" for note in self.notes)

    def by_group(self, attribute: str | Sequence[str] | None = None) -> pl.DataFrame:
        """A row for each group and one for "overall", and a column for each metric.

        Args:
            attribute: a column of groups, or several for their intersection. With only one, it
                need not be named.
        """
        name = joined(several(attribute)) if attribute else next(iter(self.attributes))
        if name not in self.attributes or (not attribute and len(self.attributes) > 1):
            raise InputError(f"Name one of this audit's attributes: {listing(self.attributes)}.")
        return wide_table(self, name)

    def unmet(
        self,
        require: str | Sequence[str],
        *,
        intersection: bool = False,
        fail_on: str = "undecided",
    ) -> list[str]:
        """Say which requirements are not met. An empty list means that all are.

        Args:
            require: criteria, any of the audit's `metrics`, or a least impact ratio written as
                "impact_ratio=0.8".
            intersection: hold the intersection of the attributes to them too.
            fail_on: "undecided" accepts only `within`; "exceeds" accepts all but `exceeds`.
        """
        names = [name for name, of in self.attributes.items() if intersection or len(of) == 1]
        return unmet_requirements(self.verdicts, self.impact, names, require, fail_on)

    def for_saving(self) -> Self:
        return replace(self, **without_amounts(self))

    def for_publishing(self) -> Self:
        saved = self.for_saving()
        return replace(
            saved, **without_rates(saved), notes=(*self.notes, *withholding_note(self.groups))
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        wide = [
            wide_table(self, name).select(pl.lit(name).alias("attribute"), pl.all())
            for name in self.attributes
        ]
        own = super().tables() | {"groups": self.groups.drop("parts")}
        return {"by_group": pl.concat(wide, how="diagonal"), **own}

    def document(self) -> dict[str, Any]:
        stored = super().document()
        parts = {(row["attribute"], row["group"]): row.pop("parts") for row in stored["groups"]}

        def spelt_out(row: Row) -> Row:
            if "attribute" not in row:
                return _whole(row)
            names = {key: parts.get((row["attribute"], row[key])) for key in _NAMING if key in row}
            return _whole(row) | names | {"attribute": list(self.attributes[row["attribute"]])}

        tables = {name: list(map(spelt_out, stored[name])) for name in table_names(Audit)}
        return _whole(stored) | tables

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        document = document if "findings" in document else _from_first_release(document)
        unknown = [
            (row["attribute"], row["group"])
            for row in document["groups"]
            if row["status"] == "unknown"
        ]

        def named(row: Row) -> Row:
            names = {key: joined(row[key]) for key in _NAMING if row.get(key)}
            if (row.get("attribute"), row.get("group")) in unknown:
                names["group"] = row["group"][0]
            return row | names | {"parts": row.get("group")}

        tables = {
            name: list(
                map(named, document.get(name, []) if name in _OF_PROBABILITIES else document[name])
            )
            for name in table_names(cls)
        }
        return super().from_dict({**document, **tables})


def _whole(row: Row) -> Row:
    """Write head counts without a decimal point, where they are whole."""
    counts = (
        name for name in _COUNTS if row.get(name) is not None and float(row[name]).is_integer()
    )
    return row | {name: int(row[name]) for name in counts}


def _from_first_release(document: Mapping[str, Any]) -> dict[str, Any]:
    """0.1.0 saved no findings, so the reason that it gave for each verdict stands as one."""

    def finding(row: Row) -> Row:
        verdict = (
            f"{capitalised(CRITERIA[row['criterion']].title)} is {VERDICT_WORDS[row['verdict']]}."
        )
        kept = {name: row[name] for name in ("attribute", "criterion", "verdict")}
        leads = row["criterion"] in MAIN_CRITERIA
        return kept | {"kind": "recorded", "leads": leads, "text": f"{row['reason']} {verdict}"}

    return {
        **{name: [] for name in ("overall", "calibration_fit", "pooled")},
        **document,
        "findings": list(map(finding, document["verdicts"])),
        "groups": [row | {"withheld": row["people"] < FEWEST_SHOWN} for row in document["groups"]],
        "impact": [row | {"least": row["low"]} for row in document["impact"]],
    }
