"""Writing xlsx. Each cell is written as its own type, so text never becomes a formula."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
import xlsxwriter

from evenhand.errors import InputError

if TYPE_CHECKING:
    from evenhand.io.writing.appending import Extended

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_576, 16_384, 32_767
EXACT_INTEGERS = 10**15  # Excel keeps 15 digits, so a longer id is written as text
TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


class _SheetWriter:
    def __init__(self, book: Any, name: str, header: Sequence[str]) -> None:
        taken = {sheet.name.lower() for sheet in book.worksheets()}
        name = re.sub(r"[][:*?/\\]", " ", name).strip("' ")[-31:]
        self.book, self.sheet = book, book.add_worksheet(None if name.lower() in taken else name)
        for column, title in enumerate(header):
            self.sheet.set_column(column, column, min(max(len(title) + 2, 12), 40))
        self.formats: dict[str | None, Any] = {None: None}
        self.row = 0

    def add_row(self, values: Sequence[Any]) -> None:
        if self.row >= MOST_ROWS or len(values) > MOST_COLUMNS:
            raise InputError(
                f"A sheet holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. Write "
                "this table as .csv or .parquet."
            )
        for column, value in enumerate(values):
            if value is not None:
                self._add_cell(column, value)
        self.row += 1

    def _add_cell(self, column: int, value: Any) -> None:
        shown = TIME_FORMATS.get(type(value))
        if shown not in self.formats:
            self.formats[shown] = self.book.add_format({"num_format": shown})
        if isinstance(value, bool):
            write = self.sheet.write_boolean
        elif _is_number(value):
            write = self.sheet.write_number
        elif _is_time(value):
            write = self.sheet.write_datetime
        else:
            write, value = self.sheet.write_string, str(getattr(value, "value", value))
            if len(value) > LONGEST_TEXT:
                raise InputError(
                    f"Row {self.row + 1:,} has a text of over {LONGEST_TEXT:,} characters, which "
                    "a sheet cannot hold. Write this table as .csv or .parquet."
                )
        write(self.row, column, value, self.formats[shown])


def _is_number(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return -EXACT_INTEGERS < value < EXACT_INTEGERS
    return isinstance(value, float) and math.isfinite(value)


def _is_time(value: Any) -> bool:
    """Excel has no time zones, and no dates before 1900."""
    fits = getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return type(value) in TIME_FORMATS and fits


@contextmanager
def _new_book(path: Path) -> Iterator[Any]:
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        yield book


def write_frames(sheets: Mapping[str, pl.LazyFrame], path: Path) -> None:
    """Write tables as the sheets of a new workbook."""
    with _new_book(path) as book:
        for name, rows in sheets.items():
            # One row too many is enough to refuse, and is found before the slow work of writing.
            table = rows.head(MOST_ROWS).collect(engine="streaming")
            writer = _SheetWriter(book, name, table.columns)
            if table.height == MOST_ROWS:
                writer.row = MOST_ROWS
            writer.sheet.freeze_panes(1, 0)
            typed = pl.DataFrame([_typed(each) for each in table])
            for row in chain([table.columns], typed.iter_rows()):
                writer.add_row(row)


def _typed(column: pl.Series) -> pl.Series:
    """Text as numbers where that loses nothing: `12` and `0.5`, but not `012` or `0.50`."""
    plain = r"^(0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])$"
    if column.dtype == pl.String and column.str.contains(plain).all():
        return column.cast(pl.Float64) if (column.str.len_bytes() <= 16).all() else column
    return column.fill_nan(None) if column.dtype.is_float() else column


def cells_by_row(table: Any, extended: Iterable[Extended]) -> dict[int, tuple[Any, ...]]:
    """The new cells of a sheet's header and of each row of data, by its number."""
    ((piece, new),) = extended
    added = dict(zip(piece.batch.lines.tolist(), new.iter_rows(), strict=True))
    return {table.header_row + 1: tuple(new.columns)} | added


def extend_sheet(table: Any, extended: Iterable[Extended], path: Path) -> None:
    """Copy the values of a sheet of another format, in place, with new columns at their right."""
    added = cells_by_row(table, extended)
    with _new_book(path) as book:
        writer = _SheetWriter(book, table.name[:31], [*table.header, *added[table.header_row + 1]])
        for at, name in enumerate(table.names()):
            if name in (table.hidden or ()):
                writer.sheet.set_column(at, at, None, None, {"hidden": True})
        for number, values in enumerate(table.values, 1):
            writer.add_row([*values, *added.get(number, ())])
