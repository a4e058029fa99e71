"""Each person's draw: a number from 0 to 1 that depends only on a seed and their id.

The draw is the first 32 bits of the MD5 of `<seed>:<id>` in UTF-8, divided by 2³². A decision is
positive when the draw is under the probability. Saved policies and exported SQL rely on this, so
it never changes. MD5 is used because every SQL engine has it; nothing here is secret.

An id is hashed as canonical text, so that it survives a trip through a file or another type: it
is trimmed, A to Z are lowered, and a whole number loses its leading zeros, its thousands separators
and any `.0`.
"""

import re
from collections.abc import Iterable
from hashlib import md5

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.frames import EXACT_FLOATS
from evenhand.io.missing import MISSING_NUMBERS
from evenhand.io.validation import PADDING, RowCheck, is_blank, without_nan
from evenhand.stats.arrays import Flags, Floats, Ints

NO_DEFAULT = "Correct or remove those rows: no one is decided by default."
SPAN = 2**32

_BATCH = 16_384  # ids held as Python objects at once
_THOUSAND = "[,. '’\u00a0\u202f]([0-9]{3})"
# As Excel and Spark write a large number. `12e45` can be a hexadecimal id, so it is left alone.
ROUNDED_ID = re.compile(r"^ *-?[0-9]([.,][0-9]+[eE][+-]?|[eE][+-])[0-9]+ *$")
# Each, in turn, is replaced by what it captures.
WHOLE_IDS = (
    re.compile(r"^(-?)0*([0-9]+)(?:\.0+|,0)?$"),
    re.compile(f"^(-?[1-9][0-9]{{0,2}}){_THOUSAND}{f'(?:{_THOUSAND})?' * 3}(?:[.,]00?)?$"),
)


def id_text(value: int | str) -> str:
    """An id as it is hashed, apart from letter case. It is empty when the id is missing."""
    text = str(value).strip(PADDING)
    for pattern in WHOLE_IDS:
        if whole := pattern.match(text):
            return "".join(whole.groups(""))
    return text


def draws_of(seed: int, texts: Iterable[str]) -> Floats:
    """The draws for ids that are already `id_text`."""
    start = f"{seed}:".encode()
    digests = [md5(start + text.encode().lower(), usedforsecurity=False).digest() for text in texts]
    return np.frombuffer(b"".join(digests), ">u4")[::4].astype(np.float64) / SPAN


def draws(seed: int, ids: pl.Series) -> Floats:
    """The draws for a column of ids, none of which is unusable."""
    if ids.dtype.is_float() or ids.dtype.is_integer():
        whole = ids.cast(pl.Int64) if ids.dtype.is_float() else ids
        return draws_of(seed, whole.cast(pl.String).to_list())
    return draws_of(seed, map(id_text, ids.cast(pl.String).to_list()))


def id_checks(column: str, dtype: nw.dtypes.DType) -> list[RowCheck]:
    """Each way in which an id of this type can be unusable."""
    if dtype.is_nested() or dtype in (nw.Binary, nw.Boolean, nw.Datetime, nw.Duration, nw.Time):
        raise InputError(f"Column {column!r} holds {dtype}. Give an `id` of whole numbers or text.")
    checks = [RowCheck(column, is_blank(column, dtype), "missing", NO_DEFAULT)]
    if dtype.is_float():
        ids = without_nan(column)
        inexact = (ids.floor() != ids) | (ids.abs() >= EXACT_FLOATS.get(str(dtype), 0))
        checks.append(RowCheck(column, inexact, "not an exact whole number", NO_DEFAULT))
    elif not dtype.is_numeric():
        rounded = nw.col(column).cast(nw.String).str.contains(ROUNDED_ID.pattern)
        remedy = "Its last digits may be lost. Export the ids as text, or as whole numbers."
        checks.append(RowCheck(column, rounded, "written with an exponent", remedy))
    return checks


def is_usable_id(text: str) -> bool:
    """`id_checks`, for one id."""
    return text.strip(PADDING).lower() not in MISSING_NUMBERS and not ROUNDED_ID.match(text)


def decisions(probability: Floats, seed: int, ids: pl.Series) -> Flags:
    """Decide each row, drawing only where the probability is strictly between 0 and 1."""
    decided = probability >= 1
    chance = np.flatnonzero((probability > 0) & ~decided)
    for start in range(0, len(chance), _BATCH):
        rows = chance[start : start + _BATCH]
        decided[rows] = draws(seed, ids.gather(rows)) < probability[rows]
    return decided


def drawn_classes(chances: Floats, seed: int, ids: pl.Series) -> Ints:
    """The first class whose running chance passes each draw. Chances are (classes, rows)."""
    chosen = chances.argmax(axis=0)
    unsure = np.flatnonzero(chances.max(axis=0) < 1)
    reached = np.cumsum(chances[:-1, unsure], axis=0)
    chosen[unsure] = (draws(seed, ids.gather(unsure)) >= reached).sum(axis=0)
    return np.asarray(chosen)
