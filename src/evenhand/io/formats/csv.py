"""CSV and its relatives, read as text, a few megabytes at a time."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.formats.csv_parser import CsvParser, Records
from evenhand.io.formats.header_row import (
    HEADER_SEARCH_ROWS,
    filled,
    find_header,
    names_held,
    title_rows,
)
from evenhand.io.formats.non_data import data_rows, kinds_of_rows
from evenhand.io.formats.reader import Batch, FileReader, Wanted
from evenhand.io.formats.text import TextFile
from evenhand.io.numbers import decimal_marks
from evenhand.messages import quantity
from evenhand.stats.arrays import Ints

DELIMITERS = ",;\t|"
POINT_DECIMAL = re.compile(r"-?0\.[0-9]+")
NUMBER = re.compile(r" *-?[0-9][0-9.,e+-]* *%?")
HEAD_BYTES = 1 << 20
LONGEST_ROW = 16 << 20
FOOT_BYTES = 64 << 10  # the end of a file, which is searched for totals and footnotes
COUNTS_BYTES = 8 << 20  # the same for a table of counts, whose subtotals can be anywhere


class CsvLines(NamedTuple):
    """A batch's text as it was saved. Both arrays hold the last line of some rows, from 0."""

    text: bytes
    data: Ints
    other_full_rows: Ints


class CsvReader(FileReader):
    """Delimited text. The header is the row that holds the wanted columns."""

    def __init__(self, text: TextFile, head: bytes, wanted: Wanted) -> None:
        self.text = text
        lines = head[:HEAD_BYTES].splitlines(keepends=True)
        self.delimiter = _find_delimiter(lines, wanted.columns)
        ends, rows = _first_rows(lines, self.delimiter)
        if not any(map(filled, rows)):
            raise InputError(f"{text.path} has no header in its first lines. Give a table.")
        at = find_header(rows, wanted.columns)
        self.sample = [row for row in rows[at + 1 :] if filled(row)]
        super().__init__(text.path, _fit_header(rows[at], self.sample), wanted)
        self.header_line = [0, *ends][at] + 1
        self.preamble = b"".join(lines[: self.header_line - 1])
        self.header_text = b"".join(lines[self.header_line - 1 : ends[at]])
        self.header_width, self.first_line = len(rows[at]), ends[at] + 1
        self.titles = [ends[row] for row in title_rows(rows, at)]
        self.parser = CsvParser(self.delimiter, len(self.header), b"".join(lines[: ends[-1]]))

    @property
    def notes(self) -> list[str]:
        return self.text.notes

    @cached_property
    def marks(self) -> frozenset[str]:
        """The decimal marks that the first rows use."""
        cells = {cell for row in self.sample for cell in row if "." in cell or "," in cell}
        if all("," not in cell for cell in cells) and any(map(POINT_DECIMAL.fullmatch, cells)):
            return frozenset(".")
        return decimal_marks(pl.Series(list(cells), dtype=pl.String))

    @cached_property
    def nearby_marks(self) -> frozenset[str]:
        if self.delimiter == ",":
            # In a file with commas between cells, `1,5` may as well be a list as a number.
            return self.marks and self.marks | {"."}
        return self.marks or frozenset(".,")

    def batches(self, whole: bool) -> Iterator[Batch]:
        wanted, line, rest = self.wanted, self.first_line, b""
        numbers = set(wanted.numbers) - set(wanted.counts) if "," not in self.nearby_marks else ()
        floats = {self.positions[name] for name in numbers}
        floats -= {at for name, at in self.positions.items() if name not in numbers}
        chunks = _without_start(self.text.chunks(), len(self.preamble) + len(self.header_text))
        for text, is_last in _whole_lines(chunks, COUNTS_BYTES if wanted.counts else FOOT_BYTES):
            text, rest = rest + text, b""
            if not (whole or is_last) and (batch := self._all_data(text, line, floats)):
                yield batch
                line += len(batch.lines)
                continue
            records = self.parser.records(text)
            if records.open_line is not None:
                lines = text.splitlines(keepends=True)
                text = b"".join(lines[: records.open_line])
                rest = b"".join(lines[records.open_line :])
                if is_last or len(rest) > LONGEST_ROW:
                    raise self._unclosed(line + records.open_line)
            yield self._sorted(text, records, line, whole, is_last)
            line += int(records.spans.sum())

    def _all_data(self, text: bytes, line: int, floats: set[int]) -> Batch | None:
        """The requested columns alone, if they show that each line is one row of data."""
        if not self.positions:
            return None
        columns = self.parser.columns(text, self.positions.values(), floats)
        if columns is None:
            floats.clear()  # they may not all be bare numbers, so later batches need not try
            return None
        cells = pl.DataFrame({name: columns[at] for name, at in self.positions.items()})
        may_have_subtotals = any(cells.null_count().row(0)) and (b"otal" in text or b"OTAL" in text)
        if may_have_subtotals or self._may_be_gap_or_header(cells):
            return None
        rows = np.arange(len(cells))
        return Batch(cells, line + rows, self.text.done, original=CsvLines(text, rows, rows[:0]))

    def _may_be_gap_or_header(self, cells: pl.DataFrame) -> bool:
        # The first column comes last, since a repeated header may have a byte-order mark before it.
        for name in sorted(self.positions, key=self.positions.__getitem__, reverse=True):
            column, header = cells[name], self.header[self.positions[name]]
            doubtful = column.is_null()
            if column.dtype == pl.String:
                # A space sorts before anything that can be seen.
                doubtful |= (column < "!") | (column == header)
            if not doubtful.any():
                return False
            cells = cells.filter(doubtful)
        return True

    def _sorted(self, text: bytes, records: Records, line: int, whole: bool, ends: bool) -> Batch:
        """The rows that are data, once every column has been looked at."""
        last_lines = np.cumsum(records.spans) - 1
        lines = line + last_lines + 1 - records.spans
        self._refuse_swallowed_rows(text, records, lines)
        is_full = records.widths == len(self.header)
        starts = line == self.first_line
        kinds = kinds_of_rows(self, records.cells, is_full, starts=starts, ends=ends)
        is_data = data_rows(kinds, len(lines))
        if len(ragged := np.flatnonzero(is_data & ~is_full)):
            raise self._ragged(lines[ragged[0]], records.widths[ragged[0]])
        rows = records.cells.filter(is_data)
        return Batch(
            self.requested_of(rows),
            lines[is_data],
            self.text.done,
            rows.rename(dict(zip(rows.columns, self.names(), strict=True))) if whole else None,
            {kind: lines[places].tolist() for kind, places in kinds.items()},
            CsvLines(text, last_lines[is_data], last_lines[is_full & ~is_data]),
        )

    def _refuse_swallowed_rows(self, text: bytes, records: Records, lines: Ints) -> None:
        """Refuse a quoted cell that runs over lines which are rows of the table themselves."""
        if not len(long := np.flatnonzero(records.spans > 1)):
            return
        saved = text.splitlines()
        seen = {at: set(records.cells.to_series(at)) for at in self.positions.values()}
        numbers = {self.positions[name] for name in self.wanted.numbers}
        for row in long.tolist():
            first = lines[row] - lines[0]
            if saved[first].count(self.delimiter.encode()) + 1 != len(self.header):
                continue
            own = [records.cells[row, at] for at in seen]
            opening = saved[first].decode().split(self.delimiter)
            runs_on = [opening[at].strip('"') for at in seen] != own
            for inner in saved[first + 1 : first + records.spans[row]]:
                cells = [cell.strip('"') for cell in inner.decode().split(self.delimiter)]
                if len(cells) != len(self.header):
                    continue
                if runs_on and [cells[at] for at in seen] == own:
                    continue  # the row's own values come after its line break
                fits = [
                    bool(NUMBER.fullmatch(cells[at])) if at in numbers else cells[at] in values
                    for at, values in seen.items()
                ]
                if fits and 2 * sum(fits) >= len(fits):
                    raise self._unclosed(lines[row])

    def _unclosed(self, line: int) -> InputError:
        return InputError(
            f"Line {line:,} of {self.title} opens a quotation mark and does not close it, or is "
            f"over {LONGEST_ROW >> 20} MB long. Close the mark, or remove it."
        )

    def _ragged(self, line: int, width: int) -> InputError:
        remedy = "Complete the row or remove it; the file may have been cut short."
        if width > len(self.header):
            remedy = f"Put quotation marks around any value that holds {self.delimiter!r}."
        return InputError(
            f"The row at {self.place(line)} has {quantity(width, 'cell')}, where the table has "
            f"{len(self.header)} columns. {remedy}"
        )


def _first_rows(lines: Sequence[bytes], delimiter: str) -> tuple[list[int], list[list[str]]]:
    """The first rows, and the line that each ends on."""
    text = (line.decode(errors="ignore") for line in lines)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    ends, rows = [], []
    with suppress(csv.Error):
        for row in islice(reader, HEADER_SEARCH_ROWS):
            ends.append(reader.line_num)
            rows.append(row)
    return ends, rows


def _find_delimiter(lines: Sequence[bytes], wanted: Sequence[str]) -> str:
    """The delimiter that lies between the wanted columns, or else the one that a detector finds."""
    sample = b"".join(lines[:HEADER_SEARCH_ROWS]).decode(errors="ignore").replace("\0", "")
    possible = [each for each in DELIMITERS if each in sample] or [","]
    if len(possible) > 1:
        held = {
            each: max((names_held(r, wanted) for r in _first_rows(lines, each)[1]), default=0)
            for each in possible
        }
        possible = [each for each in possible if held[each] == max(held.values())]
    if len(possible) == 1:
        return possible[0]
    from clevercsv import Detector

    dialect = Detector().detect(sample[:20_000], delimiters=possible)
    return str(dialect.delimiter) if dialect and dialect.delimiter else possible[0]


def _fit_header(header: list[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Allow for a delimiter that ends the header but not the rows, or the reverse."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(header)
    spare = [*header[width:], *(cell for row in rows for cell in row[len(header) :])]
    if filled(spare):
        return header
    return (header + [""] * width)[:width]


def _without_start(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        if len(chunk) > size:
            yield chunk[size:]
        size = max(0, size - len(chunk))


def _whole_lines(chunks: Iterable[bytes], foot: int) -> Iterator[tuple[bytes, bool]]:
    """Cut text at line ends, and mark the last piece, which has at least `foot` bytes."""
    waiting: list[bytes] = []
    rest = b""
    for chunk in chunks:
        text = rest + chunk
        cut = _last_line_end(text, len(text))
        if len(rest := text[cut:]) > LONGEST_ROW:
            raise InputError(f"A line is over {LONGEST_ROW >> 20} MB long. Give one row a line.")
        waiting += [text[:cut]] if cut else []
        while sum(map(len, waiting[1:])) >= foot:
            yield waiting.pop(0), False
    text = b"".join([*waiting, rest, b"\n" if rest else b""])
    if cut := _last_line_end(text, max(len(text) - foot, 0)):
        yield text[:cut], False
    yield text[cut:], True


def _last_line_end(text: bytes, before: int) -> int:
    # A carriage return at the very end may be the first half of a line end.
    return text.rfind(b"\n", 0, before) + 1 or text.rfind(b"\r", 0, max(before - 1, 0)) + 1
