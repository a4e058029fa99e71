"""Checked rows with their features, as expressions that run wherever the rows are.

A tally counts a few columns. Jobs on many features start here, and make their own scans.
"""

import operator
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.balance import MISSING_VALUE, NO_OUTCOME, NO_WEIGHT, Balance, balance_of
from evenhand.counting.decoding import check_merged
from evenhand.counting.grid import Grid
from evenhand.counting.labels import MISSING, NO, YES, read_labels
from evenhand.counting.limits import check_distinct
from evenhand.counting.roles import Roles
from evenhand.counting.scan import open_columns, row_weight
from evenhand.counting.validation import DROP, number_checks
from evenhand.errors import InputError
from evenhand.groups.encoding import UNKNOWN, Encoded, encode_names, encode_values
from evenhand.groups.values import spelling, value_key
from evenhand.io.frames import as_text
from evenhand.io.headers import folded
from evenhand.io.missing import MACHINE_MARKS
from evenhand.io.numbers import holds_amounts
from evenhand.io.reading import Reading
from evenhand.io.sources import Source
from evenhand.io.validation import RowCheck, is_blank, number_is_finite, without_nan
from evenhand.messages import Message, listing, message
from evenhand.provenance import Origin
from evenhand.stats.arrays import Floats, totals

NAME_CODES = "Correct them; or, if they are codes, name the column in `categorical`."
MISSING_LEVEL = "(missing)"

_SELECTED = "evenhand_selected"  # the column that `by_decision` adds
_GLANCE = 5_000
_MOST_HELD_CELLS = 12_000_000  # so few are read into memory once, in place of several scans


@dataclass(frozen=True)
class Coded:
    """A column's levels, how many people are at each, and each row's place among them."""

    names: Sequence[str]
    people: Floats
    code: nw.Expr


@dataclass(frozen=True)
class Spread:
    """A column of numbers. `missing` counts rows."""

    mean: float
    missing: int


class Observations:
    """The rows that can be used, in `frame`. Features are `numbers` or else categories."""

    def __init__(
        self,
        data: Any,
        roles: Roles,
        reading: Reading,
        features: Sequence[str],
        categorical: Sequence[str],
    ) -> None:
        _check_names(roles, features, categorical)
        self.roles, self.features = roles, list(features)
        glanced = open_columns(data, roles, reading, features)
        kinds = _glance(glanced, [name for name in features if name not in categorical])
        self._opened = open_columns(data, roles, reading, features, kinds) if kinds else glanced
        self.source = self._opened.rescannable()
        self.frame: nw.LazyFrame[Any] = self.source.frame
        self._schema = self.frame.collect_schema()
        self.origin = Origin.of(self._opened.paths, self._opened.notes, reading)
        self.left_out: dict[str, float] = {}
        self.rows = 0
        self.numbers = self._validated(kinds)
        self.is_held = self.is_local and self.rows * len(self._schema) <= _MOST_HELD_CELLS
        if self.is_held:
            self.source = Source(self.source.collect(self.frame))
            self.frame = self.source.frame

    @property
    def is_local(self) -> bool:
        """Whether the rows pass through this process, and not through a database."""
        return bool(self.frame.implementation.is_polars())

    @property
    def people(self) -> nw.Expr:
        return nw.col(self.roles.count) if self.roles.count else nw.lit(1.0, nw.Float64)

    @property
    def weight(self) -> nw.Expr:
        """What a row adds to a mean: its count times its survey weight."""
        weight = row_weight(self.roles)
        return nw.lit(1.0, nw.Float64) if weight is None else weight

    def balance(self) -> Balance:
        return balance_of(self.rows, self.origin.notes, **self.left_out)

    def notes(self, noun: str) -> list[Message]:
        """How each feature was read."""
        kinds = {
            "numbers": list(self.numbers),
            "categories": [name for name in self.features if name not in self.numbers],
        }
        return [
            message("features", f"{noun} read as {kind}: {listing(names, 30)}.", columns=names)
            for kind, names in kinds.items()
            if names
        ]

    def leave_out(self, marked: nw.Expr, why: str) -> None:
        """Go on without these rows, and count them."""
        count = self._count(marked)
        if count:
            self.left_out[why] = self.left_out.get(why, 0) + count
            self.frame, self.rows = self.frame.filter(~marked), self.rows - count
        _check_some(self.rows)

    def among(self, marked: nw.Expr) -> Observations:
        """Some of these rows, for a side study."""
        some = copy(self)
        some.frame = self.frame.filter(marked)
        return some

    def by_decision(self) -> Observations:
        """Each row of a summary table as two: those who were selected, and the rest."""
        if not (self.roles.selected_count and (count := self.roles.count)):
            return self
        chosen, parted = nw.col(self.roles.selected_count), copy(self)
        parts = [
            self.frame.with_columns(people.alias(count), nw.lit(side, nw.Float64).alias(_SELECTED))
            for side, people in ((1.0, chosen), (0.0, nw.col(count) - chosen))
        ]
        parted.frame = nw.concat(parts).filter(nw.col(count) > 0)
        return parted

    def require(self, check: RowCheck) -> None:
        if count := self._count(check.fails):
            raise self._refusal(check, count)

    def people_by(self, value: nw.Expr, most: int) -> pl.DataFrame:
        """The `people` with each `value`, for up to this many values."""
        # Added, not selected, since both can be constants.
        cells = self.frame.with_columns(value=value, people=self.people)
        counted = self.source.collect(
            cells.group_by("value").agg(nw.col("people").sum()).head(most)
        )
        return counted.cast({"people": pl.Float64})

    def split(self, column: str, most: int) -> Coded:
        """A column of groups, read as an audit reads it. The unknown group's code is −1."""
        grouping = self.roles.grouping

        def encode(values: list[str | None], people: Floats) -> Encoded:
            found = encode_values(grouping, column, values, people)
            check_distinct(column, len(found.names), people.sum(), most)
            if column not in grouping.bins:
                check_merged(column, grouping.merge.get(column, {}), values)
            return found

        cells = grouping.expression(column) if column in grouping.bins else self._cells(column)
        return self._coded(column, cells, encode, most)

    def category(self, column: str, most: int) -> Coded:
        """A feature's values, among which missing is one."""

        def encode(values: list[str | None], people: Floats) -> Encoded:
            found = encode_names(list(map(level_name, values)), people)
            if len(found.names) > most:
                raise _too_many_values(column, most)
            return found

        return self._coded(column, self._cells(column), encode, most)

    def decided(self) -> nw.Expr:
        """1 for a positive decision, and 0 for any other. A summary table needs `by_decision`."""
        roles = self.roles
        if roles.selected_count:
            return nw.col(_SELECTED)
        if roles.decision:
            return self._answers(
                roles.decision, "selected", roles.drop_missing, MISSING_VALUE, DROP
            )
        (above,) = Grid(roles.threshold, roles.reverse).passed(nw.col(str(roles.score)))
        return (1 - above if roles.reverse else above).cast(nw.Float64)

    def outcomes(self) -> nw.Expr:
        """1 for a positive outcome, and 0 for any other."""
        remedy = "If the rest can stand for the rows with no outcome, pass `drop_unlabelled`."
        return self._answers(
            str(self.roles.label), "positive", self.roles.drop_unlabelled, NO_OUTCOME, remedy
        )

    def _answers(self, column: str, option: str, may_drop: bool, why: str, remedy: str) -> nw.Expr:
        """A column of yes and no as 1 and 0. `option` is the one that names its positive values."""

        def encode(values: list[str | None], _: Floats) -> Encoded:
            codes = np.array(
                read_labels(values, getattr(self.roles, option), column=column, option=option)
            )
            return Encoded(
                ["no", "yes"], np.select([codes == MISSING, codes == YES], [UNKNOWN, YES], NO)
            )

        code = self._coded(column, self._cells(column), encode, _GLANCE).code
        if may_drop:
            self.leave_out(code == UNKNOWN, why)
        else:
            self.require(RowCheck(column, code == UNKNOWN, "missing", remedy))
        return code.cast(nw.Float64)

    def _count(self, marked: nw.Expr) -> int:
        return int(self.source.collect(self.frame.filter(marked).select(nw.len())).item())

    def _cells(self, column: str) -> nw.Expr:
        dtype = self._schema[column]
        if dtype.is_float():
            return without_nan(column)
        return nw.col(column) if dtype.is_integer() else nw.col(column).cast(nw.String)

    def _coded(
        self,
        column: str,
        cells: nw.Expr,
        encode: Callable[[list[str | None], Floats], Encoded],
        most: int,
    ) -> Coded:
        # Spellings are not yet merged, so only what is far past the limit is refused here.
        counted = self.people_by(cells, 4 * most + 1)

        if len(counted) > 4 * most:
            raise _too_many_values(column, most)
        present = counted.drop_nulls("value").sort("value")
        blank = counted.filter(pl.col("value").is_null())["people"].to_list()
        people = np.array([*present["people"], *blank], dtype=np.float64)
        names, codes = encode([*as_text(present["value"]), *[None] * len(blank)], people)
        code = nw.lit(default := int(codes[-1]) if blank else UNKNOWN, nw.Int32)
        if len(present):
            code = cells.replace_strict(
                present["value"].to_list(),
                codes[: len(present)].tolist(),
                default=default,
                return_dtype=nw.Int32,
            )
        return Coded(names, totals(codes + 1, people, len(names) + 1)[1:], code)

    def _validated(self, numbers: Sequence[str]) -> dict[str, Spread]:
        """Refuse or leave out the rows that cannot be used. One scan also finds the means."""
        missing, invalid = number_checks(self.roles, self.source)
        invalid += [number_is_finite(name, NAME_CODES) for name in numbers]
        checks = invalid if self.roles.drop_missing else [*invalid, *missing]
        sums = {f"check{at}": check.fails.cast(nw.Int64).sum() for at, check in enumerate(checks)}
        for at, name in enumerate(numbers):
            sums |= {
                f"mean{at}": without_nan(name).mean(),
                f"present{at}": without_nan(name).count(),
            }
        found = self.source.collect(self.frame.select(rows=nw.len(), **sums)).row(0, named=True)
        for at, check in enumerate(checks):
            if found[f"check{at}"]:
                raise self._refusal(check, int(found[f"check{at}"]))
        self.rows = found["rows"]
        _check_some(self.rows)
        spreads = {
            name: Spread(found[f"mean{at}"] or 0.0, self.rows - found[f"present{at}"])
            for at, name in enumerate(numbers)
        }
        if self.roles.drop_missing and missing:
            self.leave_out(reduce(operator.or_, (check.fails for check in missing)), MISSING_VALUE)
        if self.roles.count or self.roles.weight:
            self.leave_out(self.weight <= 0, NO_WEIGHT)
        return spreads

    def _refusal(self, check: RowCheck, count: int) -> InputError:
        return check.error(count, self._opened.locate(check.column, check.fails))


def level_name(value: str | None) -> str:
    """The level of a category that a cell is at."""
    return MISSING_LEVEL if value_key(value) in ("", *MACHINE_MARKS) else spelling(value)


def _glance(source: Source, features: Sequence[str]) -> list[str]:
    """The features that hold numbers. Text is judged by its first values."""
    frame, schema = source.frame, source.frame.collect_schema()

    def is_number(name: str) -> bool:
        if schema[name] != nw.String:
            return bool(schema[name].is_numeric())
        first = frame.select(name).filter(~is_blank(name, nw.String())).head(_GLANCE)
        return holds_amounts(source.collect(first.unique()).to_series())

    return list(filter(is_number, features))


def _check_names(roles: Roles, features: Sequence[str], categorical: Sequence[str]) -> None:
    if stray := [name for name in categorical if name not in features]:
        raise InputError(
            f"`categorical` names {listing(stray)}, which is not among the columns to use. Add it "
            "there."
        )
    if not all(isinstance(name, str) for name in features) or len(set(map(folded, features))) < len(
        features
    ):
        raise InputError("Give the columns to use by name, each once.")
    own = [*roles.groups, roles.label, roles.decision, roles.prediction]
    if twice := [name for name in features if folded(name) in map(folded, filter(None, own))]:
        raise InputError(
            f"Column {listing(twice)} has another role too. Give each role its own column."
        )


def _check_some(rows: int) -> None:
    if not rows:
        raise InputError("There are no rows, so nothing to compare. Check the data and any filter.")


def _too_many_values(column: str, most: int) -> InputError:
    text = (
        f"Column {column!r} has over {most:,} different values, which is the limit. If it is an "
        "id, leave it out; if it holds dates, give a number such as years of service; otherwise "
        "combine its values."
    )
    return InputError(message("too_many_values", text, column=column, limit=most))
