"""The Calibrator: a map from a score to the chance of a positive outcome."""

from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from evenhand.applying.applier import Applier
from evenhand.io.paths import PathLike
from evenhand.io.reading import Reading
from evenhand.privacy import FEWEST_SHOWN, HEAD_COUNT, blanked, withheld_rows
from evenhand.repairing.rule_result import RuleResult
from evenhand.results import ESTIMATE, columns
from evenhand.stats.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibrator(RuleResult):
    """A curve for each group, or one that they share.

    It assumes that new scores come from the model that it was fitted to.

    Attributes:
        method: "platt" or "isotonic".
        groups: each group's size and outcome rate, with its mean score and calibration error
            before, and on the same rows once calibrated.
        calibration: each group's outcome rate in bins of the score, with the mean `score` and the
            mean `calibrated` score in each.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> calibrator = eh.calibrate(adult_scores(), **columns)
        >>> calibrator.transform({"sex": "Male", "score": 0.4}).round(1).tolist()
        [0.4]
    """

    kind = "calibrator"
    FORMAT = "evenhand.calibrator"

    method: str
    shared: bool
    groups: pl.DataFrame = columns(
        group=str,
        people=float,
        status=str,
        withheld=bool,
        base_rate=float,
        mean_before=float,
        mean_fitted=float,
        error_before=float,
        error_fitted=float,
    )
    calibration: pl.DataFrame = columns(
        group=str, score=float, calibrated=float, total=float, **ESTIMATE
    )

    def for_saving(self) -> Self:
        own = withheld_rows(self.groups)
        bins = self.calibration.filter(~own, pl.col("total") >= FEWEST_SHOWN)
        return replace(self, groups=blanked(self.groups, own, HEAD_COUNT), calibration=bins)

    def transform(self, rows: Any) -> Floats:
        """Each row's chance of a positive outcome. `rows` is as for `Policy.probability`."""
        return Applier(self.rule, "calibrated").values(rows)[0]

    def apply(
        self,
        rows: Any,
        *,
        out: PathLike | None = None,
        prefix: str = "",
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Add the column `calibrated`, in the way that `Policy.apply` adds its own."""
        return Applier(self.rule, "calibrated").apply(rows, out, prefix, Reading(sheet, encoding))

    def to_sql(self, table: str, dialect: str = "duckdb", *, prefix: str = "") -> str:
        """A SELECT that does to `table` what `apply` does: for "duckdb", "postgres" or "spark"."""
        return Applier(self.rule, "calibrated").to_sql(table, dialect, prefix)
