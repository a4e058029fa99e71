"""`repair` for a predicted number: from a table to a NumberPolicy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evenhand.applying.curves import Line
from evenhand.applying.group_rule import GroupRule
from evenhand.applying.scale import Scale
from evenhand.counting.attributes import Attribute, attribute_of
from evenhand.counting.cells import Cells
from evenhand.counting.confusion import Confusion
from evenhand.counting.decoding import read_cells, rows_used
from evenhand.counting.labels import NO
from evenhand.counting.notes import left_out_notes, reading_notes
from evenhand.counting.tally import counts_of
from evenhand.errors import InputError, RefusalError
from evenhand.messages import message, quantity
from evenhand.privacy import FEWEST_SHOWN
from evenhand.repairing.numbers.distributions import UNMOVED, Distribution, Distributions
from evenhand.repairing.numbers.policy import NumberPolicy
from evenhand.repairing.request import Request
from evenhand.results import Row, Tables, rows_of
from evenhand.stats.arrays import Floats, roughly, share, totals
from evenhand.stats.guarantee import least_growth, least_tolerance

_HALVINGS = 9
_TENTHS = np.arange(1, 10) / 10


def repair_numbers(
    data: Any,
    options: Mapping[str, Any],
    request: Request,
    min_group: float,
    asked: Mapping[str, Any],
) -> NumberPolicy:
    if (
        list(request.criteria) != ["independence"]
        or request.floors
        or request.min_ratio
        or request.costs
        or request.budget is not None
    ):
        raise InputError(
            "For a predicted number, give a `criterion` of independence, and no `costs`, "
            "`budget`, `floor` or `min_ratio`."
        )
    counted = counts_of(data, options)
    cells = read_cells(counted)
    roles = cells.roles
    # A line fitted to a few people would give their predictions away.
    attribute = attribute_of(cells, roles.groups, max(min_group, FEWEST_SHOWN))
    attribute.require_two()
    compared = np.flatnonzero(attribute.compared)
    sizes = Confusion.of(cells, attribute).least_sizes([NO])
    members = np.split(
        np.argsort(attribute.index, kind="stable"), np.bincount(attribute.index).cumsum()[:-1]
    )
    weights = totals(attribute.index, cells.weight, len(attribute.groups))[compared]
    spread = Distributions(
        [Distribution.of(cells, members[at], sizes[at]) for at in compared],
        weights / weights.sum(),
        request.level,
    )
    lines = _least_movement(spread, request, [attribute.names[at] for at in compared])
    curves = dict.fromkeys(attribute.groups, UNMOVED) | {
        attribute.groups[at]: each for at, each in zip(compared, lines, strict=True)
    }
    before, (fitted, bound) = spread.gaps([UNMOVED] * len(lines))[0], spread.gaps(lines)

    predicted = cells.moments["prediction"] / cells.weight
    moves = np.zeros(len(predicted))
    for own, line in zip(members, curves.values(), strict=True):
        moves[own] = line(predicted[own]) - predicted[own]
    tables = _tables(cells, attribute, predicted, moves)
    tables["overall"].insert(0, {"measure": "gap", "before": before, "fitted": fitted})
    tables["quantiles"] = [
        row
        for at, each, line in zip(compared, spread.groups, lines, strict=True)
        for row in _quantile_rows(attribute.names[at], each, line)
    ]
    tolerance, forced = request.criteria["independence"], []
    if tolerance and (bound if request.mode == "promise" else fitted) > tolerance + 1e-9:
        text = f"These data cannot support a gap of {tolerance:g}. This map was forced."
        forced.append(message("tolerance_missed", text))
    return NumberPolicy.of(
        tables,
        rule=GroupRule(
            roles.grouping,
            str(roles.prediction),
            curves,
            scale=Scale.of_scores(predicted, cells.weight),
        ),
        criteria=request.criteria,
        mode=request.mode,
        confidence=request.level,
        bound=round(bound, 8),
        rows=float(attribute.people.sum()),
        options=roles.to_dict(),
        balance=rows_used(counted, cells),
        notes=(
            *forced,
            *reading_notes(cells, counted.people + counted.dropped),
            *left_out_notes(attribute, "the repair"),
        ),
        origin=counted.origin.through("repair", {**roles.to_dict(), **asked}),
    )


def _least_movement(spread: Distributions, request: Request, names: Sequence[str]) -> list[Line]:
    """The widest band whose lines keep the tolerance, on these rows or with their margins."""
    tolerance, is_promise = request.criteria["independence"] or 0.0, request.mode == "promise"
    margins = spread.margins * is_promise

    def keeps(lines: Sequence[Line]) -> bool:
        return spread.gaps(lines)[is_promise] <= tolerance + 1e-12

    if keeps(unmoved := [UNMOVED] * len(names)):
        return unmoved
    best = spread.lines(0 * margins)
    if not keeps(best):
        if tolerance and not request.force:
            raise _out_of_reach(spread, best, tolerance, is_promise, names)
        return best
    narrow, wide = 0.0, tolerance + margins.max() / 2
    for _ in range(_HALVINGS):
        middle = (narrow + wide) / 2
        # A group whose margin is over half the band takes its room from the others.
        reaches = np.minimum(middle / 2 - margins, middle - margins - margins.max()).clip(0)
        if keeps(lines := spread.lines(reaches)):
            best, narrow = lines, middle
        else:
            wide = middle
    return best


def _out_of_reach(
    spread: Distributions,
    closest: Sequence[Line],
    tolerance: float,
    is_promise: bool,
    names: Sequence[str],
) -> RefusalError:
    gap, bound = spread.gaps(closest)
    supported = least_tolerance(lambda each: each >= (bound if is_promise else gap), tolerance)
    remedies = [f"ask for `tolerance={supported:g}`, which these data support"] if supported else []
    at = int(spread.margins.argmax())
    if gap >= tolerance:
        cause = f"Tied predictions move together, which leaves a gap of {gap:.3f} at the least."
    else:
        people = spread.groups[at].people
        cause = f"The limiting group is {names[at]!r}, with {quantity(people, 'row')}."
        if growth := least_growth(lambda times: spread.gaps(closest, times)[1] <= tolerance):
            remedies.append(
                f"gather about {roughly(growth * people):,} rows in that group, and the others in "
                "step"
            )
    remedies.append("leave out `tolerance`, for the best effort")
    text = (
        f"No map can {'promise' if is_promise else 'reach'} a gap of {tolerance:g} from these "
        f"data. {cause} You can {'; or '.join(remedies)}."
    )
    return RefusalError(
        message(
            "unsupported", text, group=names[at], tolerance=supported, rows=spread.groups[at].people
        )
    )


def _tables(cells: Cells, attribute: Attribute, predicted: Floats, moves: Floats) -> Tables:
    def means(sums: Floats) -> Floats:
        count = len(attribute.groups)
        return share(
            totals(attribute.index, sums, count), totals(attribute.index, cells.weight, count)
        )

    weight = cells.weight
    figures = {
        "mean_before": means(weight * predicted),
        "mean_fitted": means(weight * (predicted + moves)),
        "movement": means(weight * np.abs(moves)),
    }
    overall = [
        {"measure": "movement", "before": 0.0, "fitted": np.average(np.abs(moves), weights=weight)}
    ]
    if "square" in cells.moments:
        before = cells.moments["square"]
        after = before + 2 * moves * cells.moments["error"] + weight * moves**2
        figures |= {
            "rmse_before": np.sqrt(means(before)),
            "rmse_fitted": np.sqrt(means(after).clip(0)),
        }
        overall.append(
            {
                "measure": "mse",
                "before": before.sum() / weight.sum(),
                "fitted": after.sum() / weight.sum(),
            }
        )
    groups = rows_of(
        group=attribute.names,
        people=attribute.people,
        status=attribute.statuses,
        withheld=attribute.few,
        **figures,
    )
    return {"groups": groups, "overall": overall}


def _quantile_rows(name: str, distribution: Distribution, line: Line) -> list[Row]:
    before = distribution.quantiles(100)(_TENTHS)
    return rows_of(group=name, share=_TENTHS, before=before, fitted=line(before))
