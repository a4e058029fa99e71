"""One or many files as a single table, read in order."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from evenhand.errors import InputError
from evenhand.io.formats.csv import CsvReader
from evenhand.io.formats.json import JsonReader
from evenhand.io.formats.non_data import TITLE, remark
from evenhand.io.formats.parquet import ParquetReader, partition_values
from evenhand.io.formats.reader import Batch, FileReader, Wanted
from evenhand.io.formats.text import TextFile
from evenhand.io.headers import folded
from evenhand.io.paths import KINDS, PathLike, find_files, suffix_of
from evenhand.messages import message
from evenhand.progress import progress_bar

SMALL_BYTES = 16 << 20
SIGNATURES = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"PK\3\4": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}


class Piece(NamedTuple):
    """A batch of a file, and its requested columns with the numbers read."""

    table: FileReader
    batch: Batch
    columns: pl.DataFrame


class Files:
    """The files that `data` names, each opened as far as its header."""

    def __init__(
        self, data: PathLike | Sequence[PathLike], wanted: Wanted, sheet: str | None
    ) -> None:
        self.paths, self.wanted = find_files(data), wanted
        root = Path(os.path.commonpath([path.absolute().parent for path in self.paths]))
        if isinstance(data, str | os.PathLike) and Path(data).is_dir():
            root = Path(data).absolute()
        self.tables = [_open(path, root, wanted, sheet) for path in self.paths]
        self.is_small = sum(table.size for table in self.tables) <= SMALL_BYTES
        self._remarks: dict[str, tuple[int, str]] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out, as found by the last complete pass."""
        first, last, count = self.paths[0], self.paths[-1], len(self.paths)
        text = f"Read {count:,} files, from {first} to {last}."
        many = [message("several_files", text, files=count)] if count > 1 else []
        own = [note for table in self.tables for note in table.notes][:3]
        return (*many, *own, *(remark(kind, *at) for kind, at in self._remarks.items()))

    def place(self, table: FileReader, line: int) -> str:
        return table.place(line) if len(self.tables) > 1 else f"{table.unit} {line:,}"

    @contextmanager
    def progress(self) -> Iterator[Callable[[float], None]]:
        """Yield a function that takes the share done, and shows it if the wait is long enough."""
        if self.is_small:
            yield lambda done: None
            return
        with progress_bar() as bar:
            what = self.paths[0].name if len(self.paths) == 1 else f"{len(self.paths):,} files"
            task = bar.add_task(f"Reading {what}", total=1)
            yield lambda done: bar.update(task, completed=done)

    def pieces(self, whole: bool = False) -> Iterator[Piece]:
        """Read every row once, in order."""
        remarks: dict[str, tuple[int, str]] = {}

        def count(kind: str, table: FileReader, lines: Sequence[int]) -> None:
            so_far, first = remarks.get(kind, (0, self.place(table, lines[0])))
            remarks[kind] = so_far + len(lines), first

        with self.progress() as show:
            for before, table in enumerate(self.tables):
                if table.titles:
                    count(TITLE, table, table.titles)
                for piece in self._pieces_of(table, whole):
                    for kind, lines in piece.batch.remarks.items():
                        count(kind, table, lines)
                    show((before + piece.batch.done) / len(self.tables))
                    yield piece
        self._remarks = remarks

    def _pieces_of(self, table: FileReader, whole: bool) -> Iterator[Piece]:
        with reading(table.path):
            for batch in table.batches(whole):
                numbers = [table.numbers(batch, name) for name in set(self.wanted.numbers)]
                yield Piece(table, batch, batch.cells.with_columns(numbers))

    def whole_table(self) -> pl.DataFrame:
        """Every row and column, less the columns with neither a name nor a value."""
        schema, first = self.whole_schema(), self.tables[0]
        rows = pl.concat(self.whole_rows(piece, schema) for piece in self.pieces(whole=True))
        names = zip(first.names(), first.header, strict=True)
        return rows.drop(name for name, given in names if not given and rows[name].is_null().all())

    def whole_schema(self) -> pl.Schema:
        """Every file's columns, matched by name, with types that hold them all."""
        empties = [self._respelt(pl.DataFrame(schema=table.schema())) for table in self.tables]
        with reading(self.paths[0]):
            return pl.concat(empties, how="diagonal_relaxed").schema

    def whole_rows(self, piece: Piece, schema: pl.Schema) -> pl.DataFrame:
        """A piece's own columns, in the form of `whole_schema`."""
        assert piece.batch.whole is not None
        rows = self._respelt(piece.batch.whole)
        if rows.schema == schema:
            return rows
        return pl.concat([pl.DataFrame(schema=schema), rows], how="diagonal_relaxed")

    def _respelt(self, rows: pl.DataFrame) -> pl.DataFrame:
        first = set(self.tables[0].names())
        spellings = {folded(name): name for name in sorted(first.difference(rows.columns))}
        others = [name for name in rows.columns if name not in first]
        return rows.rename({name: spellings.pop(folded(name), name) for name in others})


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a reader's failure into one message that names the file."""
    try:
        yield
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: permission denied. Ask for access.") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot read {path}: {cause}. It may be damaged or cut short; export it again."
        ) from error


def _open(path: Path, root: Path, wanted: Wanted, sheet: str | None) -> FileReader:
    """Open a file as what it is, whatever its name says."""
    with reading(path):
        with path.open("rb") as file:
            start = file.read(8)
        kind = next((kind for sign, kind in SIGNATURES.items() if start.startswith(sign)), None)
        if kind == "workbook":
            from evenhand.io.formats.excel import SheetReader

            return SheetReader(path, wanted, sheet)
        if sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out `sheet`.")
        if kind:
            folders = path.absolute().parent.parts[len(root.parts) :]
            return ParquetReader(path, kind, partition_values(folders), wanted)
        text = TextFile(path)
        head = text.head()
        if not head or head.isspace():
            raise InputError(f"{path} is empty. Export the table again.")
        if suffix_of(path) == ".json" or KINDS.get(suffix_of(path)) == "json" or head[:2] == b'{"':
            return JsonReader(text, head, wanted)
        if head.lstrip()[:9].lower().startswith((b"<html", b"<!doctype", b"<?xml", b"<table")):
            raise InputError(f"{path} holds HTML or XML. Open it, and save it as xlsx or CSV.")
        return CsvReader(text, head, wanted)
