"""Looking a rule up for rows in memory: a table at a time, or one person."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.data.answers import positive_keys
from evenhand.data.grouping import NOT_A_NUMBER, as_text, value_key
from evenhand.policies.rule import Rule
from evenhand.stats.arrays import Floats

_PLAIN = (str, int, float, bool, type(None), np.str_, np.int64, np.float64)


class UnusableRowError(Exception):
    """Some row cannot be looked up. `vetting` says which, and why."""


class Lookup:
    """A rule, indexed by the values that rows hold."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.curves = list(rule.curves.values())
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
            return self.curves[0](inputs)
        codes, values = self._combinations(table)
        positions = [self.position(each) for each in values]
        if None in positions:
            raise UnusableRowError
        # Small integers sort in linear time, which makes each group's rows one slice.
        rows = np.array(positions, np.min_scalar_type(len(self.curves))).take(codes)
        order = np.argsort(rows, kind="stable")
        ends = rows.take(order).searchsorted(np.arange(len(self.curves), dtype=rows.dtype), "right")
        parts = np.split(inputs.take(order), ends[:-1])
        probability = np.empty(len(inputs))
        probability[order] = np.concatenate(
            [curve(part) for curve, part in zip(self.curves, parts, strict=True)]
        )
        return probability

    def of_person(self, person: Mapping[str, Any]) -> Floats | None:
        """One person's probability, or None where their values need the care that a table gets."""
        rule, values = self.rule, {}
        for column in self.columns:
            value = values[column] = person.get(column, ...)
            if type(value) not in _PLAIN:
                return None
            if column in self.numbers and not (isinstance(value, Real) and math.isfinite(value)):
                return None
        given = values[rule.column]
        number = given if self.answers is None else self.answers.get(value_key(given))
        for column, edges in rule.grouping.bins.items():
            values[column] = bisect_right(edges, values[column])
        position = self.position([values[column] for column in rule.grouping.columns])
        if number is None or position is None:
            return None
        return self.curves[position](np.array([rule.direction * float(number)]))

    def _inputs(self, column: pl.Series) -> Floats:
        if self.answers is None:
            inputs = column.to_numpy()
        else:
            codes, values = _factorised(column)
            inputs = np.array([self.answers.get(value_key(each), np.nan) for each in values])[codes]
        if not np.isfinite(inputs).all():
            raise UnusableRowError
        return -inputs if self.rule.reverse else inputs

    def _combinations(self, table: pl.DataFrame) -> tuple[Any, list[tuple[str | None, ...]]]:
        """Number the combinations of group values that occur, and list them."""
        grouping = self.rule.grouping
        keys = nw.from_native(table).select(
            grouping.expression(column).alias(column) for column in grouping.columns
        )
        first, *others = keys.to_polars()
        codes, values = _factorised(first)
        combinations: list[tuple[str | None, ...]] = [(value,) for value in values]
        for column in others:
            more, values = _factorised(column)
            codes, pairs = _factorised(pl.Series(codes.astype(np.int64) * len(values) + more))
            places = (divmod(int(str(pair)), len(values)) for pair in pairs)
            combinations = [(*combinations[left], values[right]) for left, right in places]
        return codes, combinations


def _factorised(column: pl.Series) -> tuple[Any, list[str | None]]:
    """A column's distinct values as text, and each row's place among them."""
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise UnusableRowError
    if not column.dtype.is_integer():
        column = as_text(column)
    values = column.unique()
    codes = column.replace_strict(values, pl.int_range(len(values), dtype=pl.UInt32, eager=True))
    return codes.to_numpy().astype(np.uint32, copy=False), as_text(values).to_list()


def _answers(yes: Sequence[str], no: Sequence[str] | None) -> dict[str, float]:
    """Each value that a decision may take, as 1 or 0. Where 1 was seen, true and yes count too."""
    sides = [(values, answer) for values, answer in ((no, 0.0), (yes, 1.0)) if values]
    synonyms = {key: answer for values, answer in sides for key in positive_keys(values)}
    return synonyms | {value_key(value): answer for values, answer in sides for value in values}
