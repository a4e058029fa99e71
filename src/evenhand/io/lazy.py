"""Columns of a lazy Polars, DuckDB or Spark frame, chosen and typed without running it."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import polars as pl

from evenhand.errors import InputError
from evenhand.io.headers import find_columns
from evenhand.io.numbers import decimal_marks, number_expression, parse_numbers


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
    """Read `numbers` as Float64."""
    schema = rows.collect_schema()
    refuse_nested(schema)
    return rows.with_columns(
        as_numbers(rows, at) for at, name in enumerate(schema) if name in numbers
    )


def as_numbers(rows: pl.LazyFrame, at: int) -> pl.Expr:
    """One column as Float64. Text is parsed batch by batch, by the whole column's decimal mark."""
    name, dtype = list(rows.collect_schema().items())[at]
    refuse_nested({name: dtype})
    if dtype.is_numeric():
        return pl.nth(at).cast(pl.Float64)
    parse = partial(_named_numbers, name, _marks_in(rows, at))
    return pl.nth(at).map_batches(parse, pl.Float64, is_elementwise=True)


def _marks_in(rows: pl.LazyFrame, at: int) -> frozenset[str]:
    """The decimal marks of a column of text. Only one that has a comma needs a closer look."""
    text = pl.nth(at).cast(pl.String).alias("text")
    commas = rows.select(text).filter(pl.col("text").str.contains(",", literal=True))
    if commas.head(1).collect(engine="streaming").is_empty():
        return frozenset()
    batches = rows.select(text).collect_batches()
    return frozenset().union(*(decimal_marks(batch["text"]) for batch in batches))


def _named_numbers(name: str, marks: frozenset[str], cells: pl.Series) -> pl.Series:
    return parse_numbers(cells.alias(name), marks, settled=True)


def refuse_nested(schema: Mapping[str, Any]) -> None:
    for name, dtype in schema.items():
        if dtype.is_nested():
            raise InputError(
                f"The column {name!r} holds several values in each row ({dtype}). Give one value "
                "a row; for a classifier's scores, that is predict_proba(X)[:, 1]."
            )


def with_uniform(frame: nw.LazyFrame[Any], name: str, seed: int) -> nw.LazyFrame[Any]:
    """Add a seeded random number from 0 to 1 to each row."""
    rows = frame.to_native()
    if frame.implementation.is_polars():
        rows = rows.with_row_index(name).with_columns(pl.col(name).hash(seed) / 2.0**64)
    elif frame.implementation.is_duckdb():
        rows = rows.project(f"*, hash(row_number() OVER (), {seed:d}) / POWER(2, 64) AS {name}")
    else:
        rows = rows.selectExpr("*", f"rand({seed:d}) AS {name}")
    drawn: nw.LazyFrame[Any] = nw.from_native(rows)
    return drawn
