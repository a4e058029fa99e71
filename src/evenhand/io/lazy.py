"""Columns of a lazy Polars, DuckDB or Spark frame, chosen and typed without running it."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import polars as pl

from evenhand.errors import InputError
from evenhand.io.headers import find_columns
from evenhand.io.numbers import number_expression, parse_numbers


def lazy_columns(
    frame: nw.LazyFrame[Any], columns: Sequence[str], numbers: Sequence[str]
) -> nw.LazyFrame[Any]:
    """Select `columns` under the given spellings, with those in `numbers` as Float64."""
    schema = frame.collect_schema()
    header = schema.names()
    found = find_columns(columns, header, "the data")
    if frame.implementation.is_polars():
        chosen = frame.to_native().select(pl.nth(at).alias(name) for name, at in found.items())
        return nw.from_native(with_numbers(chosen, numbers))
    refuse_nested({name: schema[header[at]] for name, at in found.items()})
    chosen = {}
    for name, at in found.items():
        cells, dtype = nw.col(header[at]), schema[header[at]]
        if frame.implementation.is_spark_like() and set(".`") & set(header[at]):
            raise InputError(
                f"Spark reads the name {header[at]!r} as a path into a column. Rename the column "
                "with withColumnRenamed, to a name without dots or backticks."
            )
        if dtype.is_float():
            # Not fill_nan: DuckDB answers isnan from Parquet statistics, which leave NaN out.
            cells = nw.when(cells.is_finite() | (cells.abs() == float("inf"))).then(cells)
        chosen[name] = number_expression(cells, dtype) if name in numbers else cells
    return frame.select(**chosen)


def with_numbers(rows: pl.LazyFrame, numbers: Collection[str]) -> pl.LazyFrame:
    """Read `numbers` as Float64. Text is parsed batch by batch, as the query runs."""
    schema = rows.collect_schema()
    refuse_nested(schema)
    return rows.with_columns(
        pl.nth(at).cast(pl.Float64)
        if dtype.is_numeric()
        else pl.nth(at).map_batches(partial(_named_numbers, name), pl.Float64, is_elementwise=True)
        for at, (name, dtype) in enumerate(schema.items())
        if name in numbers
    )


def _named_numbers(name: str, cells: pl.Series) -> pl.Series:
    return parse_numbers(cells.alias(name))


def refuse_nested(schema: Mapping[str, Any]) -> None:
    for name, dtype in schema.items():
        if dtype.is_nested():
            raise InputError(
                f"The column {name!r} holds several values in each row ({dtype}). Give one value "
                "a row; for a classifier's scores, that is predict_proba(X)[:, 1]."
            )
