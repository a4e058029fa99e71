"""The containers that new rows come in: reading one person out, and adding columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from evenhand.errors import InputError
from evenhand.io.headers import folded
from evenhand.io.sources import read_table


def one_person(rows: Any, columns: Sequence[str]) -> dict[str, Any] | None:
    """The values in `columns`, if `rows` holds exactly one row and has them under these names."""
    if isinstance(rows, pl.DataFrame):
        return rows.row(0, named=True) if rows.height == 1 else None
    if is_pandas_dataframe(rows):
        if len(rows) != 1 or not rows.columns.is_unique:
            return None
        rows = {name: rows[name].array[0] for name in columns if name in rows}
    if not isinstance(rows, Mapping) or not all(name in rows for name in columns):
        return None
    values = [rows[name] for name in columns]
    if all(_is_column_of_one(each) for each in values):
        values = [each[0] for each in values]
    elif not all(map(_is_scalar, values)):
        return None
    plain = (
        each.item() if isinstance(each, np.number | np.bool_ | np.str_) else each for each in values
    )
    return dict(zip(columns, plain, strict=True))


def as_columns(rows: Any) -> Any:
    """Turn one person's values, in a dict or a row of pandas, into a table."""
    return {name: [value] for name, value in rows.items()} if _is_record(rows) else rows


def as_frame(rows: Any) -> nw.DataFrame[Any] | nw.LazyFrame[Any] | None:
    """`rows` as Narwhals has it, or None for a dict or pandas, which are extended directly."""
    # Narwhals refuses a pandas frame with a repeated name, even in columns that are not used.
    if isinstance(rows, Mapping) or is_pandas_dataframe(rows) or is_pandas_series(rows):
        return None
    frame = nw.from_native(rows, pass_through=True)
    return (
        frame
        if isinstance(frame, nw.DataFrame | nw.LazyFrame)
        else nw.from_native(read_table(rows))
    )


def with_columns(rows: Any, added: Mapping[str, Any]) -> Any:
    """A new container of the same kind, with more columns."""
    if _is_record(rows):
        added = {name: values.item() for name, values in added.items()}
    if isinstance(rows, Mapping) or is_pandas_series(rows):
        check_free(added, rows.keys())
        return {**rows, **added}
    if is_pandas_dataframe(rows):
        check_free(added, rows.columns)
        return rows.assign(**added)
    frame = nw.from_native(rows, eager_only=True)
    check_free(added, frame.columns)
    series = (nw.new_series(*each, backend=frame.implementation) for each in added.items())
    return frame.with_columns(series).to_native()


def check_free(names: Iterable[str], header: Iterable[object]) -> None:
    """Refuse to add a column whose name is taken. Engines ignore case, so this does too."""
    taken = {folded(name): name for name in header}
    for name in names:
        if folded(name) in taken:
            raise InputError(
                f"The rows already have a column {taken[folded(name)]!r}, and it is never written "
                "over. Give the added columns a `prefix`, such as fair_."
            )


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def _is_column_of_one(values: Any) -> bool:
    if type(values) is np.ndarray:
        return values.ndim == values.size == 1
    return type(values) is list and len(values) == 1


def _is_record(rows: Any) -> bool:
    """Whether `rows` is one person's values by name. A single value beside columns is not."""
    if not (isinstance(rows, Mapping) or is_pandas_series(rows)) or not len(rows):
        return False
    return all(_is_scalar(value) or isinstance(value, Mapping) for _, value in rows.items())
