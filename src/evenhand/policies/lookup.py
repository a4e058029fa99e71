"""Looking a rule up for rows in memory: a table at a time, or one person."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.data.answers import positive_keys
from evenhand.data.grouping import NOT_A_NUMBER, as_text, value_key
from evenhand.policies.evaluating import evaluator
from evenhand.policies.rule import Rule
from evenhand.stats.arrays import Floats, Ints

_DENSE = 2**16  # whole numbers under this serve as their own codes
_PLAIN = (str, int, float, bool, type(None))


class UnusableRowError(Exception):
    """Some row cannot be looked up. `vetting` says which, and why."""


class Lookup:
    """A rule, indexed by the values that rows hold."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.curves = list(rule.curves.values())
        self._evaluate = evaluator(self.curves)
        self.positions = {group.keys: at for at, group in enumerate(rule.curves)}
        self.answers = _answers(rule.yes, rule.no) if rule.yes is not None else None
        self.columns = [*rule.grouping.columns, rule.column]
        self.numbers = [*rule.grouping.bins, *([rule.column] if self.answers is None else [])]

    def position(self, values: Sequence[object]) -> int | None:
        """Which curve one row's values of the group expressions have, if any."""
        grouping = self.rule.grouping
        for column, value in zip(grouping.columns, values, strict=True):
            if column in grouping.bins and value_key(value) == str(NOT_A_NUMBER):
                return None
        return self.positions.get(grouping.keys(values))

    def of_table(self, table: pl.DataFrame) -> Floats:
        """Each row's probability. The columns in `numbers` have to be Float64."""
        inputs = self._inputs(table[self.rule.column])
        if not self.rule.grouping.columns:
            return self._evaluate(np.zeros(len(inputs), np.uint8), inputs)
        positions = _by_value(self._group_values(table), self.position, len(self.curves))
        return self._evaluate(positions, inputs)

    def of_person(self, person: Mapping[str, Any]) -> Floats | None:
        """One person's probability, or None where their values need the care that a table gets."""
        rule, values = self.rule, {}
        for column in self.columns:
            value = values[column] = person.get(column, ...)
            if type(value) not in _PLAIN:
                return None
            if column in self.numbers and not (
                isinstance(value, int | float) and math.isfinite(value)
            ):
                return None
        given = values[rule.column]
        number = given if self.answers is None else self.answers.get(value_key(given))
        for column, edges in rule.grouping.bins.items():
            values[column] = bisect_right(edges, values[column])
        position = self.position([values[column] for column in rule.grouping.columns])
        if number is None or position is None:
            return None
        return self.curves[position](np.array([rule.direction * float(number)])).astype(float)

    def _inputs(self, column: pl.Series) -> Floats:
        if (answers := self.answers) is not None:
            found = _by_value([column], lambda values: answers.get(value_key(values[0])), 1)
            return cast("Floats", found.astype(np.float64))
        inputs = column.to_numpy()
        if not np.isfinite(inputs).all():
            raise UnusableRowError
        return -inputs if self.rule.reverse else inputs

    def _group_values(self, table: pl.DataFrame) -> list[pl.Series]:
        grouping = self.rule.grouping
        return [
            nw.from_native(table).select(grouping.expression(column)).to_polars().to_series()
            if column in grouping.bins
            else table[column]
            for column in grouping.columns
        ]


def _by_value(columns: Sequence[pl.Series], find: Callable[..., int | None], most: int) -> Any:
    """Each row's `find` of its values as text. It is called once for each combination of them."""
    codes, span = _codes(columns[0])
    for column in columns[1:]:
        more, width = _codes(column)
        codes, span = _codes(pl.Series(codes * width + more))
    example = np.full(span, -1)
    example[codes] = np.arange(len(codes))
    present = np.flatnonzero(example >= 0)
    texts = (as_text(column.gather(example[present])) for column in columns)
    found = [find(values) for values in zip(*texts, strict=True)]
    if None in found:
        raise UnusableRowError
    table = np.zeros(span, np.min_scalar_type(most))
    table[present] = found
    return table.take(codes)


def _codes(column: pl.Series) -> tuple[Ints, int]:
    """Small numbers that are equal where the values are, and a number above them all."""
    if column.dtype == pl.Binary:
        raise UnusableRowError
    if column.dtype == pl.String:
        column = column.cast(pl.Categorical(pl.Categories.random()))
    physical = column.to_physical()
    low, high = physical.min(), physical.max()
    if not (isinstance(low, int) and isinstance(high, int) and 0 <= low <= high < _DENSE):
        physical = physical.rank("dense")
        high = physical.max() or 0
    top = cast("int", high) + 1
    return physical.cast(pl.Int64).fill_null(top).to_numpy(), top + 1


def _answers(yes: Sequence[str], no: Sequence[str] | None) -> dict[str, int]:
    """Each value that a decision may take, as 1 or 0. Where 1 was seen, true and yes count too."""
    sides = [(values, answer) for values, answer in ((no, 0), (yes, 1)) if values]
    synonyms = {key: answer for values, answer in sides for key in positive_keys(values)}
    return synonyms | {value_key(value): answer for values, answer in sides for value in values}
