"""Rows that cannot be counted: noticed in the one scan, and explained by another."""

import operator
from functools import reduce

import narwhals as nw
import polars as pl

from evenhand.counting.labels import is_missing
from evenhand.counting.roles import Roles
from evenhand.groups.grouping import NOT_A_NUMBER_BIN
from evenhand.groups.values import distinct_values, value_key
from evenhand.io.sources import Source
from evenhand.io.validation import (
    RowCheck,
    changed_while_read,
    is_blank,
    number_is_finite,
    number_is_not_negative,
    number_is_present,
    validate,
    without_nan,
)

VALIDITY = "validity"  # the key that sets such rows apart
SOUND, _MISSING, _INVALID, WEIGHTLESS = 0, 1, 2, 3
DROP = "Fill them in, or leave those rows out with `drop_missing`."
_BLANK_MEANS_NO = "All the rest have one value, so a blank probably means the other. Fill that in."


def _summed_checks(roles: Roles, source: Source) -> tuple[list[RowCheck], list[RowCheck]]:
    """Checks for missing values, and for invalid ones, in the columns that cells do not show."""
    amounts = list(filter(None, (roles.count, roles.weight, roles.selected_count)))
    numbers = [*amounts, roles.label] if roles.prediction and roles.label else amounts
    missing = [number_is_present(column, DROP) for column in numbers]
    invalid = [*map(number_is_finite, numbers), *map(number_is_not_negative, amounts)]
    if roles.cluster:
        blank = is_blank(roles.cluster, source.frame.collect_schema()[roles.cluster])
        missing.append(RowCheck(roles.cluster, blank, "missing", DROP))
    if roles.selected_count and roles.count:
        excess = without_nan(roles.selected_count) > nw.col(roles.count)
        what = f"larger than {roles.count!r}"
        invalid.append(RowCheck(roles.selected_count, excess, what, "Are the columns swapped?"))
    return missing, invalid


def number_checks(roles: Roles, source: Source) -> tuple[list[RowCheck], list[RowCheck]]:
    """The checks for missing values, and for invalid ones, in every column of numbers or ids."""
    missing, invalid = _summed_checks(roles, source)
    if roles.ranked:
        missing.append(number_is_present(roles.ranked, DROP))
        invalid.append(number_is_finite(roles.ranked))
    return missing, [*invalid, *map(number_is_finite, roles.bins)]


def validity_key(roles: Roles, source: Source) -> dict[str, nw.Expr]:
    """The key to group by, if any of those columns has a role."""
    missing, invalid = _summed_checks(roles, source)
    key = nw.lit(SOUND)
    for column in filter(None, (roles.count, roles.weight)):
        key = nw.when(nw.col(column) == 0).then(nw.lit(WEIGHTLESS)).otherwise(key)
    for validity, checks in ((_MISSING, missing), (_INVALID, invalid)):
        if checks:
            fails = reduce(operator.or_, (check.fails for check in checks))
            key = nw.when(fails).then(nw.lit(validity)).otherwise(key)
    return {VALIDITY: key} if missing else {}


def droppable_cells(cells: pl.DataFrame, roles: Roles, source: Source) -> pl.Series | None:
    """Mark the cells that `drop_missing` lets go, or raise for the first row that is unusable."""
    missing, invalid = number_checks(roles, source)
    are_missing = [cells[VALIDITY] == _MISSING] if VALIDITY in cells.columns else []
    are_invalid = [cells[VALIDITY] == _INVALID] if VALIDITY in cells.columns else []
    if roles.ranked:
        are_missing.append(cells["low"].is_null())
        are_invalid.append(cells["low"].is_infinite() | cells["high"].is_infinite())
    for name, column in roles.splits.items():
        if column in roles.bins:
            are_invalid.append(cells[name] == str(NOT_A_NUMBER_BIN))
    if roles.decision:
        values = distinct_values(cells["decision"])
        if blanks := [each for each in values if is_missing(each, roles.selected)]:
            text = nw.col(roles.decision).cast(nw.String)
            fails = text.is_null() | text.is_in([*filter(None, blanks), "", "NaN", "nan"])
            filled = {value_key(each) for each in values.difference(blanks)}
            remedy = _BLANK_MEANS_NO if len(filled) == 1 else DROP
            missing.append(RowCheck(roles.decision, fails, "missing", remedy))
            are_missing.append(cells["decision"].is_in(blanks, nulls_equal=True))
    if any(marks.any() for marks in are_invalid):
        validate(source, invalid)
        raise changed_while_read()
    if not any(marks.any() for marks in are_missing):
        return None
    if not roles.drop_missing:
        validate(source, missing)
        raise changed_while_read()
    return reduce(operator.or_, are_missing)
