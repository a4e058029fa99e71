"""Tables out: new files, and the user's own file with columns added."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from evenhand.data.sources import open_source, read_table
from evenhand.data.storage import PathLike, check_destination, replacing


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: PathLike) -> None:
    """Write a table in the format that the name's suffix calls for, whole or not at all."""
    with replacing(path) as scratch:
        if Path(path).suffix == ".parquet":
            frame.lazy().sink_parquet(scratch)
        else:
            frame.lazy().sink_csv(scratch)


def extend_file(
    data: PathLike | Sequence[PathLike],
    out: PathLike,
    columns: Sequence[str],
    numbers: Sequence[str],
    compute: Callable[[pl.DataFrame], pl.DataFrame],
    sheet: str | None = None,
) -> int:
    """Copy a table to `out` with the columns that `compute` adds. Return the number of rows."""
    source = open_source(data, columns, numbers=numbers, sheet=sheet)
    check_destination(out, source.paths)
    table = read_table(data, sheet=sheet).hstack(compute(source.collect(source.frame)))
    write_table(table, out)
    return table.height
