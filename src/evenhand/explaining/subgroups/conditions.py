"""The conditions that rules are made of: a value of a category, or a range of a number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import narwhals as nw
import numpy as np

from evenhand.counting.grid import Grid
from evenhand.counting.observations import MISSING_LEVEL, Observations
from evenhand.io.validation import without_nan
from evenhand.stats.arrays import Floats

MOST_VALUES = 40  # of a category, the commonest
_MOST_DISTINCT = 20_000


@dataclass(frozen=True)
class Condition:
    """The column has this `value`; or else it is from `start` to under `end`."""

    column: str
    value: str | None = None
    start: float | None = None
    end: float | None = None
    words: str = ""


@dataclass(frozen=True)
class Feature:
    """`code` gives a row's level. `covers` marks the levels that meet each condition."""

    code: nw.Expr
    conditions: Sequence[Condition]
    covers: Floats
    values_left_out: int = 0

    @property
    def levels(self) -> int:
        return int(self.covers.shape[1])


def category_feature(observed: Observations, column: str, least: float) -> Feature:
    """Values that too few have share one last level, which no condition covers."""
    coded = observed.category(column, _MOST_DISTINCT)
    common = np.flatnonzero(coded.people >= least)
    kept = np.sort(common[np.argsort(-coded.people[common], kind="stable")[:MOST_VALUES]])
    places = np.full(len(coded.names), len(kept))
    places[kept] = np.arange(len(kept))
    names = [coded.names[at] for at in kept]
    conditions = [
        Condition(column, name, words=f"{column} is {'missing' if name == MISSING_LEVEL else name}")
        for name in names
    ]
    code = coded.code.replace_strict(
        list(range(len(places))), places.tolist(), default=0, return_dtype=nw.Int32
    )
    return Feature(code, conditions, np.eye(len(kept), places.max() + 1), len(common) - len(kept))


def number_feature(
    observed: Observations, column: str, edges: Sequence[float] | None, bins: int
) -> Feature:
    """Every run of neighbouring bins is a condition, and so is being missing."""
    number, exact = without_nan(column), dict[float | None, float]()
    if edges is None:
        edges, exact = _edges(observed, column, bins)
    ends = [None, *edges, None]
    runs = [run for run in combinations(range(len(ends)), 2) if run != (0, len(ends) - 1)]
    has_missing = bool(observed.numbers[column].missing)
    levels = np.arange(len(edges) + 1 + has_missing)
    covers = [(first <= levels) & (levels < last) for first, last in runs]
    conditions = []
    for first, last in runs:
        start, end = ends[first], ends[last]
        only = exact.get(start) if last == first + 1 else None
        conditions.append(
            Condition(column, None, start, end, f"{column} is {_range_words(start, end, only)}")
        )
    if has_missing:
        covers.append(levels == levels[-1])
        conditions.append(Condition(column, MISSING_LEVEL, words=f"{column} is missing"))
    passed = sum(((number >= edge).cast(nw.Int32) for edge in edges), nw.lit(0, nw.Int32))
    code = nw.when(number.is_null()).then(nw.lit(len(edges) + 1, nw.Int32)).otherwise(passed)
    return Feature(code, conditions, np.reshape(covers, (-1, len(levels))).astype(np.float64))


def _edges(
    observed: Observations, column: str, bins: int
) -> tuple[list[float], dict[float | None, float]]:
    """Round numbers near the quantiles; and, by its start, the value of each bin with only one."""
    number = without_nan(column)
    keys = Grid((), False).keys(number - observed.numbers[column].mean)
    rows = observed.frame.select(
        **keys, low=number, high=number, people=observed.people
    ).drop_nulls("low")
    query = rows.group_by(*keys).agg(
        nw.col("low").min(), nw.col("high").max(), nw.col("people").sum()
    )
    low, high, people = (
        observed.source.collect(query).select("low", "high", "people").sort("low").to_numpy().T
    )
    if not len(low):
        return [], {}
    firsts = np.arange(1, len(low))
    if len(low) > bins + 1:
        below = np.cumsum(people)[:-1] / people.sum()
        firsts = np.unique([np.abs(below - each / bins).argmin() + 1 for each in range(1, bins)])
    edges = []
    for first in firsts:
        # An edge may move past a fiftieth of the people, to be a number that is no one person's.
        near = (
            np.flatnonzero(np.abs(np.cumsum(people) - people[:first].sum()) <= people.sum() / 50)
            if len(low) > bins + 1
            else [first - 1]
        )
        edges.append(_roundest(high[near[0]], low[min(near[-1] + 1, len(low) - 1)], low[first]))
    edges = sorted(set(edges))
    starts = np.searchsorted(high, [-math.inf, *edges]).clip(max=len(low) - 1)
    lasts = np.searchsorted(low, [*edges, math.inf]) - 1
    return edges, {
        edge: low[at]
        for edge, at, last in zip([None, *edges], starts, lasts, strict=True)
        if low[at] == high[last]
    }


def _roundest(above: float, most: float, aim: float) -> float:
    """The number with the fewest digits that is over `above` and at most `most`."""
    for digits in range(-math.ceil(math.log10(max(abs(above), abs(most)))), 330):
        if above < (rounded := round(float(aim), digits)) <= most:
            return rounded + 0.0
    return float(aim)


def _range_words(start: float | None, end: float | None, only: float | None) -> str:
    if only is not None:
        return f"{only:.15g}"
    if start is None:
        return f"under {end:.15g}"
    return f"{start:.15g} or more" if end is None else f"{start:.15g} to under {end:.15g}"
