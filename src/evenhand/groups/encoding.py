"""The one encoder of groups: spellings merged, names in their natural order, columns crossed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.groups.grouping import Group, Grouping, joined
from evenhand.groups.values import distinct_values, natural_order, positions_in, value_key
from evenhand.io.frames import as_text
from evenhand.messages import message
from evenhand.stats.arrays import Flags, Floats, Ints

UNKNOWN = -1  # the code of an unknown group
MOST_GROUPS = 2_000


class Encoded(NamedTuple):
    """A column as places in `names`."""

    names: Sequence[str]
    codes: Ints


class Distinct(NamedTuple):
    """A column's distinct values as text, of which the first is None; and each row's place."""

    values: list[str | None]
    places: Ints

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        text = column if column.dtype == pl.String else as_text(column)
        values = [None, *filter(None, distinct_values(text))]
        return cls(values, positions_in(text, values))

    def sizes(self, people: Floats | None = None) -> Floats:
        """How many people have each value. Unless given, a row is one person."""
        return np.bincount(self.places, people, len(self.values)).astype(np.float64)


def encode_names(spellings: Sequence[str | None], sizes: Floats) -> Encoded:
    """Code names that this many people have. Those with one key take their commonest spelling."""
    by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, size in zip(spellings, sizes.tolist(), strict=True):
        if name is not None:
            by_key[value_key(name)][name] += size
    commonest = (max(sorted(each), key=each.__getitem__) for each in by_key.values())
    return _coded(spellings, sorted(commonest, key=natural_order))


def encode_values(
    grouping: Grouping, column: str, values: Sequence[str | None], sizes: Floats
) -> Encoded:
    """Code the distinct values of `grouping.expression(column)`. Bins keep their own order."""
    spellings = [grouping.part(column, value) for value in values]
    if column in grouping.bins and column not in grouping.merge:
        return _coded(spellings, grouping.bin_names(column))
    return encode_names(spellings, sizes)


def encode_column(column: pl.Series, grouping: Grouping) -> Encoded:
    """Code each row. A column that is cut into bins has to hold numbers."""
    distinct = Distinct.of(grouping.values(column))
    names, codes = encode_values(grouping, column.name, distinct.values, distinct.sizes())
    return Encoded(names, codes[distinct.places])


def cross(
    columns: Mapping[str, Encoded], remedy: str, most: int = MOST_GROUPS
) -> tuple[list[Group], Ints]:
    """The intersections that occur, and each row's. A row is unknown if it is in any column."""
    index = np.zeros(len(next(iter(columns.values())).codes), dtype=np.int64)
    unknown = np.zeros(len(index), dtype=bool)
    parts: list[tuple[str, ...]] = [()]
    for names, codes in columns.values():
        unknown |= codes == UNKNOWN
        crossed = np.where(unknown, 0, index * len(names) + codes)
        present = np.bincount(crossed[~unknown], minlength=1) > 0
        if present.sum() > most:
            name = joined(columns)
            text = f"{name!r} has {present.sum():,} groups, and the limit is {most:,}. {remedy}"
            raise InputError(message("too_many_groups", text, attribute=name, limit=most))
        index = (np.cumsum(present) - 1)[crossed]
        places = (divmod(code, len(names)) for code in np.flatnonzero(present).tolist())
        parts = [(*parts[before], names[name]) for before, name in places]
    index[unknown] = UNKNOWN
    return [Group(each, tuple(map(value_key, each))) for each in parts], index


def renumbered(kept: Flags) -> Ints:
    """Each group's code once those that are not kept count as unknown; then unknown's own."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, UNKNOWN), UNKNOWN)


def _coded(spellings: Sequence[str | None], names: Sequence[str]) -> Encoded:
    code = {value_key(name): at for at, name in enumerate(names)}
    return Encoded(names, np.array([code.get(value_key(name), UNKNOWN) for name in spellings]))
