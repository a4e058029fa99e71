"""One sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from evenhand.errors import InputError
from evenhand.io.formats.header_row import (
    HEADER_SEARCH_ROWS,
    filled,
    find_header,
    names_held,
    title_rows,
)
from evenhand.io.formats.non_data import data_rows, kinds_of_rows
from evenhand.io.formats.reader import Batch, FileReader, Wanted
from evenhand.io.formats.xlsx_package import Package
from evenhand.io.frames import EXACT_FLOATS, to_series
from evenhand.io.headers import folded
from evenhand.io.numbers import parse_numbers
from evenhand.messages import listing, suggestion


class SheetReader(FileReader):
    """The sheet that was named, or else the only one that holds the wanted columns."""

    unit = "row"

    def __init__(self, path: Path, wanted: Wanted, name: str | None) -> None:
        try:
            # Opened by content, since a workbook is often saved under another suffix.
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            self.package = Package.of(path)
            if self.package:
                self.package.refuse_sparse(name)
            sheet = (
                _named(book, name, path)
                if name is not None
                else _holding(book, wanted.columns, path)
            )
        except CalamineError as error:
            raise InputError(
                f"Cannot read {path} as a workbook ({error}). If it is a zip archive, unpack it; "
                "otherwise save the table alone in a new workbook, without a password."
            ) from error
        self.sheet, self.name, self.is_one_of_many = sheet, sheet.name, len(book.sheet_names) > 1
        self.values = _values(sheet)
        head = [_texts(row) for row in self.values[:HEADER_SEARCH_ROWS]]
        if not any(map(filled, head)):
            raise InputError(f"The sheet {sheet.name!r} of {path} has no table at its top.")
        self.header_row = find_header(head, wanted.columns)
        self.titles = [row + 1 for row in title_rows(head, self.header_row)]
        super().__init__(path, head[self.header_row], wanted)
        self._fill_merged({self.positions[each] for each in self.wanted.counts})

    def _fill_merged(self, counts: set[int]) -> None:
        """What is merged down several rows belongs to each, unless it is a number of people."""
        for (top, left), (bottom, _) in _merged_ranges(self.sheet):
            if (
                self.header_row < top < len(self.values)
                and left < len(self.header)
                and left not in counts
            ):
                for row in self.values[top + 1 : bottom + 1]:
                    row[left] = self.values[top][left]

    @cached_property
    def hidden(self) -> list[str] | None:
        """The columns that the sheet hides, or None if its format does not tell."""
        if not self.package:
            return None
        places = self.package.hidden_columns(self.name)
        return [name for at, name in enumerate(self.names()) if at in places]

    @property
    def title(self) -> str:
        return f"{self.path}, sheet {self.name!r}" if self.is_one_of_many else str(self.path)

    @property
    def size(self) -> int:
        return 0  # it is in memory already

    def batches(self, whole: bool) -> Iterator[Batch]:
        yield replace(self._batch, whole=self._whole) if whole else self._batch

    @cached_property
    def _batch(self) -> Batch:
        below = [
            [cell or None for cell in _texts(row)] for row in self.values[self.header_row + 1 :]
        ]
        rows = pl.DataFrame(below, dict.fromkeys(self.names(), pl.String), orient="row")
        lines = np.arange(len(rows)) + self.header_row + 2
        kinds = kinds_of_rows(self, rows, np.ones(len(rows), bool), starts=True, ends=True)
        is_data = data_rows(kinds, len(rows))
        remarks = {kind: lines[places].tolist() for kind, places in kinds.items()}
        return Batch(self.requested_of(rows.filter(is_data)), lines[is_data], 1.0, None, remarks)

    def schema(self) -> pl.Schema:
        return self._whole.schema

    def numbers(self, batch: Batch, name: str) -> pl.Series:
        """A cell that is stored as a number needs no reading, and is never ambiguous."""
        cells = self._column(self.positions[name])
        stored = pl.Series(
            name, [cell if type(cell) in (int, float) else None for cell in cells], pl.Float64
        )
        text = batch.cells[name].set(stored.is_not_null(), None)
        typed = parse_numbers(text, {".", ","}, lambda row: self.place(batch.lines[row]))
        return stored.fill_null(typed)

    @cached_property
    def _whole(self) -> pl.DataFrame:
        return pl.DataFrame(
            [
                to_series(name, [_simplest(cell) for cell in self._column(at)])
                for at, name in enumerate(self.names())
            ]
        )

    def _column(self, at: int) -> list[Any]:
        return [self.values[line - 1][at] for line in self._batch.lines.tolist()]


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []


def _values(sheet: CalamineSheet, rows: int | None = None) -> list[list[Any]]:
    """The cells from A1 on."""
    values: list[list[Any]] = sheet.to_python(
        skip_empty_area=False, nrows=rows, preserve_errors=True, empty_as_none=True
    )
    return values


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _simplest(cell: Any) -> Any:
    """A whole number as an integer, and an error such as #DIV/0! as its text."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < EXACT_FLOATS["Float64"] else cell
    return getattr(cell, "value", cell)


def _texts(row: Sequence[Any]) -> list[str]:
    return [cell if type(cell) is str else _text(_simplest(cell)) for cell in row]


def _text(cell: Any) -> str:
    if type(cell) is float and cell.is_integer():
        return f"{cell:.15E}"  # its last digits are lost, and this shows that
    return "" if cell is None else str(cell)


def _named(book: CalamineWorkbook, name: str, path: Path) -> CalamineSheet:
    matches = [each for each in book.sheet_names if folded(each) == folded(name)]
    if not matches:
        raise InputError(
            f"There is no sheet {name!r} in {path}.{suggestion(str(name), book.sheet_names)} "
            f"The sheets are: {listing(book.sheet_names, 30)}."
        )
    return _sheet(book, name if name in matches else matches[0])


def _holding(book: CalamineWorkbook, wanted: Sequence[str], path: Path) -> CalamineSheet:
    """The visible sheet with the most wanted columns. Of several with all, none is guessed."""
    sheets = [
        _sheet(book, each.name)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{path} has no visible sheet with anything on it. Give a table.")

    def held(sheet: CalamineSheet) -> int:
        rows = _values(sheet, HEADER_SEARCH_ROWS)
        return max((names_held(_texts(row), wanted) for row in rows), default=0)

    complete = [sheet.name for sheet in sheets if held(sheet) == len(set(map(folded, wanted)))]
    if len(complete) > 1:
        raise InputError(
            f"{path} has {len(complete)} sheets that could be the table: {listing(complete)}. "
            "Choose one with `sheet`."
        )
    return max(sheets, key=lambda sheet: (held(sheet), sheet.height))
