"""The one place where tables come in: files, frames in memory, and queries in other engines."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import narwhals as nw
import polars as pl

from evenhand.data.frames import eager_columns
from evenhand.data.headers import find_columns
from evenhand.data.numbers import parse_numbers
from evenhand.errors import InputError


@dataclass(frozen=True)
class Source:
    """The requested columns of a table, ready to be queried where the table is."""

    frame: nw.LazyFrame[Any]
    eager: pl.DataFrame | None = None
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    def collect(self, lazy: nw.LazyFrame[Any]) -> pl.DataFrame:
        """Run a query that was derived from `frame`."""
        return lazy.collect(backend="polars").to_polars()

    def locate(self, column: str, predicate: nw.Expr) -> str:
        """Say where `predicate` first holds, or nothing if the rows have no order."""
        if self.eager is None:
            return ""
        rows = nw.from_native(self.eager).select(predicate).to_polars().to_series().arg_true()
        return f"first at row {rows[0] + 1:,}" if len(rows) else ""


def _read(path: Path) -> pl.DataFrame:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    return (
        pl.read_parquet(path)
        if path.suffix == ".parquet"
        else pl.read_csv(path, infer_schema=False)
    )


def open_source(
    data: Any, columns: Sequence[str], *, numbers: Sequence[str] = (), sheet: str | None = None
) -> Source:
    """Open `columns` of a table, with those in `numbers` as Float64."""
    columns = list(dict.fromkeys([*columns, *numbers]))
    paths: tuple[Path, ...] = ()
    if isinstance(data, str | os.PathLike):
        paths = (Path(data),)
        data = _read(paths[0])
    if not isinstance(data, Mapping):
        frame = nw.from_native(data)
        data = frame.to_native()
        if isinstance(frame, nw.LazyFrame):
            header = frame.collect_schema().names()
            found = find_columns(columns, header, "the data")
            frame = frame.select(nw.col(header[at]).alias(name) for name, at in found.items())
            if numbers:
                frame = frame.with_columns(nw.col(*set(numbers)).cast(nw.Float64))
            return Source(frame)
    table = eager_columns(data, columns)
    table = pl.DataFrame([parse_numbers(c) if c.name in numbers else c for c in table])
    return Source(nw.from_native(table.lazy()), table, paths)


def read_table(
    data: Any, *, required: Sequence[str] = (), sheet: str | None = None
) -> pl.DataFrame:
    """Read every column of a table. Those in `required` take the spelling given there."""
    table = eager_columns(_read(Path(data)) if isinstance(data, str | os.PathLike) else data, None)
    found = find_columns(required, table.columns, "the data")
    return table.rename({table.columns[at]: name for name, at in found.items()})
