"""`frontier`: what each tolerance costs, or what each single cut-off does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
import polars as pl

from evenhand.counting.arrays import prepare_input
from evenhand.counting.roles import Bins, Merges, split_options
from evenhand.errors import InputError
from evenhand.options import checks_option_names, least_people, number, several
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.cutoffs import Cutoffs, sweep_cutoffs
from evenhand.repairing.request import Request
from evenhand.repairing.sweeps import ClassSweep, Sweep, ThresholdSweep
from evenhand.results import Result, columns

_POINTS = 20
_MOST_POINTS = 1_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Frontier(Result):
    """One row of `table` for each tolerance: the policy that `repair` would fit for it.

    `accuracy`, `cost` and `gap` are what to expect on new people; those ending in `_fitted` are on
    the rows given. `left_to_chance` is the most of any group. `supported` is false where `repair`
    would refuse the promise. `before` has the same measures for the rule being replaced. With
    `min_ratio`, a row has that in place of a `tolerance`, with the `ratio` to expect and its least
    value.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> rows = adult_scores()
        >>> each = eh.frontier(rows, **columns, criterion="separation", tolerance=[0.01, 0.2])
        >>> each.table["supported"].to_list()
        [False, True]
    """

    kind = "frontier"
    FORMAT = "evenhand.frontier"

    criteria: tuple[str, ...]
    mode: str
    confidence: float
    costs: tuple[float, float]
    rows: float
    before: Mapping[str, float]
    options: Mapping[str, Any]
    table: pl.DataFrame = columns(
        tolerance=float,
        accuracy=float,
        cost=float,
        gap=float,
        bound=float,
        selection_rate=float,
        left_to_chance=float,
        supported=bool,
        accuracy_fitted=float,
        cost_fitted=float,
        gap_fitted=float,
        min_ratio=float,
        ratio=float,
        ratio_bound=float,
    )


@overload
def frontier(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | Mapping[Any, Any] | None = None,
    threshold: float | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    criterion: str | Sequence[str] | None = None,
    tolerance: float | Sequence[float] | None = None,
    min_ratio: float | Sequence[float] | None = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    min_group: float | None = None,
    one_cutoff: Literal[False] = False,
) -> Frontier: ...
@overload
def frontier(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    min_group: float | None = None,
    one_cutoff: Literal[True],
) -> Cutoffs: ...
@checks_option_names
def frontier(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | Mapping[Any, Any] | None = None,
    threshold: float | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    criterion: str | Sequence[str] | None = None,
    tolerance: float | Sequence[float] | None = None,
    min_ratio: float | Sequence[float] | None = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    min_group: float | None = None,
    one_cutoff: bool = False,
) -> Frontier | Cutoffs:
    """Trace accuracy and cost against the tolerance.

    Each point is the policy that `repair` would fit, under the same assumptions and with the same
    options.

    Args:
        tolerance: the tolerances to try. Unless given, 20 run up to where none is needed.
        min_ratio: the least ratios to try, in place of tolerances.
        one_cutoff: sweep one threshold for everyone instead, and show every criterion's gap and
            the impact ratio at each. This uses no group to decide, and takes no `criterion`.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> rows = adult_scores()
        >>> each = eh.frontier(rows, **columns, criterion="independence", tolerance=[0.05, 1])
        >>> each.table["accuracy"].round(2).to_list()
        [0.84, 0.85]
    """
    options, asked = split_options(frontier, locals())
    if one_cutoff and (
        isinstance(score, Mapping)
        or not (criterion is None and tolerance is None and budget is None and min_ratio is None)
    ):
        raise InputError(
            "`one_cutoff` shows every criterion at every threshold of one score. Leave out "
            "`criterion`, `tolerance`, `min_ratio` and `budget`."
        )
    tolerances = sorted({number("tolerance", each, 0, 1) for each in several(tolerance)})
    ratios = sorted(
        {number("min_ratio", each, 0, 1, ends=False) for each in several(min_ratio)}, reverse=True
    )
    if len(tolerances) + len(ratios) > _MOST_POINTS or (tolerances and ratios):
        raise InputError(
            f"Give up to {_MOST_POINTS:,} values of `tolerance` or of `min_ratio`, and not both."
        )
    sweep: Sweep
    if not one_cutoff:
        loosest = None if ratios or not criterion else 1.0
        request = Request.of(
            criterion, loosest, confidence, costs, budget, min_ratio=min(ratios, default=None)
        )
    if isinstance(score, Mapping):
        sweep = ClassSweep(data, options, request, least_people(min_group))
    else:
        data, options = prepare_input(data, options)
        counts = ScoreCounts.of(data, options, min_group)
        counts.check_direction()
        if one_cutoff:
            origin = counts.origin.through("frontier", counts.cells.roles.to_dict() | asked)
            return sweep_cutoffs(
                counts, data, 0.95 if confidence is None else confidence, costs, origin
            )
        sweep = ThresholdSweep(counts, request)

    free = sweep.free()
    if not tolerances and not ratios:
        reach = free["bound" if request.confidence else "gap_fitted"]
        step = max(np.ceil(reach / _POINTS * 1000) / 1000, 0.001)
        points = np.arange(int(bool(request.confidence)), max(np.ceil(reach / step), 1) + 1)
        tolerances = (step * points).round(3).clip(0, 1).tolist()
    rows = [{"tolerance": gap} | sweep.at_tolerance(gap) for gap in tolerances[::-1]][::-1]
    rows += [{"min_ratio": least} | sweep.at_ratio(least) for least in ratios]
    described = sweep.described()
    return Frontier.of(
        {"table": rows},
        criteria=tuple(request.criteria),
        mode=request.mode,
        confidence=request.level,
        costs=request.costs or (1.0, 1.0),
        rows=sweep.pool.rows,
        **described
        | {"origin": described["origin"].through("frontier", described["options"] | asked)},
    )
