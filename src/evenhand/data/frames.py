"""Columns held in memory by pandas, NumPy, Arrow or plain Python, as Polars columns."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from evenhand.data.headers import find_columns
from evenhand.errors import InputError


def eager_columns(data: Any, columns: Sequence[str] | None) -> pl.DataFrame:
    """Convert the named columns, or all of them, of a dict or an eager frame."""
    if isinstance(data, Mapping):
        header, take = list(data), lambda at: data[header[at]]
    elif isinstance(data, pl.DataFrame):
        header, take = data.columns, data.to_series
    elif is_pandas_dataframe(data):
        header, take = list(data.columns), lambda at: data[header[at]]
    else:
        frame = nw.from_native(data, eager_only=True)
        header, take = frame.columns, lambda at: frame[header[at]].to_polars()
    wanted = [str(name) for name in header] if columns is None else columns
    given = {name: take(at) for name, at in find_columns(wanted, header, "the data").items()}
    if isinstance(data, Mapping):
        _check_indexes(given)
    converted = [to_series(name, values) for name, values in given.items()]
    if len({len(column) for column in converted}) > 1:
        lengths = ", ".join(f"{column.name!r} has {len(column):,}" for column in converted)
        raise InputError(f"The columns differ in length: {lengths}. Give one value a row in each.")
    return pl.DataFrame(converted)


def _check_indexes(columns: Mapping[str, Any]) -> None:
    indexes = [(name, values.index) for name, values in columns.items() if is_pandas_series(values)]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"The Series {indexes[0][0]!r} and {name!r} have different indexes, so their rows "
                "cannot be paired safely. Align them, or pass .to_numpy() to pair by position."
            )


def to_series(name: str, values: Any) -> pl.Series:
    """Convert one column. Whatever pandas counts as missing becomes null."""
    if isinstance(values, nw.Series):
        values = values.to_native()
    if isinstance(values, pl.Series):
        return (
            _from_objects(name, values.to_list())
            if values.dtype == pl.Object
            else values.alias(name)
        )
    if type(values).__module__.startswith("pandas") and getattr(values, "ndim", 0) == 1:
        return _from_pandas(name, getattr(values, "array", values))
    if type(values).__module__.startswith("pyarrow"):
        return pl.Series(values).alias(name)
    if isinstance(values, list | tuple | range):
        return _from_objects(name, list(values))
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        kind = f"has the shape {array.shape}" if array.ndim else f"is one {type(values).__name__}"
        raise InputError(f"The column {name!r} {kind}. Give a list or array of one value a row.")
    column = _from_numpy(name, array)
    if np.ma.is_masked(values):
        return column.set(pl.Series(np.ma.getmaskarray(values).ravel()), None)
    return column


def _from_pandas(name: str, array: Any) -> pl.Series:
    pd = sys.modules["pandas"]
    if isinstance(array, pd.Categorical):
        levels = to_series(name, array.categories)
        if levels.dtype == pl.Object or isinstance(array.categories, pd.IntervalIndex):
            levels = pl.Series(name, [str(level) for level in array.categories])
        codes = pl.Series(array.codes)
        return levels.gather(codes.set(codes < 0, None) if array.isna().any() else codes)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return pl.Series(array.__arrow_array__()).alias(name)
    if (
        hasattr(array.dtype, "numpy_dtype")
        and hasattr(array.dtype, "na_value")
        and (array.dtype.na_value is pd.NA)
    ):
        values = array.to_numpy(array.dtype.numpy_dtype, na_value=0)
        return pl.Series(name, values).set(pl.Series(array.isna()), None)
    return _from_numpy(name, np.asarray(array))


def _from_numpy(name: str, array: np.ndarray[Any, Any]) -> pl.Series:
    if array.dtype.kind in "OUT":
        return _from_objects(name, array.tolist())
    if array.dtype.kind == "S":
        return pl.Series(name, np.char.decode(array).tolist(), pl.String)
    if array.dtype.kind == "M":
        array = array.astype("datetime64[us]")
    return pl.Series(name, array, nan_to_null=True)


def _from_objects(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({str}, {bool}):
        return pl.Series(name, values)
    values = [None if _is_missing(value) else _plain(value) for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(name, values, pl.Float64)
    if len(kinds) <= 1:
        column = pl.Series(name, values)
        if column.dtype != pl.Object:
            return column
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")
