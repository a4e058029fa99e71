"""`sensitive_features` as group codes, read by the same rules as an audit's group columns."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from narwhals.dependencies import is_into_dataframe

from evenhand.data.frames import eager_columns, to_series
from evenhand.data.grouping import Group, Grouping, Keys, spelling
from evenhand.errors import InputError, listing
from evenhand.stats.arrays import Ints

UNKNOWN = -1
MOST_GROUPS = 500


@dataclass(frozen=True)
class Groups:
    """The groups seen in `fit`. With several columns, they are the intersections."""

    columns: tuple[str, ...]
    members: tuple[Group, ...]

    def __len__(self) -> int:
        return len(self.members)

    @property
    def names(self) -> list[str]:
        return [group.name for group in self.members]

    def labels(self, codes: Ints) -> pl.Series:
        """Spell codes out as names, with null for unknown."""
        return pl.Series([*self.names, None]).gather(codes % (len(self) + 1))

    def table(self, codes: Ints) -> pl.DataFrame:
        """Spell codes out as the group columns, with null for unknown."""
        rows = [*(group.parts for group in self.members), [None] * len(self.columns)]
        schema = dict.fromkeys(self.columns, pl.String)
        return pl.DataFrame(rows, schema, orient="row")[codes % len(rows)]

    def codes(self, sensitive_features: Any) -> Ints:
        """Code new rows. A group that `fit` never saw is an error."""
        table = group_columns(sensitive_features)
        if table.width != len(self.columns):
            raise InputError(
                f"`sensitive_features` has {table.width} columns, and had {len(self.columns)} in "
                f"`fit`. Give the same ones: {listing(self.columns)}."
            )
        if set(table.columns) == set(self.columns):
            table = table.select(table[column] for column in self.columns)
        values, keys, index = _distinct(table)
        known = {group.keys: code for code, group in enumerate(self.members)} | {None: UNKNOWN}
        if unseen := [row for row, key in zip(values, keys, strict=True) if key not in known]:
            names = sorted({Group(tuple(map(spelling, row)), ()).name for row in unseen})
            raise InputError(
                f"`fit` never saw the group {listing(names)}; it saw {listing(self.names)}. "
                "Fit on rows that include it, or merge it into another group."
            )
        return np.array([known[key] for key in keys], dtype=np.int64)[index]


def read_groups(sensitive_features: Any, rows: Ints | None = None) -> tuple[Groups, Ints]:
    """Find the groups among `rows`, and each row's code."""
    table = group_columns(sensitive_features)
    values, keys, index = _distinct(table if rows is None else table[rows])
    spellings: dict[Keys, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for row, key, count in zip(values, keys, np.bincount(index), strict=True):
        if key is not None:
            spellings[key][tuple(map(spelling, row))] += count
    members = [Group(spellings[key].most_common(1)[0][0], key) for key in sorted(spellings)]
    groups = Groups(tuple(table.columns), tuple(members))
    if len(groups) < 2:
        raise InputError(
            f"`sensitive_features` holds {listing(groups.names) or 'no known group'} only, so "
            "there is nothing to compare. Give rows from two or more groups."
        )
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"`sensitive_features` holds {len(groups):,} groups, and the limit is {MOST_GROUPS}. "
            "Cut a number such as age into bands, or merge rare values."
        )
    known = {group.keys: code for code, group in enumerate(members)}
    return groups, np.array([known.get(key, UNKNOWN) for key in keys], dtype=np.int64)[index]


def group_columns(given: Any) -> pl.DataFrame:
    """Turn one column or several, in any container, into a table."""
    if given is None:
        raise InputError(
            "This needs each row's group: pass `sensitive_features`. To carry it through a "
            "Pipeline, a search or cross-validation, first call "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    if isinstance(given, Mapping) or is_into_dataframe(given):
        return eager_columns(given, None)
    if isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple):
        given = np.array(given, dtype=object)
    if isinstance(given, np.ndarray) and given.ndim == 2 and given.shape[1] > 1:
        return eager_columns({f"group_{at + 1}": each for at, each in enumerate(given.T)}, None)
    return to_series(str(getattr(given, "name", None) or "group"), given).to_frame()


def _distinct(table: pl.DataFrame) -> tuple[Sequence[Sequence[object]], list[Keys | None], Ints]:
    """Return the distinct rows, their keys, and which of them each row is."""
    index = np.zeros(len(table), dtype=np.int64)
    for column in table:
        text = column.cast(pl.String).fill_null("")
        levels = text.unique().sort()
        codes = text.cast(pl.Enum(levels)).to_physical().to_numpy()
        index = index * len(levels) + codes
        if table.width > 1:
            index = np.unique(index, return_inverse=True)[1]
    examples = np.zeros(index.max(initial=-1) + 1, dtype=np.int64)
    examples[index] = np.arange(len(index))
    values, grouping = table[examples].rows(), Grouping(tuple(table.columns))
    return values, [grouping.keys(row) for row in values], index
