"""`sensitive_features` as group codes, read by the same rules as an audit's group columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from narwhals.dependencies import is_into_dataframe

from evenhand.errors import InputError
from evenhand.groups.encoding import MOST_GROUPS, UNKNOWN, cross, encode_column
from evenhand.groups.grouping import Group, Grouping
from evenhand.io.frames import eager_columns, to_series
from evenhand.messages import listing
from evenhand.stats.arrays import Ints

MOST_FITTED_GROUPS = 500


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
        if sensitive_features is None:
            raise InputError(
                "This estimator needs each row's group to predict: pass `sensitive_features`. "
                "scikit-learn's own scorers cannot, so in a search or cross-validation use "
                "evenhand.estimators.scorer, as in scoring=scorer('f1'), with metadata routing "
                "on. cross_val_predict cannot pass it at all."
            )
        table = group_columns(sensitive_features)
        if table.width != len(self.columns):
            raise InputError(
                f"`sensitive_features` has {table.width} columns, and had {len(self.columns)} in "
                f"`fit`. Give the same ones: {listing(self.columns)}."
            )
        if set(table.columns) == set(self.columns):
            table = table.select(table[column] for column in self.columns)
        members, codes = _encoded(table, MOST_GROUPS)
        known = {group.keys: code for code, group in enumerate(self.members)}
        if names := [group.name for group in members if group.keys not in known]:
            raise InputError(
                f"`fit` never saw the group {listing(names)}; it saw {listing(self.names)}. "
                "Fit on rows that include it, or merge it into another group."
            )
        return np.array([*(known[group.keys] for group in members), UNKNOWN])[codes]


def read_groups(sensitive_features: Any, rows: Ints | None = None) -> tuple[Groups, Ints]:
    """Find the groups among `rows`, and each row's code."""
    table = group_columns(sensitive_features)
    members, codes = _encoded(table if rows is None else table[rows], MOST_FITTED_GROUPS)
    groups = Groups(tuple(table.columns), tuple(members))
    if len(groups) < 2:
        raise InputError(
            f"`sensitive_features` holds {listing(groups.names) or 'no known group'} only, so "
            "there is nothing to compare. Give rows from two or more groups."
        )
    return groups, codes


def group_columns(given: Any) -> pl.DataFrame:
    """Turn one column or several, in any container, into a table."""
    if given is None:
        raise InputError(
            "This needs each row's group: pass `sensitive_features`. To carry it through a "
            "Pipeline, a search or cross-validation, first call "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    if getattr(given, "nlevels", 1) > 1:
        given = given.to_frame(index=False)
    if isinstance(given, Mapping) or is_into_dataframe(given):
        return eager_columns(given, None)
    if isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple):
        given = np.array(given, dtype=object)
    if isinstance(given, np.ndarray) and given.ndim == 2 and given.shape[1] > 1:
        return eager_columns({f"group_{at + 1}": each for at, each in enumerate(given.T)}, None)
    return to_series(str(getattr(given, "name", None) or "group"), given).to_frame()


def _encoded(table: pl.DataFrame, most: int) -> tuple[list[Group], Ints]:
    grouping = Grouping(tuple(table.columns))
    columns = {column.name: encode_column(column, grouping) for column in table}
    return cross(columns, "Cut a number such as age into bands, or merge rare values.", most)
