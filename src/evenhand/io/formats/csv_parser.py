"""Whole lines of delimited text as cells, by `pyarrow.csv`.

Polars' own reader pads a short row, and skips the end of a long one when only some columns are
read. Either moves cells under the wrong heading. Arrow's reports each such row.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evenhand.stats.arrays import Ints

_LINE_END = r"\r\n|\r|\n"
# Put after the text, this is an empty last row, unless a quotation that is still open takes it in.
_EMPTY_ROW = b"\r\n"
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Records:
    """Every row as text, filled or folded to the table's width.

    `widths` is how many cells each really has, and `spans` how many lines. If the text ends inside
    a quotation, that row is not among them, and `open_line` is the line that it starts on, from 0.
    """

    cells: pl.DataFrame
    widths: Ints
    spans: Ints
    open_line: int | None


class CsvParser:
    """Parses the text of one file, whose first rows are `head`."""

    def __init__(self, delimiter: str, width: int, head: bytes) -> None:
        self.delimiter, self.names = delimiter, [str(at) for at in range(width)]
        edge = re.escape(delimiter).encode() + rb"\r\n"
        quoted = rb'"(?:[^"]++|"")*+"'
        # Arrow takes a quotation mark for text once a space has come before it.
        self._padded = re.compile(rb"(?<![^%b]) *+(%b) *+(?=[%b])" % (edge, quoted, edge))
        self._is_padded = self._padded.sub(rb"\1", head) != head

    def columns(
        self, text: bytes, places: Iterable[int], floats: Collection[int]
    ) -> dict[int, pl.Series] | None:
        """Some columns, on every core; or None unless each line is one row of full width."""
        types = {str(at): "float64" if at in floats else "string" for at in places}
        is_quoted = b'"' in text
        try:
            table = self._read(text + _EMPTY_ROW if is_quoted else text, types, None)
        except ValueError:  # a ragged row, or text among the floats
            return None
        if is_quoted and len(table := table.head(-1)) != _line_count(text):
            return None
        return {int(column.name): column for column in table}

    def records(self, text: bytes) -> Records:
        ragged: list[Any] = []

        def skip(row: Any) -> str:
            ragged.append(row)
            return "skip"

        cells = self._read(text + _EMPTY_ROW, dict.fromkeys(self.names, "string"), skip)
        widths = np.full(len(cells) + len(ragged), len(self.names))
        if ragged:
            places = np.array([row.number - 1 for row in ragged])
            widths[places] = [row.actual_columns for row in ragged]
            others = pl.DataFrame(
                [self._fitted(row.text) for row in ragged], cells.schema, orient="row"
            )
            order = np.append(np.delete(np.arange(len(widths)), places), places)
            cells = pl.concat([cells, others])[np.argsort(order)]
        spans = np.ones(len(cells), np.int64)
        if b'"' in text:
            breaks = pl.sum_horizontal(pl.all().str.count_matches(_LINE_END))
            spans += cells.select(breaks).to_series().to_numpy()
        open_line = int(spans[:-1].sum()) if any(cells.row(-1)) else None
        return Records(cells.head(-1), widths[:-1], spans[:-1], open_line)

    def _fitted(self, row: str) -> list[str | None]:
        """A ragged row's cells, with any that are too many run together in the last."""
        try:
            cells = next(csv.reader([row], delimiter=self.delimiter), [])
        except csv.Error:  # a cell past that module's size limit, and so no gap, total or footnote
            cells = [row, "?"]
        cells += [""] * (len(self.names) - len(cells))
        last = len(self.names) - 1
        return [cell or None for cell in (*cells[:last], "".join(cells[last:]))]

    def _read(
        self, text: bytes, types: Mapping[str, str], on_ragged: Callable[[Any], str] | None
    ) -> pl.DataFrame:
        import pyarrow as pa  # slow to import, and needed only for these files
        from pyarrow import csv as arrow_csv

        text = self._padded.sub(rb"\1", text) if self._is_padded else text
        quickly = on_ragged is None  # Arrow numbers ragged rows only when it is on one thread
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                column_names=self.names,
                use_threads=quickly and pl.thread_pool_size() > 1,
                block_size=_BLOCK_BYTES if quickly else len(text) + 1,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=b'"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return pl.DataFrame(pl.from_arrow(table, rechunk=False))


def _line_count(text: bytes) -> int:
    lone_returns = text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0
    return text.count(b"\n") + lone_returns
