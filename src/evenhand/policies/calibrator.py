"""The Calibrator: a map from a score to the chance of a positive outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from evenhand.data.origin import Origin
from evenhand.data.storage import Storable
from evenhand.data.tables import ESTIMATE, restored_fields, stored_fields, table
from evenhand.display import Result
from evenhand.policies.rule import Rule


@dataclass(frozen=True, eq=False, repr=False)
class Calibrator(Result, Storable):
    """A curve for each group, or one that they share.

    Attributes:
        method: "platt" or "isotonic".
        groups: each group's size and outcome rate, with its mean score and calibration error
            before, and on the same rows once calibrated.
        calibration: each group's outcome rate in bins of the score, with the mean `score` and the
            mean `calibrated` score in each.
    """

    kind: ClassVar[str] = "calibrator"
    FORMAT: ClassVar[str] = "evenhand.calibrator"

    rule: Rule = field(compare=False)
    method: str
    shared: bool
    confidence: float
    rows: float
    options: Mapping[str, Any]
    notes: tuple[str, ...]
    groups: pl.DataFrame = table(
        group=str,
        people=float,
        status=str,
        base_rate=float,
        mean_before=float,
        mean_fitted=float,
        error_before=float,
        error_fitted=float,
    )
    calibration: pl.DataFrame = table(
        group=str, score=float, calibrated=float, total=float, **ESTIMATE
    )
    origin: Origin = field(default_factory=Origin, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return self.header() | self.rule.to_dict() | stored_fields(self)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Calibrator":
        return cls(Rule.from_dict(document), **restored_fields(cls, document))
