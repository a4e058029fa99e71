"""`evenhand calibrate`."""

from pathlib import Path

from evenhand.cli.options import ColumnFlags
from evenhand.cli.output import SavingFlags


def command(
    files: list[Path],
    /,
    *,
    columns: ColumnFlags = ColumnFlags(),
    method: str = "platt",
    shared: bool = False,
    min_group: int | None = None,
    confidence: float = 0.95,
    output: SavingFlags = SavingFlags(),
) -> None:
    """Make a score mean the same in every group: the repair for sufficiency.

    Args:
        files: Tables or saved tallies, of rows that the model was not trained on.
        method: platt fits a sigmoid; isotonic fits rising steps, and suits large groups.
        shared: Fit one curve for everyone, which needs no group when it is applied.
        min_group: Smaller groups get the shared curve.
        confidence: The level of the intervals in the report.
    """
    from evenhand.repairing.calibration.calibrate import calibrate

    output.check(files)
    options = columns.options()
    calibrator = calibrate(
        files, method=method, shared=shared, min_group=min_group, confidence=confidence, **options
    )
    output.emit(calibrator)
