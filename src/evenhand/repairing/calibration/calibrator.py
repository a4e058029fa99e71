"""The Calibrator: a map from a score to the chance of a positive outcome."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from evenhand.applying.group_rule import GroupRule
from evenhand.privacy import FEWEST_SHOWN, HEAD_COUNT, blanked, withheld_rows
from evenhand.repairing.rule_result import Transforming
from evenhand.results import ESTIMATE, columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibrator(Transforming[GroupRule]):
    """A curve for each group, or one that they share.

    `transform` gives the chance of a positive outcome, and `apply` adds it as `calibrated`.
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
