"""`evenhand repair`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import Columns, Numbers, confidence_or_none, listed
from evenhand.cli.output import JsonPath, check_outputs, emit


def command(
    files: list[Path],
    /,
    *,
    columns: Columns | None = None,
    criterion: list[str] | None = None,
    tolerance: list[float] | None = None,
    confidence: str = "0.95",
    costs: Numbers = None,
    budget: float | None = None,
    floor: list[str] | None = None,
    deterministic: bool = False,
    min_group: int | None = None,
    force: bool = False,
    seed: int = 0,
    out: Annotated[JsonPath, Parameter(alias="--json")] = None,
    html: Path | None = None,
) -> None:
    """Find the cheapest thresholds, for each group, that meet a criterion.

    Parameters
    ----------
    files:
        Tables or saved tallies, of rows that the model was not trained on.
    criterion:
        independence, separation, equal_opportunity or predictive_equality. Repeat it for several.
    tolerance:
        Promise that the gap on new people is at most this. Give one, or one for each criterion.
    confidence:
        How sure the promise is. none gives the textbook solution, for these rows alone.
    costs:
        What a false positive and a false negative cost, as in 0.82 0.18.
    budget:
        The share of people to select. With neither this nor --costs, the current share is kept.
    floor:
        The least that every group's rate may be: a number, or a rate and a number, as in tpr=0.7.
    deterministic:
        Use one plain threshold for each group, and no draws.
    min_group:
        Smaller groups keep one common cut-off, and are left out of the promise.
    force:
        Accept a rule that is nearly constant, or mostly a lottery.
    seed:
        With a person's id, it fixes their draw.
    out:
        Save the policy here.
    html:
        Write a report here.
    """
    from evenhand.policies.repairing import repair

    check_outputs([out, html], files)
    policy = repair(
        files,
        criterion=criterion,
        tolerance=tolerance,
        confidence=confidence_or_none(confidence),
        costs=listed(costs),
        budget=budget,
        floor=listed(floor),
        deterministic=deterministic,
        min_group=min_group,
        force=force,
        seed=seed,
        **(columns or Columns()).options(),
    )
    emit(policy, json=out, html=html)
