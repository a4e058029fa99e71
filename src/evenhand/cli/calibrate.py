"""`evenhand calibrate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import ColumnFlags, Names, listed
from evenhand.cli.output import SavingFlags


def command(
    files: list[Path],
    /,
    *,
    columns: ColumnFlags = ColumnFlags(),
    method: str | None = None,
    feature: Annotated[Names, Parameter(alias="--features")] = None,
    categorical: Names = None,
    seed: int = 0,
    shared: bool = False,
    min_group: int | None = None,
    confidence: float = 0.95,
    output: SavingFlags = SavingFlags(),
) -> None:
    """Make a score mean the same in every group: the repair for sufficiency.

    Args:
        files: Tables or saved tallies, of rows that the model was not trained on.
        method: platt fits a sigmoid; isotonic fits rising steps, and suits large groups; multi
            corrects the score by --feature.
        feature: The columns to multicalibrate by, in place of --group. Repeat it, or join them with
            commas.
        categorical: Features that hold numbers which are codes, not amounts.
        seed: Fixes the rows that stop the boosting.
        shared: Fit one curve for everyone, which needs no group when it is applied.
        min_group: Smaller groups get the shared curve.
        confidence: The level of the intervals in the report.
    """
    from evenhand.repairing.calibration.calibrate import calibrate

    output.check(files)
    options = columns.options() | {
        "features": listed(feature),
        "categorical": listed(categorical),
        "seed": seed,
    }
    calibrator = calibrate(
        files, method=method, shared=shared, min_group=min_group, confidence=confidence, **options
    )
    output.emit(calibrator)
