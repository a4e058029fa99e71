"""Parquet and Arrow files, which Polars scans itself."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from evenhand.io.formats.reader import Batch, FileReader, Wanted
from evenhand.io.frames import UUID, uuid_text
from evenhand.io.headers import find_columns

BATCH_ROWS = 250_000
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def partition_values(folders: Sequence[str]) -> dict[str, str | None]:
    """The columns that folders named like `year=2024` stand for."""
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(key): None if text == NULL_PARTITION else unquote(text) for key, text in pairs}


def scan_columnar(path: Path, kind: str) -> pl.LazyFrame:
    """A Parquet or Arrow file, with any UUIDs as text."""
    read = pl.scan_parquet if kind == "parquet" else pl.scan_ipc
    rows = read(path.absolute(), glob=False, hive_partitioning=False)
    schema = rows.collect_schema()
    if not any(
        dtype == pl.Binary or isinstance(dtype, pl.BaseExtension) for dtype in schema.values()
    ):
        return rows
    import pyarrow as pa
    from pyarrow import parquet

    stored = parquet.read_schema(path) if kind == "parquet" else pa.ipc.open_file(str(path)).schema
    uuids = (
        at for at, each in enumerate(stored.types) if getattr(each, "extension_name", None) == UUID
    )
    return rows.with_columns(uuid_text(pl.nth(at), schema.dtypes()[at]) for at in uuids)


class ParquetReader(FileReader):
    """A file with typed columns, and those of the partition that it is in."""

    unit = "row"

    def __init__(
        self, path: Path, stored: pl.LazyFrame, partition: Mapping[str, str | None], wanted: Wanted
    ) -> None:
        self.stored, self.partition = stored, partition
        names = stored.collect_schema()
        self.scan = self.stored.with_columns(
            pl.lit(text, pl.String).alias(key)
            for key, text in partition.items()
            if key not in names
        )
        super().__init__(path, self.schema().names(), wanted)
        find_columns(wanted.columns, self.header, self.title)  # a scan cannot compare twins

    @cached_property
    def height(self) -> int:
        return int(self.stored.select(pl.len()).collect().item())

    @property
    def size(self) -> int:
        return self.height * 32

    def schema(self) -> pl.Schema:
        return self.scan.collect_schema()

    def requested(self) -> pl.LazyFrame:
        return self.scan.select(pl.nth(at).alias(name) for name, at in self.positions.items())

    def batches(self, whole: bool) -> Iterator[Batch]:
        scan, first = self.scan if whole else self.requested(), 1
        for rows in scan.collect_batches(chunk_size=BATCH_ROWS):
            yield self._batch(rows, first, whole)
            first += rows.height
        if first == 1:
            yield self._batch(scan.clear().collect(), first, whole)

    def _batch(self, rows: pl.DataFrame, first: int, whole: bool) -> Batch:
        lines = np.arange(first, first + rows.height)
        done = (first + rows.height) / (self.height + 1)
        return (
            Batch(self.requested_of(rows), lines, done, rows) if whole else Batch(rows, lines, done)
        )
