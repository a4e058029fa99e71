"""`evenhand repair`."""

from pathlib import Path

from evenhand.cli.options import AimFlags, ColumnFlags, listed
from evenhand.cli.output import SavingFlags


def command(
    files: list[Path],
    /,
    *,
    columns: ColumnFlags = ColumnFlags(),
    prediction: str | None = None,
    tolerance: list[float] | None = None,
    min_ratio: float | None = None,
    floor: list[str] | None = None,
    deterministic: bool = False,
    force: bool = False,
    seed: int = 0,
    aim: AimFlags = AimFlags(),
    output: SavingFlags = SavingFlags(),
) -> None:
    """Find the cheapest thresholds, for each group, that meet a criterion.

    Args:
        files: Tables or saved tallies, of rows that the model was not trained on.
        prediction: The column of a predicted number to repair; --label is then the true number.
        tolerance: Promise that the gap on new people is at most this. Give one, or one for each
            criterion.
        min_ratio: Promise that no group's rate is under this share of another's, such as 0.8.
        floor: The least that every group's rate may be: a number, or a rate and a number, as in
            tpr=0.7.
        deterministic: Use one plain threshold for each group, and no draws.
        force: Accept a rule that is nearly constant, or mostly a lottery.
        seed: With a person's id, it fixes their draw.
    """
    from evenhand.repairing.repair import repair

    output.check(files)
    policy = repair(
        files,
        tolerance=tolerance,
        min_ratio=min_ratio,
        **aim.options(),
        floor=listed(floor),
        deterministic=deterministic,
        force=force,
        seed=seed,
        **columns.options() | {"prediction": prediction},
    )
    output.emit(policy)
