"""CSV and its relatives, read as text, a few megabytes at a time."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.data.files import layout
from evenhand.data.files.bits import Positions
from evenhand.data.files.records import Records, split_records
from evenhand.data.files.table import Batch, Job, Table
from evenhand.data.files.text import TextFile
from evenhand.data.numbers import decimal_marks
from evenhand.errors import InputError

DELIMITERS = ",;\t|"
POINT_DECIMAL = re.compile(r"-?0\.[0-9]+")
HEAD_BYTES = 1 << 20
FOOTER_ROWS = 200  # the rows at the end of a file that are searched for totals
SUBTOTAL_ROWS = 100_000  # the same, when the word occurs in them


class DelimitedFile(Table):
    """Delimited text. The header is the row that holds the wanted columns."""

    def __init__(self, text: TextFile, head: bytes, wanted: Sequence[str]) -> None:
        self.text = text
        lines = head[:HEAD_BYTES].splitlines(keepends=True)
        self.delimiter = _find_delimiter(lines, wanted)
        ends, rows = _first_rows(lines, self.delimiter)
        if not any(map(layout.filled, rows)):
            raise InputError(f"{text.path} has no header in its first lines. Give a table.")
        at = layout.find_header(rows, wanted)
        self.sample = [row for row in rows[at + 1 :] if layout.filled(row)]
        super().__init__(text.path, _fit_header(rows[at], self.sample), wanted)
        self.header_line = [0, *ends][at] + 1
        self.preamble = b"".join(lines[: self.header_line - 1])
        self.header_text = b"".join(lines[self.header_line - 1 : ends[at]])
        self.header_width, self.first_line = len(rows[at]), ends[at] + 1
        self.titles = [ends[row] for row in layout.title_rows(rows, at)]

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

    def jobs(self, whole: bool, numbers: Collection[str]) -> Iterator[Job]:
        floats = {self.positions[name] for name in numbers}
        floats -= {at for name, at in self.positions.items() if name not in numbers}
        if whole or (floats and "," in self.nearby_marks):
            floats = set()
        chunks = _without_start(self.text.chunks(), len(self.preamble) + len(self.header_text))
        for records in split_records(chunks, self.delimiter, self.first_line, self.title):
            yield partial(self._read, records, whole, floats, self.text.done)

    def _read(self, records: Records, whole: bool, floats: set[int], done: float) -> Batch:
        everything = range(len(self.header))
        positions = everything if whole else sorted({*self.positions.values(), everything[-1]})
        try:
            cells = self._parse(records, positions, set(floats))
        except pl.exceptions.ComputeError:
            floats.clear()  # they are not all bare numbers, so the later batches need not try
            cells = self._parse(records, positions, set())
        is_data, remarks = np.ones(records.height, bool), {}
        if not self._is_regular(records, cells.to_series(-1)):
            rows, requested = self._doubtful_rows(records), self.positions.values()
            remarks = layout.sort_rows(rows, self.header, requested, at_end=records.is_last)
            is_data[layout.left_out(remarks)] = False
            self._refuse_ragged(records, is_data)
        lines = records.lines
        if not is_data.all():
            cells, lines = cells.filter(is_data), lines[is_data]
        return Batch(
            pl.DataFrame({name: cells[str(at)] for name, at in self.positions.items()}),
            lines,
            done,
            cells.rename(dict(zip(cells.columns, self.names(), strict=True))) if whole else None,
            {kind: records.lines[rows].tolist() for kind, rows in remarks.items()},
            (records, is_data),
        )

    def _parse(self, records: Records, positions: Sequence[int], floats: set[int]) -> pl.DataFrame:
        schema = {
            str(at): pl.Float64 if at in floats else pl.String for at in range(len(self.header))
        }
        # Polars would take a first row that starts with `x^` for the start of a zlib archive.
        guard = b"\n" * (records.text[:1] in b"x\xef")
        scan = pl.scan_csv(
            guard + records.text,
            has_header=False,
            skip_lines=len(guard),
            separator=self.delimiter,
            schema=schema,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
        cells = scan.select(str(at) for at in positions).collect()
        if b'"' not in records.text:
            return cells
        return cells.with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))

    def _is_regular(self, records: Records, last: pl.Series) -> bool:
        """Whether every row is data of full width, where that shows without measuring each.

        If every row has a last cell then none is short or blank, and if the cells also add up
        then none is long.
        """
        if records.is_last or last.null_count():
            return False
        # A space sorts before anything that can be seen.
        if last.dtype == pl.String and ((last < "!") | (last == self.header[-1])).any():
            return False
        return records.cell_count == records.height * len(self.header)

    def _doubtful_rows(self, records: Records) -> dict[int, list[str]]:
        """The few rows that may not be data, split into cells."""
        codes, starts, ends = records.codes, records.starts, records.ends
        is_filler = np.zeros(256, bool)
        is_filler[list(f' \t\r\n"{self.delimiter}'.encode())] = True
        doubtful = records.widths != len(self.header)
        first = codes.take(starts)
        maybe: Positions = np.flatnonzero(is_filler.take(first))
        for others in (starts + 1, ends - 1, ends - 2) if len(maybe) else ():
            maybe = maybe[is_filler.take(codes.take(others[maybe], mode="clip"))]
        doubtful[maybe] = True
        maybe = np.flatnonzero(first == self.header_text[0])
        for offset, code in enumerate(self.header_text.rstrip()[1:16], 1):
            maybe = maybe[codes.take(starts[maybe] + offset, mode="clip") == code]
        doubtful[maybe] = True
        if records.is_last:
            has_totals = b"otal" in records.text or b"OTAL" in records.text
            doubtful[-(SUBTOTAL_ROWS if has_totals else FOOTER_ROWS) :] = True
        rows = np.flatnonzero(doubtful)
        spans = zip(rows.tolist(), starts[rows].tolist(), ends[rows].tolist(), strict=True)
        return {row: _split(records.text[start:end], self.delimiter) for row, start, end in spans}

    def _refuse_ragged(self, records: Records, is_data: NDArray[np.bool_]) -> None:
        ragged = np.flatnonzero((records.widths != len(self.header)) & is_data)
        if not len(ragged):
            return
        width = records.widths[ragged[0]]
        remedy = (
            f"Put quotation marks around any value that holds {self.delimiter!r}."
            if width > len(self.header)
            else "Complete the row or remove it; the file may have been cut short."
        )
        raise InputError(
            f"The row at {self.place(records.lines[ragged[0]])} has {width} "
            f"cell{'s' * int(width != 1)}, where the table has {len(self.header)} columns. {remedy}"
        )


def _split(row: bytes, delimiter: str) -> list[str]:
    text = row.decode().removesuffix("\r")
    if '"' not in text:
        return text.split(delimiter)
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a cell past the module's size limit, and so no title, gap or total
        return [text, text]


def _first_rows(lines: Sequence[bytes], delimiter: str) -> tuple[list[int], list[list[str]]]:
    """The first rows, and the line that each ends on."""
    text = (line.decode(errors="ignore") for line in lines)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    ends, rows = [], []
    with suppress(csv.Error):
        for row in islice(reader, layout.HEADER_SEARCH_ROWS):
            ends.append(reader.line_num)
            rows.append(row)
    return ends, rows


def _find_delimiter(lines: Sequence[bytes], wanted: Sequence[str]) -> str:
    """The delimiter that lies between the wanted columns, or else the one that a detector finds."""
    sample = b"".join(lines[: layout.HEADER_SEARCH_ROWS]).decode(errors="ignore").replace("\0", "")
    possible = [each for each in DELIMITERS if each in sample] or [","]
    if len(possible) > 1:
        held = {
            each: max(
                (layout.names_held(r, wanted) for r in _first_rows(lines, each)[1]), default=0
            )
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
    if layout.filled(spare):
        return header
    return (header + [""] * width)[:width]


def _without_start(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        if len(chunk) > size:
            yield chunk[size:]
        size = max(0, size - len(chunk))
