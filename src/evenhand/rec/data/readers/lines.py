"""Files with one record a line, no header and no quoting, as MIND and MovieLens publish them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evenhand.errors import InputError
from evenhand.io.formats.text import TextFile


def read_lines(path: Path) -> pl.DataFrame:
    """Return the lines that are not blank, as `text`, with the number of each `line`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path, or put the file there.")
    text = b"".join(TextFile(path).chunks()).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = pl.read_lines(text or b"\n", name="text", row_index_name="line", row_index_offset=1)
    lines = lines.filter(pl.col("text").str.contains(r"\S"))
    if lines.is_empty():
        raise InputError(f"{path} is empty. Fetch it again.")
    return lines


def read_records(
    path: Path, separator: str, names: Sequence[str], *, more: bool = False
) -> pl.DataFrame:
    """Cut each line into the named fields. With `more`, further fields are kept as `rest`."""
    lines = read_lines(path)
    found = pl.col("text").str.count_matches(separator, literal=True) + 1
    wrong = found < len(names) if more else found != len(names)
    expected = f"{len(names)} fields separated by {separator!r} ({', '.join(names)})"
    refuse_lines(lines.filter(wrong), path, "text", f"do not have {expected}")
    fields = pl.col("text").str.splitn(separator, len(names) + 1)
    records = lines.select("line", fields.struct.rename_fields([*names, "rest"])).unnest("text")
    return records.with_columns(pl.col(*names).str.strip_chars())


def refuse_lines(bad: pl.DataFrame, path: Path, column: str, fault: str) -> None:
    """Stop if there are `bad` records, saying how many, and where the first is."""
    if bad.height:
        raise InputError(
            f"In {path}, {bad['line'].n_unique():,} line(s) {fault}. The first is line "
            f"{bad['line'][0]:,}: {str(bad[column][0])[:60]!r}. Correct or remove them."
        )
