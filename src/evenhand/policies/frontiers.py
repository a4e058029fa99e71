"""`frontier`: what each tolerance costs, or what each single cut-off does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Unpack

import numpy as np
import polars as pl

from evenhand.data import tables
from evenhand.data.checks import number, several
from evenhand.data.origin import Origin, changed_arguments
from evenhand.data.roles import ColumnOptions
from evenhand.display import Result
from evenhand.errors import InputError
from evenhand.policies.cutoffs import Cutoffs, sweep_cutoffs
from evenhand.policies.effects import Effects
from evenhand.policies.fitting import Fit, Fitter
from evenhand.policies.problem import Problem
from evenhand.policies.refusals import check_not_constant, check_rates_defined
from evenhand.policies.request import Request
from evenhand.policies.sample import Sample

_POINTS = 20
_MOST_POINTS = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Result, tables.Tabular):
    """One row of `table` for each tolerance: the policy that `repair` would fit for it.

    `accuracy`, `cost` and `gap` are what to expect on new people; those ending in `_fitted` are on
    the rows given. `left_to_chance` is the most of any group. `supported` is false where `repair`
    would refuse the promise. `before` has the same measures for the rule being replaced.
    """

    kind: ClassVar[str] = "frontier"
    FORMAT: ClassVar[str] = "evenhand.frontier"

    criteria: tuple[str, ...]
    mode: str
    confidence: float
    costs: tuple[float, float]
    rows: float
    before: Mapping[str, float]
    options: Mapping[str, Any]
    notes: tuple[str, ...]
    table: pl.DataFrame = tables.table(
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
    origin: Origin = field(default_factory=Origin, compare=False)


def frontier(
    data: Any,
    *,
    criterion: str | Sequence[str] | None = None,
    tolerance: float | Sequence[float] | None = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    min_group: float | None = None,
    one_cutoff: bool = False,
    **options: Unpack[ColumnOptions],
) -> Frontier | Cutoffs:
    """Trace accuracy and cost against the tolerance.

    Args:
        tolerance: the tolerances to try. Unless given, 20 run up to where none is needed.
        one_cutoff: sweep one threshold for everyone instead, and show every criterion's gap and
            the impact ratio at each. This uses no group to decide, and takes no `criterion`.
        data, criterion, confidence, costs, budget, min_group, **options: as for `repair`.
    """
    asked = changed_arguments(frontier, locals())
    if one_cutoff and not (criterion is None and tolerance is None and budget is None):
        raise InputError(
            "`one_cutoff` shows every criterion at every threshold. Leave out `criterion`, "
            "`tolerance` and `budget`."
        )
    tolerances = sorted({number("tolerance", each, 0, 1) for each in several(tolerance)})
    if len(tolerances) > _MOST_POINTS:
        raise InputError(f"Give at most {_MOST_POINTS:,} values of `tolerance`.")
    sample = Sample.of(data, options, min_group)
    roles = sample.cells.roles
    origin = sample.origin.through("frontier", roles.to_dict() | asked)
    sample.check_direction()
    if one_cutoff:
        return sweep_cutoffs(sample, confidence or 0.95, costs, origin)

    request = Request.of(
        roles, criterion, 1.0 if criterion else None, confidence, costs, budget, None
    )
    problem = Problem(sample, request)
    check_rates_defined(problem)
    fitter = Fitter(problem)

    def effects(gap: float) -> Effects:
        fit = fitter.fit([gap] * len(request.tolerances))
        assert isinstance(fit, Fit)  # a lottery keeps any gap
        return Effects(fit)

    free = effects(1.0)
    check_not_constant(problem, free.fit.blend)
    if not tolerances:
        reach = _row(free)["bound" if request.confidence else "gap_fitted"]
        step = max(np.ceil(reach / _POINTS * 1000) / 1000, 0.001)
        points = np.arange(int(bool(request.confidence)), max(np.ceil(reach / step), 1) + 1)
        tolerances = (step * points).round(3).clip(0, 1).tolist()
    rows = [{"tolerance": gap} | _row(effects(gap)) for gap in tolerances[::-1]][::-1]
    gap_before = max(free.gap(rate, "before") for rate in request.tolerances)
    return Frontier(
        criteria=tuple(request.criteria),
        mode=request.mode,
        confidence=request.level,
        costs=problem.costs,
        rows=float(sample.attribute.people.sum()),
        before=free.overall(problem.before) | {"gap": gap_before},
        options=roles.to_dict(),
        notes=tuple(sample.notes("the repair")),
        **tables.build_tables(Frontier, {"table": rows}),
        origin=origin,
    )


def _row(effects: Effects) -> tables.Row:
    rates, fitted = effects.problem.request.tolerances, effects.overall(effects.stages["fitted"])
    return {
        **effects.overall(effects.stages["after"]),
        **{f"{name}_fitted": value for name, value in fitted.items()},
        "selection_rate": fitted["selection_rate"],
        "gap": max(effects.gap(rate, "after") for rate in rates),
        "gap_fitted": max(effects.gap(rate, "fitted") for rate in rates),
        "bound": max(effects.bound(rate) for rate in rates),
        "left_to_chance": float(effects.fit.blend.left_to_chance.max()),
        "supported": effects.fit.supported,
    }
