"""`evenhand frontier`."""

from pathlib import Path

from evenhand.cli.options import Columns, Numbers, confidence_or_none, listed
from evenhand.cli.output import JsonPath, check_outputs, emit


def command(
    files: list[Path],
    /,
    *,
    columns: Columns | None = None,
    criterion: list[str] | None = None,
    tolerance: Numbers = None,
    one_cutoff: bool = False,
    confidence: str = "0.95",
    costs: Numbers = None,
    budget: float | None = None,
    min_group: int | None = None,
    json: JsonPath = None,
    html: Path | None = None,
) -> None:
    """Show what each tolerance costs, or what each single cut-off does.

    Parameters
    ----------
    files:
        Tables or saved tallies, of rows that the model was not trained on.
    criterion:
        The criterion to repair for. Repeat it for several.
    tolerance:
        The tolerances to try. Unless given, about 20 run up to where none is needed.
    one_cutoff:
        Sweep one threshold for everyone instead, which uses no group to decide.
    confidence:
        How sure each promise is. none gives the textbook solutions.
    costs:
        What a false positive and a false negative cost, as in 0.82 0.18.
    budget:
        The share of people to select.
    min_group:
        Leave smaller groups out of the gaps.
    json:
        Write the result as JSON here, or to standard output with -.
    html:
        Write a report here.
    """
    from evenhand.policies.frontiers import frontier

    check_outputs([json, html], files)
    result = frontier(
        files,
        criterion=criterion,
        tolerance=listed(tolerance),
        one_cutoff=one_cutoff,
        confidence=confidence_or_none(confidence),
        costs=listed(costs),
        budget=budget,
        min_group=min_group,
        **(columns or Columns()).options(),
    )
    emit(result, json=json, html=html)
