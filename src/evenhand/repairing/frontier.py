"""`frontier`: what each tolerance costs, or what each single cut-off does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
import polars as pl

from evenhand.counting.arrays import prepare_input
from evenhand.counting.roles import Bins, Merges, split_options
from evenhand.errors import InputError
from evenhand.options import checks_option_names, number, several
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.cutoffs import Cutoffs, sweep_cutoffs
from evenhand.repairing.driver import Driver
from evenhand.repairing.request import Request
from evenhand.repairing.thresholds.effects import Effects
from evenhand.repairing.thresholds.pool import ThresholdPool
from evenhand.results import Result, Row, columns

_POINTS = 20
_MOST_POINTS = 1_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Frontier(Result):
    """One row of `table` for each tolerance: the policy that `repair` would fit for it.

    `accuracy`, `cost` and `gap` are what to expect on new people; those ending in `_fitted` are on
    the rows given. `left_to_chance` is the most of any group. `supported` is false where `repair`
    would refuse the promise. `before` has the same measures for the rule being replaced.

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
    )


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
    criterion: str | Sequence[str] | None = None,
    tolerance: float | Sequence[float] | None = None,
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
    criterion: str | Sequence[str] | None = None,
    tolerance: float | Sequence[float] | None = None,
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
    data, options = prepare_input(data, options)
    if one_cutoff and not (criterion is None and tolerance is None and budget is None):
        raise InputError(
            "`one_cutoff` shows every criterion at every threshold. Leave out `criterion`, "
            "`tolerance` and `budget`."
        )
    tolerances = sorted({number("tolerance", each, 0, 1) for each in several(tolerance)})
    if len(tolerances) > _MOST_POINTS:
        raise InputError(f"Give at most {_MOST_POINTS:,} values of `tolerance`.")
    counts = ScoreCounts.of(data, options, min_group)
    roles = counts.cells.roles
    origin = counts.origin.through("frontier", roles.to_dict() | asked)
    counts.check_direction()
    if one_cutoff:
        return sweep_cutoffs(counts, data, confidence or 0.95, costs, origin)

    request = Request.of(criterion, 1.0 if criterion else None, confidence, costs, budget)
    pool = ThresholdPool(counts, request)
    driver, objective = Driver(pool), pool.objective

    def effects(gap: float) -> Effects:
        fit = driver.fit(np.full(len(request.tolerances), gap))
        assert fit is not None  # a lottery keeps any gap
        return Effects(pool, fit)

    free = effects(1.0)
    driver.check_not_constant(free.fit.mixture)
    if not tolerances:
        reach = _row(free)["bound" if request.confidence else "gap_fitted"]
        step = max(np.ceil(reach / _POINTS * 1000) / 1000, 0.001)
        points = np.arange(int(bool(request.confidence)), max(np.ceil(reach / step), 1) + 1)
        tolerances = (step * points).round(3).clip(0, 1).tolist()
    rows = [{"tolerance": gap} | _row(effects(gap)) for gap in tolerances[::-1]][::-1]
    gap_before = max(free.gap(rate, "before") for rate in request.tolerances)
    return Frontier.of(
        {"table": rows},
        criteria=tuple(request.criteria),
        mode=request.mode,
        confidence=request.level,
        costs=objective.costs,
        rows=float(counts.attribute.people.sum()),
        before=free.overall(objective.before) | {"gap": gap_before},
        options=roles.to_dict(),
        balance=counts.balance,
        notes=tuple(counts.notes("the repair")),
        origin=origin,
    )


def _row(effects: Effects) -> Row:
    rates, fitted = effects.objective.request.tolerances, effects.overall(effects.stages["fitted"])
    return {
        **effects.overall(effects.stages["after"]),
        **{f"{name}_fitted": value for name, value in fitted.items()},
        "selection_rate": fitted["selection_rate"],
        "gap": max(effects.gap(rate, "after") for rate in rates),
        "gap_fitted": max(effects.gap(rate, "fitted") for rate in rates),
        "bound": max(effects.bound(rate) for rate in rates),
        "left_to_chance": float(effects.blend.left_to_chance.max()),
        "supported": effects.fit.supported,
    }
