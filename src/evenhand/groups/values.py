"""What a value is, whatever container or spelling it came in."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from evenhand.stats.arrays import Ints

# 1.0 is how the code 1 looks once a missing value has turned its column into floats.
WHOLE_NUMBER = re.compile(r"^(-?[0-9]+)(?:\.0+|,0)$")


_FEW = 2_000  # for fewer cells, Python is done before a Polars query has started


def spelling(value: object) -> str:
    """A value as it is shown: single spaces and composed accents; empty when missing."""
    if value is None or value != value:
        return ""
    return _tidied(str(value))


@lru_cache(maxsize=4096)
def _tidied(text: str) -> str:
    # applying/sql/cells.py does the same in SQL.
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return whole[1] if (whole := WHOLE_NUMBER.match(text)) else text


def value_key(value: object) -> str:
    """A value as it is matched: `Female`, `female ` and `FEMALE` are one; `01` and `1` are two."""
    return spelling(value).lower()


def distinct_values(text: pl.Series) -> set[str | None]:
    return set((text.unique() if len(text) > _FEW else text).to_list())


def positions_in(text: pl.Series, values: Sequence[str | None]) -> Ints:
    """Where each cell is in `values`, whose first is None. Any other cell is placed there too."""
    if len(text) > _FEW:
        known = text.cast(pl.Enum([*filter(None, values)]), strict=False).to_physical()
        return (known.cast(pl.Int64) + 1).fill_null(0).to_numpy()
    position = {value: at for at, value in enumerate(values)}
    return np.array([position.get(cell, 0) for cell in text.to_list()], dtype=np.int64)


def natural_order(name: str) -> list[Any]:
    """Sort 2 before 10, and ignore case."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [[int(part) if at % 2 else part for at, part in enumerate(parts)], name]
