"""Columns that give each row's probability of each group, or of each class."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw

from evenhand.balance import MISSING_VALUE
from evenhand.counting.arrays import prepare_input
from evenhand.counting.observations import Observations
from evenhand.counting.roles import Roles
from evenhand.counting.tally import is_counted
from evenhand.counting.validation import DROP
from evenhand.errors import InputError
from evenhand.groups.values import value_key
from evenhand.io.reading import Reading
from evenhand.io.validation import RowCheck, number_is_present
from evenhand.messages import as_builtin, listing
from evenhand.options import several

MOST_CHANCES = 20
_ROUNDING = 0.02  # by which a row's probabilities may miss 1


def named_chances(option: str, given: Any, what: str) -> dict[Any, Any]:
    """Each name's column. A list of columns, or a frame, goes by its own names."""
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        given = {each: each for each in given}
    elif isinstance(frame := nw.from_native(given, pass_through=True), nw.DataFrame):
        given = {each.name: each.to_native() for each in frame.iter_columns()}
    names = list(map(as_builtin, given)) if isinstance(given, Mapping) else []
    if not (
        2 <= len(names) <= MOST_CHANCES and len(set(map(value_key, names)) - {""}) == len(names)
    ):
        raise InputError(
            f"`{option}` takes a column of probabilities for each of 2 to {MOST_CHANCES} "
            f"different {what}, which between them hold everyone."
        )
    return dict(zip(names, given.values(), strict=True))


def observe_chances(
    data: Any, options: Mapping[str, Any], named: Mapping[Any, Any], **needs: bool
) -> tuple[Observations, list[str]]:
    """Open rows whose probabilities are present and add to 1. Return their columns too."""
    data, given = prepare_input(data, {**options, "control": list(named.values())})
    if is_counted(data):
        raise InputError("A tally holds no columns of probabilities. Give the rows.")
    columns = several(given.pop("control"))
    reading = Reading.taken_from(given)
    observed = Observations(data, Roles.of(given, **needs), reading, columns, ())
    _check(observed, columns)
    return observed, columns


def _check(observed: Observations, columns: Sequence[str]) -> None:
    if texts := [each for each in columns if each not in observed.numbers]:
        raise InputError(
            f"Column {listing(texts)} does not hold numbers. Give probabilities from 0 to 1."
        )
    for column in columns:
        if observed.numbers[column].missing:
            check = number_is_present(column, DROP)
            if observed.roles.drop_missing:
                observed.leave_out(check.fails, MISSING_VALUE)
            observed.require(check)
    is_wrong = ((nw.sum_horizontal(*columns) - 1).abs() > _ROUNDING) | (
        nw.min_horizontal(*columns) < 0
    )
    remedy = "Give a column for every one, such as one for all the others, each from 0 to 1."
    what = "in a row whose probabilities are negative, or do not add to 1"
    observed.require(RowCheck(columns[0], is_wrong, what, remedy))
