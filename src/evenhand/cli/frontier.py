"""`evenhand frontier`."""

from pathlib import Path
from typing import Any

from evenhand.cli.options import AimFlags, ColumnFlags, Numbers, listed
from evenhand.cli.output import OutputFlags


def command(
    files: list[Path],
    /,
    *,
    columns: ColumnFlags = ColumnFlags(),
    tolerance: Numbers = None,
    min_ratio: Numbers = None,
    one_cutoff: bool = False,
    aim: AimFlags = AimFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Show what each tolerance costs, or what each single cut-off does.

    Args:
        files: Tables or saved tallies, of rows that the model was not trained on.
        tolerance: The tolerances to try. Unless given, about 20 run up to where none is needed.
        min_ratio: The least ratios to try, in place of tolerances.
        one_cutoff: Sweep one threshold for everyone instead, which uses no group to decide.
    """
    from evenhand.repairing.frontier import frontier

    output.check(files)
    sweep: Any = {
        "tolerance": listed(tolerance),
        "min_ratio": listed(min_ratio),
        "one_cutoff": one_cutoff,
    }
    result = frontier(
        files,
        **sweep,
        **aim.options(),
        **columns.options(),
    )
    output.emit(result)
