"""`evenhand calibrate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import Columns
from evenhand.cli.output import JsonPath, check_outputs, emit


def command(
    files: list[Path],
    /,
    *,
    columns: Columns | None = None,
    method: str = "platt",
    shared: bool = False,
    min_group: int | None = None,
    confidence: float = 0.95,
    out: Annotated[JsonPath, Parameter(alias="--json")] = None,
    html: Path | None = None,
) -> None:
    """Make a score mean the same in every group: the repair for sufficiency.

    Parameters
    ----------
    files:
        Tables or saved tallies, of rows that the model was not trained on.
    method:
        platt fits a sigmoid; isotonic fits rising steps, and suits large groups.
    shared:
        Fit one curve for everyone, which needs no group when it is applied.
    min_group:
        Smaller groups get the shared curve.
    confidence:
        The level of the intervals in the report.
    out:
        Save the calibrator here.
    html:
        Write a report here.
    """
    from evenhand.policies.calibrating import calibrate

    check_outputs([out, html], files)
    options = (columns or Columns()).options()
    calibrator = calibrate(
        files, method=method, shared=shared, min_group=min_group, confidence=confidence, **options
    )
    emit(calibrator, json=out, html=html)
