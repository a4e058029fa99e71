"""`evenhand subgroups`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import ColumnFlags, Names, listed
from evenhand.cli.output import OutputFlags


def command(
    files: list[Path],
    /,
    *,
    feature: Annotated[Names, Parameter(alias="--features")] = None,
    metric: str | None = None,
    prediction: str | None = None,
    depth: int = 3,
    top: int = 3,
    min_share: float = 0.01,
    min_group: int = 30,
    categorical: Names = None,
    confidence: float = 0.95,
    seed: int = 0,
    columns: ColumnFlags = ColumnFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Search for the subgroups in which a model does worst.

    Args:
        files: Tables, folders or globs of them.
        feature: The columns to build subgroups from, with any --group. Repeat it, or join them with
            commas.
        metric: error_rate, fpr, fnr or selection_rate; miscalibration, for a score; mae or
            mean_error, for a prediction.
        prediction: The column of a predicted number; --label is then the true number.
        depth: The most conditions in a rule, from 1 to 3.
        top: The most subgroups to give.
        min_share: The least share of the cases that a subgroup may hold.
        min_group: The fewest cases that it may hold.
        categorical: Features that hold numbers which are codes, not amounts.
        confidence: If no subgroup is really worse, none is reported with this chance.
        seed: Fixes the simulation that sets the bar for the search.
    """
    from evenhand.explaining.subgroups.subgroups import subgroups

    output.check(files)
    options = columns.options()
    features = [*(options.pop("groups") or []), *(listed(feature) or [])]
    result = subgroups(
        files,
        features=features,
        metric=metric,
        prediction=prediction,
        depth=depth,
        top=top,
        min_share=min_share,
        min_group=min_group,
        categorical=listed(categorical),
        confidence=confidence,
        seed=seed,
        **options,
    )
    output.emit(result)
