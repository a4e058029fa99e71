"""Rows that cannot be counted: noticed in the one scan, and explained by another."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import narwhals as nw
import polars as pl

from evenhand.data.answers import is_missing
from evenhand.data.grouping import NOT_A_NUMBER, distinct_values
from evenhand.data.roles import Roles
from evenhand.data.sources import Source
from evenhand.errors import InputError

_SOUND, _MISSING, _INVALID = 0, 1, 2
_DROP = "Fill them in, or leave those rows out with `drop_missing`."


@dataclass(frozen=True)
class _Flaw:
    column: str
    where: nw.Expr
    what: str
    remedy: str = _DROP
    kind: int = _MISSING


def _number_flaws(column: str, least: float = -math.inf) -> Iterator[_Flaw]:
    # NaN compares as the largest number in Polars, DuckDB and Spark, so it is made null first.
    number = nw.col(column).fill_nan(None)
    yield _Flaw(column, number.is_null(), "missing")
    yield _Flaw(column, number.abs() == math.inf, "not a finite number", "Correct them.", _INVALID)
    if least > -math.inf:
        yield _Flaw(column, number < least, "negative", "Correct them.", _INVALID)


def _side_flaws(roles: Roles) -> Iterator[_Flaw]:
    """Flaws in the columns that are summed, which the cells would not otherwise show."""
    for column in filter(None, (roles.count, roles.weight, roles.selected_count)):
        yield from _number_flaws(column, least=0)
    if roles.prediction and roles.label:
        yield from _number_flaws(roles.label)
    if roles.cluster:
        yield _Flaw(roles.cluster, nw.col(roles.cluster).is_null(), "missing")
    if roles.selected_count and roles.count:
        excess = nw.col(roles.selected_count).fill_nan(None) > nw.col(roles.count)
        what = f"larger than {roles.count!r}"
        yield _Flaw(roles.selected_count, excess, what, "Are the columns swapped?", _INVALID)


def flaw_key(roles: Roles) -> dict[str, nw.Expr]:
    """A key that sets flawed rows apart from sound ones."""
    flaws = list(_side_flaws(roles))
    key = nw.lit(_SOUND)
    for kind in (_MISSING, _INVALID):
        if tests := [flaw.where for flaw in flaws if flaw.kind == kind]:
            key = nw.when(reduce(operator.or_, tests)).then(nw.lit(kind)).otherwise(key)
    return {"flaw": key} if flaws else {}


def find_flaws(cells: pl.DataFrame, roles: Roles, source: Source) -> pl.Series | None:
    """Raise for the first flaw, or mark the cells that `drop_missing` lets go."""
    flaws = list(_side_flaws(roles))
    missing, invalid = [], []
    if flaws:
        missing.append(cells["flaw"] == _MISSING)
        invalid.append(cells["flaw"] == _INVALID)
    if roles.ranked:
        flaws += _number_flaws(roles.ranked)
        missing.append(cells["low"].is_null())
        invalid.append(cells["low"].is_infinite() | cells["high"].is_infinite())
    for name, column in roles.splits.items():
        if column in roles.bins:
            flaws += (flaw for flaw in _number_flaws(column) if flaw.kind == _INVALID)
            invalid.append(cells[name] == str(NOT_A_NUMBER))
    if roles.decision:
        blanks = [
            each for each in distinct_values(cells["decision"]) if is_missing(each, roles.selected)
        ]
        if blanks:
            text = nw.col(roles.decision).cast(nw.String)
            where = text.is_null() | text.is_in([*filter(None, blanks), "", "NaN", "nan"])
            flaws.append(_Flaw(roles.decision, where, "missing"))
            missing.append(cells["decision"].is_in(blanks, nulls_equal=True))

    if any(marks.any() for marks in invalid):
        _explain(source, [flaw for flaw in flaws if flaw.kind == _INVALID])
    if not any(marks.any() for marks in missing):
        return None
    if not roles.drop_missing:
        _explain(source, [flaw for flaw in flaws if flaw.kind == _MISSING])
    return reduce(operator.or_, missing)


def _explain(source: Source, flaws: list[_Flaw]) -> None:
    sums = {f"flaw{at}": flaw.where.cast(nw.Int64).sum() for at, flaw in enumerate(flaws)}
    for flaw, count in zip(flaws, source.collect(source.frame.select(**sums)).row(0), strict=True):
        if count:
            place = source.locate(flaw.column, flaw.where)
            raise InputError(
                f"Column {flaw.column!r} has {int(count):,} "
                f"{'value that is' if count == 1 else 'values that are'} {flaw.what}"
                f"{', ' if place else ''}{place}. {flaw.remedy}"
            )
    raise InputError("The data changed while it was being read. Read it again once it is settled.")
