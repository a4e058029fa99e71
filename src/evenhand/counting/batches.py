"""Telling one batch of rows from another, so that none is counted twice."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.counting.grid import MOST_EXACT_ROWS
from evenhand.io.paths import sampled_digest

_TELLING = 25  # two batches have the same counts with a chance of about e to the minus this
_LEAST_ROWS = 64  # fewer can be the same, row for row, by chance


def batch_id(
    cells: pl.DataFrame, paths: Sequence[Path] = (), rows: pl.DataFrame | None = None
) -> str:
    """A name that the same batch gets each time that it is counted, wherever it can be known.

    Its counts are enough, unless they are few enough to recur. Then its files or rows tell.
    """
    keys = cell_keys(cells)
    digest = hashlib.sha256(cells.select(*sorted(keys), "rows").sort(pl.all()).write_csv().encode())
    if "people" in cells.columns:
        digest.update(f"{cells['people'].sum():.6g}".encode())
    if not are_telling(cells):
        if paths:
            digest.update(b"".join(map(sampled_digest, paths)))
        if not paths or cells["rows"].sum() < _LEAST_ROWS:
            digest.update(_source(paths, rows))
    return digest.hexdigest()[:16]


def _source(paths: Sequence[Path], rows: pl.DataFrame | None) -> bytes:
    if paths:
        return str([path.resolve() for path in paths]).encode()
    if rows is not None and len(rows) >= _LEAST_ROWS:
        return rows.head(MOST_EXACT_ROWS).select(pl.all().cast(pl.String)).write_csv().encode()
    return secrets.token_bytes(16)


def are_telling(cells: pl.DataFrame) -> bool:
    """Whether another batch is all but sure to have other counts."""
    counts = cells["people" if "people" in cells.columns else "rows"].to_numpy()
    return bool(np.log(4 * np.pi * counts.clip(1)).sum() / 2 > _TELLING)


def cell_keys(table: pl.DataFrame) -> list[str]:
    return [each.name for each in table if each.dtype == pl.String or each.name in ("low", "high")]


def is_sum_of(whole: pl.DataFrame, parts: Sequence[pl.DataFrame]) -> bool:
    """Whether some cells are just those of the others together."""
    if len(parts) < 2 or whole["rows"].sum() != sum(part["rows"].sum() for part in parts):
        return False
    keys = [key for key in cell_keys(whole) if key not in ("low", "high")]
    one, other = (
        pl.concat(each.select(*keys, "rows") for each in side).group_by(keys).sum().sort(keys)
        for side in ([whole], parts)
    )
    return one.equals(other) and bool(whole["rows"].sum() >= _LEAST_ROWS)
