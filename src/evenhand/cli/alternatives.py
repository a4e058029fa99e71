"""`evenhand alternatives`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import AimFlags, Names, TrainingFlags, listed
from evenhand.cli.output import SavingFlags


def command(
    files: list[Path],
    /,
    *,
    table: TrainingFlags,
    feature: Annotated[Names, Parameter(alias="--features")] = None,
    min_ratio: float | None = None,
    tolerance: list[float] | None = None,
    max_loss: float | None = None,
    adverse: bool = False,
    reference: list[str] | None = None,
    drop_features: Annotated[bool, Parameter(negative="--no-drop-features")] = True,
    refits: int | None = None,
    aim: AimFlags = AimFlags(),
    output: SavingFlags = SavingFlags(),
) -> None:
    """Search for a less discriminatory model: one cut-off for everyone, and no group to decide.

    The criterion is independence, at a ratio of 0.8, unless you say otherwise.

    Args:
        files: Tables of people.
        feature: The columns that the model may see. Unless named, they are all with no other role.
        min_ratio: Promise that no group's rate is under this share of another's.
        tolerance: Promise that no gap is wider than this.
        max_loss: In place of a promise, take the fairest model that loses at most this much
            accuracy.
        adverse: A positive decision is the harmful one.
        reference: Compare each group with this one, and not with every other.
        drop_features: Also try leaving out each feature.
        refits: The most refits to try.
    """
    from evenhand.estimators.searching.alternatives_table import alternatives_table

    output.check(files)
    found = alternatives_table(
        files,
        features=listed(feature),
        min_ratio=min_ratio,
        tolerance=tolerance,
        max_loss=max_loss,
        adverse=adverse,
        reference=reference,
        drop_features=drop_features,
        refits=refits,
        **table.options(),
        **aim.options(),
    )
    output.emit(found)
