"""`evenhand audit`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.options import ColumnFlags, DivisionFlags
from evenhand.cli.output import OutputFlags, warn

UNMET = 1


def command(
    files: list[Path],
    /,
    *,
    columns: ColumnFlags = ColumnFlags(),
    divisions: DivisionFlags = DivisionFlags(),
    tolerance: float | None = None,
    confidence: float = 0.95,
    reference: list[str] | None = None,
    min_group: int | None = None,
    min_share: float | None = None,
    intersection: Annotated[bool, Parameter(negative="--no-intersection")] = True,
    preset: str | None = None,
    every: str | None = None,
    require: list[str] | None = None,
    require_intersection: bool = False,
    fail_on: str = "undecided",
    output: OutputFlags = OutputFlags(),
) -> int:
    """Measure independence, separation and sufficiency.

    Args:
        files: Tables, folders or globs of them; or saved tallies.
        tolerance: The gap that verdicts are judged against. Unless given it is 0.05, and
            independence also needs an impact ratio of at least 0.8.
        confidence: The level of every interval.
        reference: The group to compare the others with. It is the largest unless named.
        min_group: Show groups with fewer people, but leave them out of gaps.
        min_share: The same, as a share of those whose group is known, such as 0.02.
        intersection: With several group columns, also audit them crossed.
        preset: nyc-ll144 gives the tables of New York City's Local Law 144.
        every: The span of a period: day, week, month, quarter or year.
        require: Exit with 1 unless this is met: a criterion, or impact_ratio=0.8.
        require_intersection: Hold the crossed groups to --require too.
        fail_on: undecided accepts only a verdict of within; exceeds accepts all but exceeds.
    """
    from evenhand.auditing.audit import audit
    from evenhand.auditing.gate import check_requirements

    output.check(files)
    check_requirements(require or [], fail_on)
    result = audit(
        files,
        tolerance=tolerance,
        confidence=confidence,
        reference=reference,
        min_group=min_group,
        min_share=min_share,
        intersection=intersection,
        preset=preset,
        every=every,
        **columns.options(),
        **divisions.options(),
    )
    unmet = result.unmet(require or [], intersection=require_intersection, fail_on=fail_on)
    output.emit(result)
    for failure in unmet:
        warn(failure)
    return UNMET if unmet else 0
