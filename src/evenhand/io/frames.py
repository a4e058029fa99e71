"""Columns held in memory by pandas, NumPy, Arrow or plain Python, as Polars columns."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
from numpy.typing import NDArray

from evenhand.errors import InputError
from evenhand.io.headers import find_all_columns, find_columns, repeated_column

UUID = "arrow.uuid"
EXACT_FLOATS = {"Float32": 2**24, "Float64": 2**53}  # from here on, a float has lost digits

_CONVERSION_ERRORS = (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError)


def eager_columns(data: Any, columns: Sequence[str] | None) -> pl.DataFrame:
    """Convert the named columns, or all of them, of a dict or an eager frame."""
    table: Any
    if isinstance(data, pl.DataFrame):
        header, table = data.columns, data
    elif isinstance(data, Mapping) or is_pandas_dataframe(data):
        header, table = list(data), data
    else:
        table = nw.from_native(data, eager_only=True)
        header = table.columns
    wanted = list(map(str, header)) if columns is None else columns
    if is_pandas_dataframe(data):
        given = {
            name: _agreeing(data, name, at)
            for name, at in find_all_columns(wanted, header, "the data").items()
        }
    else:
        given = {
            name: table[header[at]] for name, at in find_columns(wanted, header, "the data").items()
        }
    if isinstance(data, Mapping):
        _check_indexes(given)
    converted = [to_series(name, values) for name, values in given.items()]
    if len({len(column) for column in converted}) > 1:
        lengths = ", ".join(f"{column.name!r} has {len(column):,}" for column in converted)
        raise InputError(f"The columns differ in length: {lengths}. Give one value a row in each.")
    return pl.DataFrame(converted)


def _agreeing(frame: Any, name: str, positions: Sequence[int]) -> Any:
    """A column of a pandas frame, which can be there twice if it is the same both times."""
    if len(positions) == 1 and frame.columns.is_unique:
        return frame[frame.columns[positions[0]]]  # twice as quick as `iloc`
    first, *twins = (frame.iloc[:, at] for at in positions)
    if not all(map(first.equals, twins)):
        raise repeated_column(name, positions, "the data", "")
    return first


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
        is_objects = values.dtype == pl.Object
        return _from_objects(name, values.to_list()) if is_objects else values.alias(name)
    if isinstance(values, list | tuple | range):
        return _from_objects(name, list(values))
    library = type(values).__module__.partition(".")[0]
    if getattr(values, "nlevels", 1) > 1:
        raise InputError(f"The column {name!r} is a MultiIndex. Give one level, or .to_frame().")
    if library == "pandas" and getattr(values, "ndim", 0) == 1:
        return _from_pandas(name, values)
    if library == "pyarrow":
        return with_uuids_as_text(pl.Series(values).alias(name), values.type)
    if library == "torch":  # NumPy has no bfloat16, and takes no tensor that has a gradient
        values = values.detach().cpu()
        values = (
            values.float() if values.is_floating_point() and values.element_size() < 4 else values
        )
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        kind = f"has the shape {array.shape}" if array.ndim else f"is one {type(values).__name__}"
        hint = (
            " For a classifier's scores, that is predict_proba(X)[:, 1]." if array.ndim == 2 else ""
        )
        raise InputError(
            f"The column {name!r} {kind}. Give a list or array of one value a row.{hint}"
        )
    column = _from_numpy(name, array)
    if np.ma.is_masked(values):
        return column.set(pl.Series(np.ma.getmaskarray(values).ravel()), None)
    return column


def as_text(column: pl.Series) -> pl.Series:
    """Cast a column of codes to text, with NaN as missing, and whole numbers written out."""
    if not column.dtype.is_float():
        return column.cast(pl.String)
    column = column.fill_nan(None)
    is_exact = (column.floor() == column) & (column.abs() < EXACT_FLOATS.get(str(column.dtype), 0))
    return (
        column.cast(pl.Int64, strict=False)
        .cast(pl.String)
        .zip_with(is_exact.fill_null(False), column.cast(pl.String))
    )


def with_uuids_as_text(column: pl.Series, arrow_type: Any) -> pl.Series:
    if getattr(arrow_type, "extension_name", None) != UUID:
        return column
    return column.to_frame().select(uuid_text(pl.nth(0), column.dtype)).to_series()


def uuid_text(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """UUIDs as every engine prints them, so that a person has one draw wherever they are."""
    stored = cells if dtype == pl.Binary else cells.ext.storage()
    return stored.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")


def _from_pandas(name: str, values: Any) -> pl.Series:
    pd = sys.modules["pandas"]
    if isinstance(values.dtype, np.dtype):
        return _from_numpy(name, np.asarray(values))
    array = getattr(values, "array", values)
    if isinstance(array, pd.Categorical):
        levels, codes = to_series(name, array.categories), pl.Series(array.codes)
        missing = codes < 0
        return levels.gather(codes.set(missing, None) if missing.any() else codes)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return to_series(name, array.__arrow_array__())
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        filled = array.to_numpy(array.dtype.numpy_dtype, na_value=0)
        return _from_numpy(name, filled).set(pl.Series(array.isna()), None)
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        import pyarrow as pa

        return pl.Series(pa.array(array)).alias(name)
    return _from_numpy(name, np.asarray(array))


def _from_numpy(name: str, array: NDArray[Any]) -> pl.Series:
    kind = array.dtype.kind
    if kind == "O" and len(array) and type(array[0]) is str:
        with suppress(*_CONVERSION_ERRORS):
            return pl.Series(name, array, pl.String)
    if kind == "S":
        array = np.char.decode(array, errors="replace")
    if kind in "SU":
        return pl.Series(name, array.tolist(), pl.String)
    if kind in "Mm":
        return pl.Series(name, array.astype(f"{kind}8[us]"))
    if kind not in "biuf":
        return _from_objects(name, array.tolist())
    if kind == "f" and array.itemsize not in (4, 8):
        array = array.astype(np.float64)
    return pl.Series(
        name, array.astype(array.dtype.newbyteorder("="), copy=False), nan_to_null=True
    )


def _from_objects(name: str, values: list[Any]) -> pl.Series:
    """One type stays itself, integers among floats become floats, and any other mix is text."""
    kinds = set(map(type, values)) - {type(None)}
    if not kinds <= {str, int, float, bool} or (float in kinds and not kinds <= {int, float}):
        values = [None if _is_missing(value) else _plain(value) for value in values]
        kinds = set(map(type, values)) - {type(None)}
    with suppress(*_CONVERSION_ERRORS):
        if float in kinds and kinds <= {int, float}:
            return _floats(name, values, has_integers=int in kinds)
        if len(kinds) <= 1:
            column = pl.Series(name, values)
            if column.dtype != pl.Object:
                return column
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _floats(name: str, values: list[Any], *, has_integers: bool) -> pl.Series:
    array = np.array(values, np.float64)
    if has_integers and (np.abs(array) >= EXACT_FLOATS["Float64"]).any():
        # A long id beside a NaN must keep its last digits.
        present = [None if _is_missing(value) else value for value in values]
        if all(type(value) is not float for value in present):
            return pl.Series(name, present)
    return pl.Series(name, array, nan_to_null=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return value.astype("M8[us]").item()
    return value.item() if isinstance(value, np.generic) else value


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")
