"""What every file reader provides: a header, and the rows in batches."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.errors import InputError
from evenhand.io.headers import find_all_columns, repeated_column
from evenhand.io.numbers import decimal_marks, parse_numbers


@dataclass(frozen=True)
class Wanted:
    """The columns that were asked for, and which of them hold numbers, head counts or labels."""

    columns: Sequence[str]
    numbers: Collection[str] = ()
    counts: Collection[str] = ()
    labels: Collection[str] = ()


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file."""

    cells: pl.DataFrame  # the requested columns, under the requested names
    lines: NDArray[np.int64]  # where each row is in the file, counting from 1
    done: float  # the share of the file that has been read
    whole: pl.DataFrame | None = None  # every column, when that was asked for
    remarks: Mapping[str, Sequence[int]] = field(default_factory=dict)  # the lines of each kind
    original: Any = None  # the rows as they were saved, in the reader's own form


class FileReader(ABC):
    """One file, opened far enough to know its header."""

    unit = "line"
    titles: Sequence[int] = ()  # the lines above the header that hold something

    def __init__(self, path: Path, header: Sequence[str], wanted: Wanted) -> None:
        self.path, self.header = path, list(header)
        self._found = find_all_columns(wanted.columns, header, self.title)
        # A column can be there twice. Its twin is read too, to see that they agree.
        self._twins = {
            f"{name} (column {at + 1})": (name, at)
            for name, each in self._found.items()
            for at in each[1:]
        }
        self._first_lines: dict[str, list[int]] = {}
        self.positions = {name: each[0] for name, each in self._found.items()}
        self.positions |= {twin: at for twin, (_, at) in self._twins.items()}

        def with_twins(names: Collection[str]) -> list[str]:
            return [*names, *(twin for twin, (name, _) in self._twins.items() if name in names)]

        self.wanted = Wanted(*map(with_twins, vars(wanted).values()))

    @property
    def notes(self) -> list[str]:
        """Choices made in reading this file that its owner should know of."""
        return []

    @property
    def nearby_marks(self) -> frozenset[str]:
        """The decimal marks that the file may be using."""
        return frozenset()

    @property
    def title(self) -> str:
        return str(self.path)

    @property
    def size(self) -> int:
        """About how many bytes the table would take as text."""
        return self.path.stat().st_size * (8 if self.path.suffix.lower() == ".gz" else 1)

    @abstractmethod
    def batches(self, whole: bool) -> Iterator[Batch]:
        """Yield at least one batch. Numbers may come as numbers already, where that is cheaper."""

    def schema(self) -> pl.Schema:
        """The names and types of `Batch.whole`."""
        return pl.Schema(dict.fromkeys(self.names(), pl.String))

    def names(self) -> list[str]:
        """The header with no name empty or repeated."""
        names: dict[str, None] = {}
        for position, given in enumerate(self.header, 1):
            name = given.strip() or f"column_{position}"
            while name in names or (name != given and name in self.header):
                name = f"{name}_{position}"
            names[name] = None
        return list(names)

    def place(self, line: int) -> str:
        return f"{self.unit} {line:,} of {self.title}"

    def requested_of(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The requested columns, out of them all."""
        return pl.DataFrame({name: rows.to_series(at) for name, at in self.positions.items()})

    def without_twins(self, columns: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        for twin, (name, _) in self._twins.items():
            if len(rows := columns[name].ne_missing(columns[twin]).arg_true()):
                raise repeated_column(
                    name, self._found[name], self.title, f"{self.unit} {batch.lines[rows[0]]:,}"
                )
        return columns.drop(self._twins) if self._twins else columns

    def numbers(self, batch: Batch, name: str) -> pl.Series:
        """One requested column of a batch, as numbers."""
        cells = batch.cells[name]
        if cells.dtype == pl.Float64:
            return cells
        marks = self.nearby_marks
        if name in self.wanted.counts and cells.dtype == pl.String:
            if len(shares := cells.str.contains("%").arg_true()):
                raise InputError(
                    f"Column {name!r} should count people, but has {cells[shares[0]]!r} at "
                    f"{self.place(batch.lines[shares[0]])}. Give the number of people."
                )
            # No one counts 1,250 people and means one and a quarter. 1.250 could be either.
            marks = marks or frozenset("." if cells.str.contains(",").any() else ".,")
        self._check_mark(cells, batch)
        return parse_numbers(cells, marks, lambda row: self.place(batch.lines[row]))

    def _check_mark(self, cells: pl.Series, batch: Batch) -> None:
        """Batches are read one by one, so the decimal mark may not change from one to the next."""
        is_first = (
            self._first_lines.setdefault(cells.name, batch.lines[:1].tolist())
            == batch.lines[:1].tolist()
        )
        if is_first or "," in self.nearby_marks or cells.dtype != pl.String:
            return
        commas = cells.str.contains(",", literal=True)
        if commas.any() and decimal_marks(cells) == {","}:
            raise InputError(
                f"Column {cells.name!r} has a decimal comma near "
                f"{self.place(batch.lines[commas.arg_true()[0]])}, "
                "and none in its first rows. Save it with one decimal mark throughout."
            )
