"""Tables out: new files, and the user's own file with columns added."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import polars as pl

from evenhand.errors import InputError
from evenhand.io.destinations import check_destination, replacing
from evenhand.io.files import Files
from evenhand.io.formats.csv import CsvReader
from evenhand.io.headers import folded
from evenhand.io.paths import PathLike, suffix_of
from evenhand.io.reading import AS_FOUND
from evenhand.io.sources import lazy_from, read_table
from evenhand.io.writing.appending import Extended, appender_for, is_whole_workbook
from evenhand.messages import Message, listing, message

TEXT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
BINARY_SUFFIXES = (".parquet", ".xlsx")

# What a spreadsheet would run on opening a CSV file. `-3` and `+1 (555) 0100` are not.
_FORMULA_START = r"(=.|[+@-].*([A-Za-z]\(|\|.*!))"
FORMULA, ESCAPED_FORMULA = f"(?s)^{_FORMULA_START}", f"(?s)^'{_FORMULA_START}"


def check_table_name(path: PathLike) -> None:
    """Refuse, before any work is done, a name that tells no format that tables are written in."""
    if suffix_of(path) not in TEXT_SUFFIXES and Path(path).suffix.lower() not in BINARY_SUFFIXES:
        raise InputError(
            f"Cannot tell which format to write {path} in. End its name in .csv, .tsv, .jsonl "
            "(each with or without .gz), .parquet or .xlsx."
        )


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: PathLike) -> None:
    """Write a table in the format that the name's suffix calls for, whole or not at all."""
    check_table_name(path)
    with replacing(path) as scratch:
        _write(frame.lazy(), scratch, None)


def write_with_index(frame: Any, path: PathLike) -> None:
    """Write a pandas frame as Parquet, as pandas reads it back."""
    import pyarrow as pa

    with replacing(path) as scratch:
        try:
            frame.to_parquet(scratch)
        except pa.ArrowException, ValueError:  # a column of mixed types, which is written as text
            _write(read_table(frame).lazy(), scratch, None)


def write_sheets(tables: Mapping[str, pl.DataFrame], path: PathLike) -> None:
    """Write a workbook with a sheet for each table."""
    from evenhand.io.writing.excel import write_frames

    with replacing(path) as scratch:
        write_frames({name: _flat(table.lazy()) for name, table in tables.items()}, scratch)


def write_folder(tables: Mapping[str, pl.DataFrame], folder: Path, inputs: Iterable[Path]) -> None:
    """Write a CSV file for each table: all of them, or none."""
    inputs = list(inputs)
    folder.mkdir(exist_ok=True)
    with ExitStack() as files:
        for name, table in tables.items():
            check_destination(path := folder / f"{re.sub(r'[^A-Za-z0-9]+', '_', name)}.csv", inputs)
            _write(table.lazy(), files.enter_context(replacing(path)), None)


def extend_file(
    files: Files,
    out: PathLike,
    compute: Callable[[pl.DataFrame], pl.DataFrame],
    check_all: Callable[[], None] = lambda: None,
) -> tuple[int, list[str]]:
    """Copy a table to `out` with the columns that `compute` adds. Return its rows, and any notes.

    `compute` is given each batch of the requested columns, in order, and must return one row for
    each of its rows. It is given an empty batch only when the table has no rows. `check_all` can
    still refuse once it has seen them all.
    """
    check_destination(out, files.paths)
    append = appender_for(files.tables, Path(out))
    if append is None:
        check_table_name(out)
    schema = files.whole_schema() if append is None else None
    own = {folded(name) for name in schema or files.tables[0].header}
    hidden = [name for table in files.tables for name in getattr(table, "hidden", None) or ()]
    rows = 0

    def extended() -> Iterator[Extended]:
        nonlocal rows
        new = None
        for piece in files.pieces(whole=append is None):
            if new is None:
                new = compute(piece.columns)
                _check_new_columns(files, Path(out), new.columns, own)
            else:
                new = compute(piece.columns) if len(piece.batch.lines) else new.clear()
            rows += new.height
            yield piece, new

    with replacing(out) as scratch:
        if append is not None:
            append(extended(), scratch)
        else:
            assert schema is not None
            wholes = ((files.whole_rows(piece, schema), new) for piece, new in extended())
            batches = (whole.drop(hidden, strict=False).hstack(new) for whole, new in wholes)
            first = next(batches)
            table = lazy_from(lambda: chain([first], batches), first.schema)
            like = files.tables[0]
            _write(table, scratch, like if isinstance(like, CsvReader) else None)
        check_all()
    return rows, [*files.notes, *_not_kept(files, Path(out), hidden if append is None else [])]


def _check_new_columns(files: Files, out: Path, added: Sequence[str], own: Collection[str]) -> None:
    if clashes := [name for name in added if folded(name) in own]:
        raise InputError(
            f"{files.tables[0].title} already has a column {listing(clashes)}, which would be "
            "written over. Rename it, or give the new columns a `prefix`."
        )
    try:
        there = Files(out, files.wanted, AS_FOUND).tables[0].header if out.is_file() else None
    except InputError:
        return
    # `--out *.csv` names the first of the inputs. An earlier output has the new columns already.
    if there and not any(
        folded(name).endswith(folded(added[-1]).rpartition("_")[2]) for name in there
    ):
        raise InputError(
            f"{out} holds rows that are still to be decided, and is not written over. Choose "
            "another name, or remove it first."
        )


def _not_kept(files: Files, out: Path, hidden: Sequence[str]) -> Iterator[Message]:
    """Say what a copy of a workbook lacks."""
    first = files.tables[0]
    if not hasattr(first, "sheet") or (len(files.tables) == 1 and is_whole_workbook(first, out)):
        return
    text = "Only the table's values were copied: not formulas, styles or other sheets."
    if hidden:
        text += f" Hidden columns were left out: {listing(dict.fromkeys(hidden))}."
    elif getattr(first, "hidden", None) is None:
        text += " This format does not tell which columns are hidden, so any that were now show."
    yield message("values_only", text, hidden=list(hidden))


def _write(rows: pl.LazyFrame, path: Path, like: CsvReader | None) -> None:
    """Write rows. `like` is the text file that they came from, whose conventions are kept."""
    suffix = suffix_of(path)
    compression: Literal["gzip", "uncompressed"] = (
        "gzip" if path.suffix.lower() == ".gz" else "uncompressed"
    )
    if suffix == ".parquet":
        rows.sink_parquet(path)
    elif suffix in (".jsonl", ".ndjson"):
        rows.sink_ndjson(path, compression=compression, check_extension=False)
    elif suffix == ".xlsx":
        from evenhand.io.writing.excel import write_frames

        write_frames({"Sheet1": _flat(rows)}, path)
    else:
        kept = like.delimiter if like and like.delimiter != "\t" else ","
        (_flat(rows) if like else _without_formulas(_flat(rows))).sink_csv(
            path,
            separator="\t" if suffix == ".tsv" else kept,
            decimal_comma=like is not None and like.marks == {","},
            compression=compression,
            check_extension=False,
        )


def _flat(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Turn what a cell cannot hold into text: lists and structs as JSON, bytes as hex."""

    def as_text(cell: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if dtype.is_nested():
            text = pl.struct(v=cell).struct.json_encode().str.slice(len('{"v":')).str.head(-1)
            return pl.when(cell.is_not_null()).then(text)
        if dtype == pl.Binary:
            return cell.bin.encode("hex")
        if dtype == pl.Duration:
            return cell.dt.to_string("iso")
        return cell.cast(pl.String) if dtype in (pl.Categorical, pl.Enum) else cell

    columns = enumerate(rows.collect_schema().items())
    return rows.select(as_text(pl.nth(at), dtype).alias(name) for at, (name, dtype) in columns)


def _without_formulas(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Put an apostrophe before text that would otherwise become a formula."""
    names = pl.Series(rows.collect_schema().names(), dtype=pl.String)
    safe_names = dict(zip(names, names.str.replace(FORMULA, "'${0}"), strict=True))
    return rows.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${0}")).rename(safe_names)
