"""`evenhand compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import AimFlags, ColumnFlags, listed
from evenhand.cli.output import OutputFlags


def command(
    files: list[Path],
    /,
    *,
    group: Annotated[list[str], Parameter(alias="--groups")],
    label: str,
    positive: list[str] | None = None,
    ignore: list[str] | None = None,
    categorical: list[str] | None = None,
    learner: str = "boosting",
    methods: list[str] | None = None,
    tolerance: list[float] | None = None,
    id: Annotated[str | None, Parameter(alias=["--ids", "--cluster"])] = None,
    weight: str | None = None,
    unknown: list[str] | None = None,
    bins: list[str] | None = None,
    merge: list[str] | None = None,
    drop_unlabelled: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    test_size: float = 0.3,
    jobs: Annotated[int | None, Parameter(alias="--n-jobs")] = None,
    seed: int = 0,
    aim: AimFlags = AimFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Train a model under every repair, and compare their accuracy and gaps on held-out rows.

    The repairs that aim at a criterion try independence and separation, unless given others.

    Args:
        files: Tables of people. Every column with no other role is a feature.
        group: A sensitive column, which is never a feature. Several are crossed.
        label: The column of outcomes.
        positive: An outcome that counts as positive. Needed unless they are 0/1, true/false or
            yes/no.
        ignore: A column that the model must not see. Repeat it for several.
        categorical: A column of numbers that are codes, not amounts. Repeat it for several.
        learner: boosting or logistic.
        methods: Try only these, of reweighing, quantiles, erasure, representation, constrained,
            blind, thresholds and calibration.
        tolerance: Have those repairs promise that the gap on new people is at most this.
        id: The column that tells people apart. Draws are keyed on it, and a person's rows count
            once.
        weight: The column of survey weights.
        unknown: A group value that means "not known", in place of ? and unknown.
        bins: Cut a numeric group column at these edges, as in age=25,45.
        merge: Combine groups under a new name, as in race:Other=Asian,Pacific.
        drop_unlabelled: Leave out, and count, rows with no outcome.
        sheet: The sheet of a workbook to read.
        encoding: That of a text file, such as cp1250, unless it is UTF-8, UTF-16 or Windows-1252.
        test_size: The share of rows held out to measure on.
        jobs: How many methods to fit at once; -1 uses every core.
        seed: Fixes the split and every method.
    """
    from evenhand.estimators.comparing.compare_table import compare_table
    from evenhand.estimators.comparing.methods import METHODS

    output.check(files)
    columns = ColumnFlags(
        group=group, label=label, positive=positive, unknown=unknown, bins=bins, merge=merge
    )

    comparison = compare_table(
        files,
        **columns.options(),
        ignore=ignore,
        categorical=categorical,
        learner=learner,
        id=id,
        weight=weight,
        drop_unlabelled=drop_unlabelled,
        sheet=sheet,
        encoding=encoding,
        seed=seed,
        tolerance=tolerance,
        **aim.options(),
        test_size=test_size,
        n_jobs=jobs,
        methods=listed(methods) or METHODS,
    )
    output.emit(comparison)
