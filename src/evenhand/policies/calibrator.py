"""The Calibrator: a map from a score to the chance of a positive outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import polars as pl

from evenhand.data.origin import Origin
from evenhand.data.storage import PathLike, Storable
from evenhand.data.tables import ESTIMATE, restored_fields, stored_fields, table
from evenhand.display import Result
from evenhand.policies.applying import Applier
from evenhand.policies.rule import Rule
from evenhand.stats.arrays import Floats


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

    def transform(self, rows: Any) -> Floats:
        """Each row's chance of a positive outcome. `rows` is as for `Policy.probability`."""
        return self._applier.values(rows)[0]

    def apply(
        self, rows: Any, *, out: PathLike | None = None, prefix: str = "", sheet: str | None = None
    ) -> Any:
        """Add the column `calibrated`, in the way that `Policy.apply` adds its own."""
        return self._applier.apply(rows, None, out, prefix, sheet)

    def to_sql(self, table: str, dialect: str = "duckdb", *, prefix: str = "") -> str:
        """A SELECT that does to `table` what `apply` does: for "duckdb", "postgres" or "spark"."""
        return self._applier.to_sql(table, None, dialect, prefix)

    @cached_property
    def _applier(self) -> Applier:
        return Applier(self.rule, None)

    def to_dict(self) -> dict[str, Any]:
        return self.header() | self.rule.to_dict() | stored_fields(self)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Calibrator":
        return cls(Rule.from_dict(document), **restored_fields(cls, document))
