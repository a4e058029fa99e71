"""Adding columns to a file in its own format, so that what it held is copied and not rewritten."""

import codecs
import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.data.files.delimited import DelimitedFile
from evenhand.data.files.jsonlines import JsonFile
from evenhand.data.files.paths import KINDS, suffix_of
from evenhand.data.files.records import Records
from evenhand.data.files.scan import Piece
from evenhand.data.files.table import Table
from evenhand.data.files.text import TextFile
from evenhand.errors import InputError

Extended = tuple[Piece, pl.DataFrame]  # rows that were read, and their new columns
Appender = Callable[[Iterable[Extended], Path], None]


def appender_for(tables: Sequence[Table], out: Path) -> Appender | None:
    """The way to copy these files to `out` as they are, if `out` is of their format."""
    table, suffix = tables[0], suffix_of(out)
    if all(isinstance(each, JsonFile) for each in tables) and KINDS.get(suffix) == "json":
        return lambda extended, path: _write_text(_json_lines(extended), path, None)
    if len(tables) > 1:
        return None
    if isinstance(table, DelimitedFile):
        fitting = ".tsv" if table.delimiter == "\t" else ".csv"
        own = suffix == suffix_of(table.path) and KINDS.get(suffix, "delimited") == "delimited"
        if own or suffix == fitting:
            return lambda extended, path: _write_text(_delimited(table, extended), path, table.text)
    if hasattr(table, "sheet") and out.suffix.lower() == ".xlsx":
        from evenhand.data.files.spreadsheets import extend_sheet

        return partial(extend_sheet, table)
    return None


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


def _delimited(table: DelimitedFile, extended: Iterable[Extended]) -> Iterator[bytes]:
    delimiter = table.delimiter
    for at, (piece, new) in enumerate(extended):
        if at == 0:
            yield table.preamble + _header(table, new)
        text = BytesIO()
        # The empty first column puts a delimiter before the new cells of each row.
        pl.DataFrame([pl.Series("\0", dtype=pl.Null).clear(new.height), *new]).write_csv(
            text, include_header=False, separator=delimiter, decimal_comma=table.marks == {","}
        )
        added = Records(text.getvalue(), delimiter)
        records, is_data = piece.batch.original
        lengths = np.zeros(len(is_data), np.int64)
        lengths[is_data] = added.ends - added.starts
        suffixes = np.delete(added.codes, added.ends)
        # A full-width row that is not data, such as a total, gets empty cells to stay full-width.
        padded = np.flatnonzero(~is_data & (records.widths == len(table.header)))
        places = np.repeat(np.cumsum(lengths)[padded], new.width)
        lengths[padded] = new.width
        yield records.with_suffixes(np.insert(suffixes, places, ord(delimiter)).tobytes(), lengths)


def _header(table: DelimitedFile, new: pl.DataFrame) -> bytes:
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
