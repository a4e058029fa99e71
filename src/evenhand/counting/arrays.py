"""Arrays given in place of column names, made into columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from evenhand.errors import InputError
from evenhand.io.headers import folded
from evenhand.io.pipes import with_pipes_spooled

_TAKE_SEVERAL = ("groups", "control", "decision", "score", "prediction")
_TAKE_ONE = ("label", "count", "selected_count", "weight", "cluster", "by", "period")


def prepare_input(data: Any, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Data that can be scanned as often as it takes, and options that name its columns."""
    return _with_arrays(with_pipes_spooled(data), options)


def _with_arrays(data: Any, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Add to the data any arrays that the options hold, and put their names in their place."""
    roles = (role for role in (*_TAKE_SEVERAL, *_TAKE_ONE) if options.get(role) is not None)
    given = {role: list(_columns(role, options[role], data is not None)) for role in roles}
    if all(values is None for columns in given.values() for _, values in columns):
        if data is None:
            raise InputError("Give a table as the first argument, or arrays in place of names.")
        return data, dict(options)
    table, named = _as_dict(data), dict(options)
    own = {folded(str(name)) for name in table}
    taken = set(own)
    for role, columns in given.items():
        names = []
        for name, values in columns:
            if values is not None:
                # pandas calls `frame.score > 4` "score" too, which would misname the answers.
                is_derived = role in ("label", "decision") and folded(name) in own
                name = _free_name(role if is_derived and len(columns) == 1 else name, taken)
                table[name] = values
            names.append(name)
        named[role] = names if len(names) > 1 else names[0]
    return table, named


def _columns(role: str, value: Any, has_table: bool) -> Iterator[tuple[str, Any]]:
    """Each column's name, with its values unless it is the table's own."""
    usual = "group" if role == "groups" else role
    if isinstance(value, str):
        yield value, None
    elif _is_table(value):
        yield from ((str(name), values) for name, values in _as_dict(value).items())
    elif (
        role == "score"
        and isinstance(value, list)
        and len(value) > 2
        and np.shape(value[0]) == (2,)
    ):
        yield usual, value  # the chances of both classes, which the reader refuses by name
    elif isinstance(value, list | tuple) and _lists_columns(value, has_table):
        for each in value:
            yield from _columns(role, each, has_table)
    elif role in ("groups", "control") and getattr(value, "ndim", 1) == 2:
        yield from ((usual, column) for column in np.asarray(value).T)
    elif role in ("groups", "control") and getattr(value, "nlevels", 1) > 1:
        yield from _columns(role, value.to_frame(index=False), has_table)
    else:
        name = getattr(value, "name", None)
        yield name if isinstance(name, str) and name else usual, value


def _lists_columns(items: Any, has_table: bool) -> bool:
    """Whether a list is of columns, and not of one column's values."""
    if any(np.ndim(item) for item in items[:2] if not isinstance(item, str)):
        return True
    # Values repeat, and names do not.
    are_names = all(isinstance(item, str) for item in items)
    return has_table and are_names and (len(items) <= 2 or len(set(items)) == len(items))


def _is_table(value: Any) -> bool:
    frame = nw.from_native(value, pass_through=True)
    return isinstance(value, Mapping) or isinstance(frame, nw.DataFrame)


def _as_dict(data: Any) -> dict[Any, Any]:
    if data is None:
        return {}
    if isinstance(data, Mapping) or is_pandas_dataframe(data):
        return dict(data.items())
    if not _is_table(data):
        raise InputError(
            "Arrays pair with rows by position, so they need a table that is in memory. Read it "
            "first, or give the names of its columns."
        )
    return {
        column.name: column.to_native()
        for column in nw.from_native(data, eager_only=True).iter_columns()
    }


def _free_name(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while folded(name) in taken:
        number += 1
        name = f"{wanted} {number}"
    taken.add(folded(name))
    return name
