"""Writing xlsx. Each cell is written as its own type, so text never becomes a formula."""

import math
import re
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, repeat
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
        self.formats: dict[str | None, Any] = {None: None, "General": None}
        self.row = 0

    def add_row(self, values: Sequence[Any], formats: Sequence[str | None] = ()) -> None:
        if self.row >= MOST_ROWS or len(values) > MOST_COLUMNS:
            raise InputError(
                f"A sheet holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. Write "
                "this table as .csv or .parquet."
            )
        for column, (value, shown) in enumerate(
            zip(values, chain(formats, repeat(None)), strict=False)
        ):
            if value is not None:
                self._add_cell(column, value, shown)
        self.row += 1

    def _add_cell(self, column: int, value: Any, shown: str | None) -> None:
        shown = shown or TIME_FORMATS.get(type(value))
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


def extend_sheet(table: Any, extended: Iterable["Extended"], path: Path) -> None:
    """Copy a sheet's values and number formats, in place, with new columns at their right."""
    ((piece, new),) = extended
    added = dict(zip(piece.batch.lines.tolist(), new.fill_nan(None).iter_rows(), strict=True))
    added[table.header_row + 1] = tuple(new.columns)
    with (
        closing(_number_formats(table.path, table.name)) as formats,
        _new_book(path) as book,
    ):
        writer = _SheetWriter(book, table.name[:31], [*table.header, *new.columns])
        for number, values in enumerate(table.values, 1):
            shown = next(formats, ())[: len(values)]
            writer.add_row([*values, *added.get(number, ())], shown)


def _number_formats(path: Path, name: str) -> Generator[Sequence[str | None], None, None]:
    """Yield how each row's numbers are shown, as in `00123` or `12.5%`, for an xlsx file."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it skips
        book = load_workbook(path, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            book[name].reset_dimensions()
            for row in book[name].iter_rows():
                yield [cell.number_format for cell in row]
