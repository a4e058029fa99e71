"""`evenhand compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import AimFlags, TrainingFlags, listed
from evenhand.cli.output import OutputFlags


def command(
    files: list[Path],
    /,
    *,
    table: TrainingFlags,
    methods: Annotated[list[str] | None, Parameter(alias="--method")] = None,
    tolerance: list[float] | None = None,
    aim: AimFlags = AimFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Train a model under every repair, and compare their accuracy and gaps on held-out rows.

    The repairs that aim at a criterion try independence and separation, unless given others.

    Args:
        files: Tables of people. Every column with no other role is a feature.
        methods: Try only these, of reweighing, quantiles, erasure, representation, constrained,
            blind, thresholds and calibration.
        tolerance: Have those repairs promise that the gap on new people is at most this.
    """
    from evenhand.estimators.comparing.compare_table import compare_table
    from evenhand.estimators.comparing.methods import METHODS

    output.check(files)
    chosen = listed(methods) or METHODS
    output.emit(
        compare_table(
            files, methods=chosen, tolerance=tolerance, **table.options(), **aim.options()
        )
    )
