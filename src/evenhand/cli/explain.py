"""`evenhand explain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import ColumnFlags, Names, listed
from evenhand.cli.output import OutputFlags


def command(
    files: list[Path],
    /,
    *,
    control: Annotated[Names, Parameter(alias="--controls")] = None,
    amount: str | None = None,
    model: str = "linear",
    log: bool = False,
    reference: list[str] | None = None,
    categorical: Names = None,
    by: str | None = None,
    tolerance: float = 0.05,
    decision_name: str | None = None,
    min_group: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    full: bool = False,
    columns: ColumnFlags = ColumnFlags(),
    output: OutputFlags = OutputFlags(),
) -> None:
    """Find what is left of a gap after controls, and what drives it.

    Args:
        files: Tables, folders or globs of them.
        control: The columns to hold equal. Repeat it, or join them with commas.
        amount: The column of pay, price or another amount, in place of a decision or a score.
        model: linear; logit, for a decision's odds ratio; or boosting, for controls that act
            through curves or together.
        log: Explain the logarithm of the amount, so that gaps are proportional.
        reference: The group to compare the others with. It is the largest unless named.
        categorical: Controls that hold numbers which are codes, not amounts.
        by: Also explain each value of this column, such as a job category, separately.
        tolerance: The adjusted gap that is flagged: 0.05 is 5% of an amount, or 5 points of a rate.
        decision_name: What a positive decision does to a person, such as denied, for sentences.
        min_group: Groups with fewer people get no figures.
        confidence: The level of every interval.
        seed: Fixes the folds of boosting and of the proxies.
        full: Give every group's sentence and drivers, and not just the first.
    """
    from evenhand.explaining.explain import explain

    output.check(files)
    result = explain(
        files,
        controls=listed(control),
        amount=amount,
        model=model,
        log=log,
        reference=reference,
        categorical=listed(categorical),
        by=by,
        tolerance=tolerance,
        decision_name=decision_name,
        min_group=min_group,
        confidence=confidence,
        seed=seed,
        **columns.options(),
    )
    output.emit(result, full=full)
