"""Looking up each distinct value of some columns once, however many rows have it."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from evenhand.applying.rule import UnusableRowError
from evenhand.io.frames import as_text
from evenhand.stats.arrays import Ints

_DENSE = 2**16  # whole numbers under this serve as their own codes


def look_up_values(columns: Sequence[pl.Series], find: Callable[..., int | None], most: int) -> Any:
    """Each row's `find` of its values as text. It is called once for each combination of them."""
    codes, span = _codes(columns[0])
    for column in columns[1:]:
        more, width = _codes(column)
        codes, span = _codes(pl.Series(codes * width + more))
    example = np.full(span, -1)
    example[codes] = np.arange(len(codes))
    present = np.flatnonzero(example >= 0)
    texts = (as_text(column.gather(example[present])) for column in columns)
    found = [find(values) for values in zip(*texts, strict=True)]
    if None in found:
        raise UnusableRowError
    table = np.zeros(span, np.min_scalar_type(most))
    table[present] = found
    return table.take(codes)


def _codes(column: pl.Series) -> tuple[Ints, int]:
    """Small numbers that are equal where the values are, and a number above them all."""
    if column.dtype == pl.Binary:
        raise UnusableRowError
    if column.dtype == pl.String:
        column = column.cast(pl.Categorical(pl.Categories.random()))
    physical = column.to_physical()
    low, high = physical.min(), physical.max()
    if not (isinstance(low, int) and isinstance(high, int) and 0 <= low <= high < _DENSE):
        physical = physical.rank("dense")
        high = physical.max() or 0
    top = cast("int", high) + 1
    return physical.cast(pl.Int64).fill_null(top).to_numpy(), top + 1
