"""One or many files as a single table, read in order."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from evenhand.errors import InputError
from evenhand.io.formats.csv import CsvReader
from evenhand.io.formats.json import JsonReader
from evenhand.io.formats.non_data import TITLE, remark
from evenhand.io.formats.parquet import ParquetReader, partition_values, scan_columnar
from evenhand.io.formats.reader import Batch, FileReader, Wanted
from evenhand.io.formats.statistics import read_statistics_file
from evenhand.io.formats.text import TextFile
from evenhand.io.frames import EXACT_FLOATS
from evenhand.io.headers import folded
from evenhand.io.paths import KINDS, PathLike, find_files, sampled_digest, suffix_of
from evenhand.io.pipes import with_pipes_spooled
from evenhand.io.reading import AS_FOUND, Reading
from evenhand.messages import listing, message, quantity
from evenhand.progress import progress_bar

SMALL_BYTES = 16 << 20
_LEAST_COPY = 256  # bytes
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
        self, data: PathLike | Sequence[PathLike], wanted: Wanted, reading: Reading = AS_FOUND
    ) -> None:
        self._data, self.skipped = with_pipes_spooled(data), list[Path]()
        self.paths, self.wanted = find_files(self._data, self.skipped), wanted
        root = Path(os.path.commonpath([path.absolute().parent for path in self.paths]))
        if isinstance(data, str | os.PathLike) and Path(data).is_dir():
            root = Path(data).absolute()
        self.tables = [_open(path, root, wanted, reading) for path in self.paths]
        _refuse_copies(self.tables)
        self.is_small = sum(table.size for table in self.tables) <= SMALL_BYTES
        self._remarks: dict[str, tuple[int, str]] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out, as found by the last complete pass."""
        first, last, count = self.paths[0], self.paths[-1], len(self.paths)
        text = f"Read {count:,} files, from {first} to {last}."
        many = [message("several_files", text, files=count)] if count > 1 else []
        own = [note for table in self.tables for note in table.notes][:3]
        if self.skipped:
            names = listing(map(str, self.skipped))
            text = (
                f"Did not read {quantity(len(self.skipped), 'file')} not named as a table: "
                f"{names}. If any is one, name it."
            )
            many.append(message("skipped_files", text, files=len(self.skipped)))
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
        with failures_named(table.path):
            for batch in table.batches(whole):
                numbers = [table.numbers(batch, name) for name in set(table.wanted.numbers)]
                yield Piece(
                    table, batch, table.without_twins(batch.cells.with_columns(numbers), batch)
                )

    def whole_table(self) -> pl.DataFrame:
        """Every row and column, less the columns with neither a name nor a value."""
        schema, first = self.whole_schema(), self.tables[0]
        rows = pl.concat(self.whole_rows(piece, schema) for piece in self.pieces(whole=True))
        names = zip(first.names(), first.header, strict=True)
        return rows.drop(name for name, given in names if not given and rows[name].is_null().all())

    def whole_schema(self) -> pl.Schema:
        """Every file's columns, matched by name, with types that hold them all."""
        empties = [self._respelt(pl.DataFrame(schema=table.schema())) for table in self.tables]
        with failures_named(self.paths[0]):
            return pl.concat(empties, how="diagonal_relaxed").schema

    def whole_rows(self, piece: Piece, schema: pl.Schema) -> pl.DataFrame:
        """A piece's own columns, in the form of `whole_schema`."""
        assert piece.batch.whole is not None
        rows = self._respelt(piece.batch.whole)
        if rows.schema == schema:
            return rows
        for column in rows:
            is_widened = column.dtype.is_integer() and schema[column.name].is_float()
            if is_widened and (column.cast(pl.Float64).abs() >= EXACT_FLOATS["Float64"]).any():
                raise InputError(
                    f"Column {column.name!r} holds long whole numbers in {piece.table.title}, and "
                    "fractions in another file, so its last digits would be lost. Save it as one "
                    "type."
                )
        return pl.concat([pl.DataFrame(schema=schema), rows], how="diagonal_relaxed")

    def _respelt(self, rows: pl.DataFrame) -> pl.DataFrame:
        first = set(self.tables[0].names())
        spellings = {folded(name): name for name in sorted(first.difference(rows.columns))}
        others = [name for name in rows.columns if name not in first]
        return rows.rename({name: spellings.pop(folded(name), name) for name in others})


@contextmanager
def failures_named(path: Path) -> Iterator[None]:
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


def _open(path: Path, root: Path, wanted: Wanted, reading: Reading) -> FileReader:
    """Open a file as what it is, whatever its name says."""
    with failures_named(path):
        with path.open("rb") as file:
            start = file.read(8)
        kind = next((kind for sign, kind in SIGNATURES.items() if start.startswith(sign)), None)
        if kind == "workbook":
            from evenhand.io.formats.excel import SheetReader

            return SheetReader(path, wanted, reading.sheet)
        if reading.sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out `sheet`.")
        if kind:
            folders = path.absolute().parent.parts[len(root.parts) :]
            return ParquetReader(path, scan_columnar(path, kind), partition_values(folders), wanted)
        if KINDS.get(suffix_of(path)) == "statistics":
            return ParquetReader(
                path, read_statistics_file(path, wanted, reading).lazy(), {}, wanted
            )
        text = TextFile(path, reading.codec())
        head = text.head()
        if not head or head.isspace():
            raise InputError(f"{path} is empty. Export the table again.")
        is_json = suffix_of(path) == ".json" or KINDS.get(suffix_of(path)) == "json"
        if is_json or re.match(rb'(\[\s*)?\{\s*"', head):
            return JsonReader(text, head, wanted)
        if head.lstrip()[:9].lower().startswith((b"<html", b"<!doctype", b"<?xml", b"<table")):
            raise InputError(f"{path} holds HTML or XML. Open it, and save it as xlsx or CSV.")
        return CsvReader(text, head, wanted)


def _refuse_copies(tables: Sequence[FileReader]) -> None:
    """A file and its copy are one batch. Partitions, and files of a row or two, can be alike."""
    by_size = defaultdict(list)
    for table in tables if len(tables) > 1 else ():
        is_small = 0 < table.size < _LEAST_COPY or getattr(table, "height", None) == 0
        if not (is_small or "=" in table.path.parent.name):
            by_size[table.path.stat().st_size].append(table.path)
    for paths in (each for each in by_size.values() if len(each) > 1):
        digests: dict[bytes, Path] = {}
        for path in paths:
            if (first := digests.setdefault(sampled_digest(path), path)) != path and filecmp.cmp(
                first, path, False
            ):
                raise InputError(
                    f"{path} is a copy of {first}, so everyone in it would count twice. Give one "
                    "of them."
                )
