"""`evenhand rec recommend`, `embed`, `rank` and `export`."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import polars as pl
from cyclopts import Parameter

from evenhand import rec
from evenhand.cli.output import check_outputs, warn
from evenhand.cli.rec.options import LogFlags
from evenhand.io.writing.tables import check_table_name
from evenhand.messages import printable
from evenhand.rec.data.readers.roles import TableReader
from evenhand.rec.output import ENCODER, ITEM_VECTORS, model_files, write_batches


def recommend(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    k: Annotated[int, Parameter(name=["--k", "-k"])] = 10,
    candidates: Path | None = None,
    keep_seen: bool = False,
    before_test: bool = False,
    times: int = 1,
    device: str = "cpu",
    reading: LogFlags = LogFlags(),
) -> None:
    """Write every user's top items: user, rank, item, score.

    Args:
        model: The folder that train saved.
        data: The log's folder. Its users and items may be new, and it needs no attribute.
        out: The file to write. Its suffix chooses the format.
        k: The length of each list.
        candidates: A table with an item column. Only these are recommended.
        keep_seen: Let a list include what the user has already clicked.
        before_test: Do not read the held-out clicks, so that audit can judge the lists by them.
        times: Write up to this many lists for each user, from along their history, for audit.
        device: cpu, cuda or cuda:N.
    """
    check_outputs([out], filter(None, [candidates]))
    loaded, log = _opened(model, data, out, device, reading)
    items = (
        None
        if candidates is None
        else TableReader(reading.columns).roles(candidates, ["item"])["item"]
    )
    with warnings.catch_warnings(record=True, action="always") as skipped:
        batches = loaded.list_batches(
            log, k, candidates=items, keep_seen=keep_seen, before_test=before_test, times=times
        )
    for each in skipped:
        warn(str(each.message))
    write_rows(batches, out)


def embed(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    before_test: bool = False,
    times: int = 1,
    device: str = "cpu",
    reading: LogFlags = LogFlags(),
) -> None:
    """Write every user's served vector: user, vector.

    Args:
        model: The folder that train saved.
        data: The log's folder.
        out: The file to write. In CSV, the vector is one column for each number.
        before_test: Do not read the held-out clicks.
        times: Write up to this many vectors for each user, from along their history.
        device: cpu, cuda or cuda:N.
    """
    loaded, log = _opened(model, data, out, device, reading)
    write_rows(loaded.vector_batches(log, before_test=before_test, times=times), out)


def rank(
    model: Path, data: Path, /, *, out: Path, device: str = "cpu", reading: LogFlags = LogFlags()
) -> None:
    """Order the items of each impression, with or without click marks.

    Args:
        model: The folder that train saved.
        data: The folder of a log with impressions.
        out: The file to write: impression, user, rank, item, score.
        device: cpu, cuda or cuda:N.
    """
    loaded, log = _opened(model, data, out, device, reading)
    write_rows(loaded.serve(log).impression_batches(), out)


def export(model: Path, data: Path, /, *, out: Path, reading: LogFlags = LogFlags()) -> None:
    """Write the item vectors as Parquet and the user encoder as ONNX, to serve elsewhere.

    Args:
        model: The folder that train saved.
        data: The folder of the log whose items are encoded.
        out: The folder to write in.
    """
    loaded, log = rec.load(model), reading.log(data)
    for note in log.notes:
        warn(note)
    loaded.export(log, out)
    print(printable(f"Wrote {out / ITEM_VECTORS} and {out / ENCODER}."))


def _opened(
    model: Path, data: Path, out: Path, device: str, reading: LogFlags
) -> tuple[rec.Recommender, rec.ClickLog]:
    check_outputs([out], reading.inputs(data, *model_files(model)))
    check_table_name(out)
    loaded, log = rec.load(model, device), reading.log(data)
    for note in log.notes:
        warn(note)
    return loaded, log


def write_rows(batches: Iterator[pl.DataFrame], out: Path) -> None:
    print(printable(f"Wrote {write_batches(batches, out):,} rows to {out}."))
