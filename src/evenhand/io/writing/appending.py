"""Adding columns to a file in its own format, so that what it held is copied and not rewritten."""

import codecs
import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, cast

import polars as pl

from evenhand.errors import InputError
from evenhand.io.files import Piece
from evenhand.io.formats.csv import CsvLines, CsvReader
from evenhand.io.formats.json import JsonReader
from evenhand.io.formats.parquet import BATCH_ROWS, ParquetReader
from evenhand.io.formats.reader import FileReader
from evenhand.io.formats.text import TextFile
from evenhand.io.paths import KINDS, suffix_of

if TYPE_CHECKING:
    from evenhand.io.formats.excel import SheetReader

_ROW_MARK = "\x1e"  # parts new rows, whose cells could hold a line break

Extended = tuple[Piece, pl.DataFrame]  # rows that were read, and their new columns
Appender = Callable[[Iterable[Extended], Path], None]


def appender_for(tables: Sequence[FileReader], out: Path) -> Appender | None:
    """The way to copy these files to `out` as they are, if `out` is of their format."""
    table, suffix = tables[0], suffix_of(out)
    if all(isinstance(each, JsonReader) for each in tables) and KINDS.get(suffix) == "json":
        return lambda extended, path: _write_text(_json_lines(extended), path, None)
    if len(tables) > 1:
        return None
    if isinstance(table, CsvReader):
        fitting = ".tsv" if table.delimiter == "\t" else ".csv"
        own = suffix == suffix_of(table.path) and KINDS.get(suffix, "delimited") == "delimited"
        if own or suffix == fitting:
            return lambda extended, path: _write_text(_delimited(table, extended), path, table.text)
    if is_whole_workbook(table, out):
        from evenhand.io.writing.xlsx_in_place import extend_workbook

        return partial(extend_workbook, cast("SheetReader", table))
    if hasattr(table, "sheet") and out.suffix.lower() == ".xlsx":
        from evenhand.io.writing.excel import extend_sheet

        return partial(extend_sheet, table)
    is_parquet = KINDS.get(suffix) == KINDS.get(suffix_of(table.path)) == "parquet"
    if is_parquet and isinstance(table, ParquetReader) and not table.partition:
        return partial(_extend_parquet, table.path)
    return None


def is_whole_workbook(table: FileReader, out: Path) -> bool:
    """Whether `out` can be a copy of an xlsx file, with all its sheets and formulas."""
    macros = {suffix_of(each) == ".xlsm" for each in (out, table.path)}
    return (
        bool(getattr(table, "package", None))
        and suffix_of(out) in (".xlsx", ".xlsm")
        and len(macros) == 1
    )


def _extend_parquet(source: Path, extended: Iterable[Extended], path: Path) -> None:
    """Keep every column's own Arrow type, and the metadata that holds pandas' index."""
    import pyarrow as pa
    from pyarrow import parquet

    added = (new.to_arrow() for _, new in extended)
    waiting = next(added)
    with parquet.ParquetFile(source) as stored:
        schema = reduce(pa.Schema.append, waiting.schema, stored.schema_arrow)
        with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
            for rows in stored.iter_batches(BATCH_ROWS):
                while len(waiting) < len(rows):
                    waiting = pa.concat_tables([waiting, next(added)])
                writer.write_table(
                    pa.table([*rows.columns, *waiting[: len(rows)].columns], schema=schema)
                )
                waiting = waiting[len(rows) :]
    for _ in added:  # reading to the end completes the reader's notes
        pass


def _write_text(chunks: Iterable[bytes], path: Path, like: TextFile | None) -> None:
    """Write UTF-8 chunks in the encoding of `like`, which is known by the time that it matters."""
    encoder = None
    with gzip.open(path, "wb", 6) if path.suffix.lower() == ".gz" else path.open("wb") as file:
        for chunk in chunks:
            if encoder is None and like and like.encoding not in (None, "utf-8"):
                encoder = codecs.getincrementalencoder(like.encoding)()
            try:
                file.write(encoder.encode(chunk.decode()) if encoder else chunk)
            except UnicodeEncodeError as error:
                raise InputError(
                    f"The new text {error.object[error.start]!r} cannot be written in the input's "
                    "encoding. Save the input as UTF-8."
                ) from error


def _delimited(table: CsvReader, extended: Iterable[Extended]) -> Iterator[bytes]:
    delimiter = table.delimiter
    for at, (piece, new) in enumerate(extended):
        if at == 0:
            yield table.preamble + _header(table, new)
        saved: CsvLines = piece.batch.original
        added = new.write_csv(
            include_header=False,
            separator=delimiter,
            line_terminator=_ROW_MARK,
            decimal_comma=table.marks == {","},
        )
        lines = pl.Series(saved.text.splitlines(keepends=True), dtype=pl.Binary).cast(pl.String)
        suffixes = pl.repeat("", len(lines), eager=True)
        suffixes.scatter(saved.data, delimiter + pl.Series([added]).str.split(_ROW_MARK)[0][:-1])
        # A full-width row that is not data, such as a total, gets empty cells to stay full-width.
        suffixes.scatter(saved.other_full_rows, delimiter * new.width)
        own = lines.str.strip_chars_end("\r\n")
        suffixes = suffixes.set(own == "", "")
        yield "".join((own + suffixes + lines.str.strip_prefix(own)).str.join("")).encode()


def _header(table: CsvReader, new: pl.DataFrame) -> bytes:
    delimiter = table.delimiter.encode()
    names = table.header_text.rstrip(b"\r\n")
    line_end = table.header_text[len(names) :]
    for _ in range(table.header_width - len(table.header)):
        names = names.rpartition(delimiter)[0]
    names += delimiter * (len(table.header) - table.header_width)
    added = new.clear().write_csv(separator=table.delimiter).encode().removesuffix(b"\n")
    return names + delimiter + added + (b"\r\n" if line_end == b"\r\n" else b"\n")


def _json_lines(extended: Iterable[Extended]) -> Iterator[bytes]:
    for piece, new in extended:
        objects = [line.rstrip()[:-1].rstrip() for line in piece.batch.original if line.strip()]
        additions = new.write_ndjson().encode().splitlines()
        yield b"".join(
            own + (b"" if own.endswith(b"{") else b",") + added[1:] + b"\n"
            for own, added in zip(objects, additions, strict=True)
        )
