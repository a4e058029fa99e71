"""The one place where tables come in: files, frames in memory, and queries in other engines."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl
from narwhals.dependencies import is_pandas_dataframe

from evenhand.errors import EvenhandError, InputError
from evenhand.io.destinations import replacing
from evenhand.io.files import Files
from evenhand.io.formats.parquet import ParquetReader
from evenhand.io.formats.reader import Wanted
from evenhand.io.frames import as_text, eager_columns
from evenhand.io.headers import find_columns
from evenhand.io.lazy import lazy_columns, refuse_nested, with_numbers
from evenhand.io.numbers import parse_numbers
from evenhand.io.paths import is_path
from evenhand.io.pipes import private_folder
from evenhand.io.reading import AS_FOUND, Reading

ENGINE_PACKAGES = ("polars", "duckdb", "_duckdb", "pyspark")
UDF_CONTEXT = "\n\nThis error occurred in"  # Polars adds this to an error raised in Python


class Source:
    """The requested columns of a table, ready to be queried where the table is.

    `frame` is the query. `eager` holds the same columns if they are in memory. `notes` says what
    was left out of a file, and is complete once a query has been collected.
    """

    eager: pl.DataFrame | None = None
    paths: tuple[Path, ...] = ()

    def __init__(self, rows: pl.DataFrame | nw.LazyFrame[Any]) -> None:
        self._rows = rows
        if isinstance(rows, pl.DataFrame):
            self.eager = rows

    @cached_property
    def frame(self) -> nw.LazyFrame[Any]:
        rows = self._rows
        return nw.from_native(rows.lazy()) if isinstance(rows, pl.DataFrame) else rows

    @property
    def notes(self) -> tuple[str, ...]:
        return ()

    @property
    def _is_tiny(self) -> bool:
        """Whether the streaming engine would take longer to start than it saves."""
        return self.eager is not None and len(self.eager) <= 50_000

    def collect(self, lazy: nw.LazyFrame[Any]) -> pl.DataFrame:
        """Run a query that was derived from `frame`."""
        try:
            if lazy.implementation.is_polars():
                query: pl.LazyFrame = lazy.to_native()
                return query.collect(engine="in-memory" if self._is_tiny else "streaming")
            return lazy.collect(backend="polars").to_polars()
        except EvenhandError as error:
            raise type(error)(str(error).partition(UDF_CONTEXT)[0]) from None
        except (Exception, pl.exceptions.PanicException) as error:
            if not isinstance(error, OSError) and not _is_from_engine(error):
                raise
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"Cannot read the data: {cause}. Mend it at its source.") from error

    def locate(self, column: str, predicate: nw.Expr) -> str:
        """Say where `predicate` first holds, or nothing if the rows have no order."""
        row = None if self.eager is None else _first(self.eager, predicate)
        return "" if row is None else f"first at row {row + 1:,}"

    def rescannable(self) -> Source:
        """The same rows, for a job that scans them many times."""
        return self


class FileSource(Source):
    """Small files are read at once. Large ones are streamed, each time a query is collected."""

    def __init__(self, files: Files) -> None:
        self.files, self.paths = files, files.paths
        self._advance: Callable[[int], None] = lambda rows: None
        self._columnar = [table for table in files.tables if isinstance(table, ParquetReader)]
        if files.is_small:
            columns = [piece.columns for piece in files.pieces()]
            for table in self._columnar:
                refuse_nested(table.requested().collect_schema())
            if any(each.schema != columns[0].schema for each in columns):
                columns = [_with_text(each, files.wanted.numbers) for each in columns]
            super().__init__(pl.concat(columns, how="vertical_relaxed"))
        elif len(self._columnar) == len(files.tables) and _are_alike(self._columnar):
            stored = pl.concat(each.requested() for each in self._columnar)
            scan = with_numbers(stored, files.wanted.numbers)
            # A query still reads only its own columns and rows. Filters wait, so all are counted.
            counted = scan.map_batches(
                self._count,
                streamable=True,
                projection_pushdown=True,
                slice_pushdown=True,
                validate_output_schema=False,
            )
            super().__init__(nw.from_native(counted))
        else:
            self._columnar = []
            wanted = files.wanted
            types = {
                name: pl.Float64 if name in wanted.numbers else pl.String for name in wanted.columns
            }
            schema = pl.Schema(types)
            batches = lazy_from(
                lambda: (
                    _with_text(piece.columns, wanted.numbers).cast(schema)
                    for piece in files.pieces()
                ),
                schema,
            )
            super().__init__(nw.from_native(batches))

    @property
    def notes(self) -> tuple[str, ...]:
        return self.files.notes

    def collect(self, lazy: nw.LazyFrame[Any]) -> pl.DataFrame:
        if self.eager is not None or not self._columnar:
            return super().collect(lazy)
        total, read = sum(table.height for table in self._columnar), 0

        def advance(rows: int) -> None:
            nonlocal read
            read += rows
            show(read / total)

        try:
            with self.files.progress() as show:
                self._advance = advance
                return super().collect(lazy)
        except InputError:
            # Polars names neither the file nor the row. A pass of our own does, if it fails too.
            for _ in self.files.pieces():
                pass
            raise

    def _count(self, rows: pl.DataFrame) -> pl.DataFrame:
        self._advance(rows.height)
        return rows

    def rescannable(self) -> Source:
        """Large text files are parsed once, into a private temporary file of these columns."""
        if self.eager is not None or self._columnar:
            return self
        copy = Path(private_folder(self), "columns.parquet")
        with replacing(copy) as scratch:
            self.frame.to_native().sink_parquet(scratch, compression="lz4")
        return Source(nw.from_native(pl.scan_parquet(copy)))

    def locate(self, column: str, predicate: nw.Expr) -> str:
        for table, batch, columns in self.files.pieces():
            row = _first(columns, predicate)
            if row is not None:
                cell = batch.cells[column][row]
                shown = "" if cell is None else f" ({str(cell)[:60]!r})"
                return f"first at {self.files.place(table, batch.lines[row])}{shown}"
        return ""


def open_source(
    data: Any,
    columns: Sequence[str],
    *,
    numbers: Sequence[str] = (),
    counts: Sequence[str] = (),
    labels: Sequence[str] = (),
    reading: Reading = AS_FOUND,
) -> Source:
    """Open `columns` of a table, with those in `numbers` as Float64.

    `data` is a file, a folder, a pattern or a list of these; a dict of columns; or a frame that
    Narwhals supports. In `numbers`, a missing cell is null or NaN and any other text is +inf.
    `counts` names those of `numbers` that count people, where `1,250` in a CSV file is 1250.
    `labels` names those of outcomes or decisions, where a sum is no valid value.
    """
    columns = list(dict.fromkeys([*columns, *numbers]))
    if is_path(data):
        return FileSource(Files(data, Wanted(columns, numbers, counts, labels), reading))
    data = _unwrapped(data, reading)
    if isinstance(data, nw.LazyFrame):
        return Source(lazy_columns(data, columns, numbers))
    rows = eager_columns(data, columns)
    for at, (name, dtype) in enumerate(zip(columns, rows.dtypes, strict=True)):
        refuse_nested({name: dtype})
        if name in numbers and dtype != pl.Float64:
            rows.replace_column(at, parse_numbers(rows[name], place=lambda row: f"row {row + 1:,}"))
    return Source(rows)


class WholeTable(NamedTuple):
    """Every column of a table, the files that it came from, and what was left out of them."""

    rows: pl.DataFrame
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()


def open_table(
    data: Any,
    *,
    required: Sequence[str] = (),
    labels: Sequence[str] = (),
    reading: Reading = AS_FOUND,
) -> WholeTable:
    """Read every column of a table. Those in `required` take the spelling given there."""
    if is_path(data):
        files = Files(data, Wanted(list(dict.fromkeys(required)), labels=labels), reading)
        table = WholeTable(files.whole_table(), files.paths, files.notes)
    elif isinstance(data := _unwrapped(data, reading), nw.LazyFrame):
        table = WholeTable(Source(data).collect(data))
    else:
        table = WholeTable(eager_columns(data, None))
    header = table.rows.columns
    spellings = {
        header[at]: name for name, at in find_columns(required, header, "the data").items()
    }
    return table._replace(rows=table.rows.rename(spellings))


def read_table(
    data: Any, *, required: Sequence[str] = (), reading: Reading = AS_FOUND
) -> pl.DataFrame:
    """The rows of `open_table`."""
    return open_table(data, required=required, reading=reading).rows


def lazy_from(batches: Callable[[], Iterator[pl.DataFrame]], schema: pl.Schema) -> pl.LazyFrame:
    """A lazy frame whose rows are those that a call of `batches` yields."""

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, most: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for rows in batches():
            if most is not None:
                rows = rows.head(most)
                most -= rows.height
            rows = rows if predicate is None else rows.filter(predicate)
            yield rows if columns is None else rows[columns]
            if most == 0:
                return

    return pl.io.plugins.register_io_source(source, schema=schema)


def _unwrapped(data: Any, reading: Reading) -> Any:
    """Return a lazy frame wrapped by Narwhals, and anything else as its own library has it."""
    reading.check_unused()
    if isinstance(data, nw.DataFrame):
        return data.to_native()
    if isinstance(data, nw.LazyFrame | Mapping | pl.DataFrame) or is_pandas_dataframe(data):
        return data
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame
    if isinstance(frame, nw.DataFrame):
        return frame.to_native()
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return pl.DataFrame(data)
    raise InputError(
        f"Cannot read a table from this {type(data).__name__}. Give a path, a dict of columns, or "
        "a pandas, Polars, Arrow, DuckDB or Spark frame."
    )


def _first(rows: pl.DataFrame, predicate: nw.Expr) -> int | None:
    found = nw.from_native(rows).select(predicate).to_polars().to_series().arg_true()
    return int(found[0]) if len(found) else None


def _is_from_engine(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in ENGINE_PACKAGES


def _are_alike(tables: Sequence[ParquetReader]) -> bool:
    first, *others = (table.requested().collect_schema() for table in tables)
    return all(each == first for each in others)


def _with_text(columns: pl.DataFrame, numbers: Collection[str]) -> pl.DataFrame:
    """Codes and ids as text, which is the one type that holds those of every file unchanged."""
    refuse_nested(columns.schema)
    return pl.DataFrame([each if each.name in numbers else as_text(each) for each in columns])
