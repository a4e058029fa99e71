"""The files that the recommender writes."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from evenhand.io.paths import PathLike, suffix_of
from evenhand.io.sources import lazy_from
from evenhand.io.writing.tables import write_table

DESCRIPTION, WEIGHTS, WITHHELD = "model.json", "weights.safetensors", "withheld_users.csv"
CHECKPOINT = "checkpoint.safetensors"
ENCODER, ITEM_VECTORS = "user_encoder.onnx", "encoded_items.parquet"
NESTED_SUFFIXES = (".parquet", ".jsonl", ".ndjson")


def model_files(folder: Path) -> list[Path]:
    """List a model's files, so that none is written over."""
    return [folder / name for name in (DESCRIPTION, WEIGHTS, WITHHELD, CHECKPOINT)]


def write_batches(batches: Iterator[pl.DataFrame], out: PathLike) -> int:
    """Write batches as one file, without holding them all, and return the number of rows.

    In a format that has no lists, such as CSV, a vector becomes the columns v1, v2 and so on.
    """
    rows = 0

    def prepared(batch: pl.DataFrame) -> pl.DataFrame:
        nonlocal rows
        rows += batch.height
        if "vector" not in batch.columns or suffix_of(out) in NESTED_SUFFIXES:
            return batch
        numbers = batch["vector"].to_numpy()
        names = [f"v{place + 1}" for place in range(numbers.shape[1])]
        return batch.drop("vector").hstack(pl.from_numpy(numbers, names, orient="row"))

    first = prepared(next(batches))
    write_table(lazy_from(lambda: chain([first], map(prepared, batches)), first.schema), out)
    return rows
