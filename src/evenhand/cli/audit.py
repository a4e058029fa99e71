"""`evenhand audit`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from evenhand.cli.options import ColumnFlags, DisclosureFlags, DivisionFlags, listed, named_columns
from evenhand.cli.output import OutputFlags, warn

UNMET = 1


def command(
    files: list[Path],
    /,
    *,
    columns: ColumnFlags = ColumnFlags(),
    divisions: DivisionFlags = DivisionFlags(),
    group_probabilities: list[str] | None = None,
    tolerance: float | None = None,
    min_ratio: float | None = None,
    metric: Annotated[list[str] | None, Parameter(alias="--metrics")] = None,
    decision_name: str | None = None,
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
    full: bool = False,
    disclosure: DisclosureFlags = DisclosureFlags(),
    output: OutputFlags = OutputFlags(),
) -> int:
    """Measure independence, separation and sufficiency.

    Args:
        files: Tables, folders or globs of them; or saved tallies.
        group_probabilities: Where groups are not recorded, each one's column of probabilities, as
            in Black=p_black,White=p_white. --group may then name those that are known.
        tolerance: The most that two groups' rates may differ by. Given neither this nor
            --min-ratio, they have to be within 0.05 and within a ratio of 0.8.
        min_ratio: The least that the ratio of two groups' rates may be. For independence it is
            the impact ratio; any other rate is taken on its rarer side.
        metric: Another figure to give and judge, such as f1, balanced_accuracy, mcc or auc.
        decision_name: What a positive decision does to a person, such as denied, for sentences.
        confidence: The level of every interval.
        reference: The group to compare the others with. It is the largest unless named.
        min_group: Show groups with fewer people, but leave them out of gaps.
        min_share: The same, as a share of those whose group is known, such as 0.02.
        intersection: With several group columns, also audit them crossed.
        preset: nyc-ll144 gives the summary for New York City's Local Law 144.
        every: The span of a period: day, week, month, quarter or year.
        require: Exit with 1 unless this is met: a criterion, a --metric, or impact_ratio=0.8.
        require_intersection: Hold the crossed groups to --require too.
        fail_on: undecided accepts only a verdict of within; exceeds accepts all but exceeds.
        full: Print every finding, table and interval, and not just the first screen.
    """
    from evenhand.auditing.audit import audit
    from evenhand.auditing.gate import check_requirements

    output.check(files)
    check_requirements(require or [], fail_on, listed(metric) or [])
    estimated: Any = {"group_probabilities": named_columns(group_probabilities)}
    result = audit(
        files,
        tolerance=tolerance,
        min_ratio=min_ratio,
        metrics=listed(metric),
        decision_name=decision_name,
        disclosure=disclosure.options(),
        confidence=confidence,
        reference=reference,
        min_group=min_group,
        min_share=min_share,
        intersection=intersection,
        preset=preset,
        every=every,
        **columns.options(),
        **divisions.options(),
        **estimated,
    )
    unmet = result.unmet(require or [], intersection=require_intersection, fail_on=fail_on)
    output.emit(result, full=full)
    for failure in unmet:
        warn(failure)
    return UNMET if unmet else 0
