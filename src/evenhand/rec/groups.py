"""The users' groups under one attribute."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.data.grouping import UNKNOWN_VALUES, Grouping, value_key
from evenhand.data.headers import find_columns
from evenhand.errors import InputError
from evenhand.rec.ragged import Indices
from evenhand.stats.arrays import Flags

UNKNOWN = -1
MOST_GROUPS = 256


@dataclass(frozen=True, eq=False)
class Groups:
    names: tuple[str, ...]
    codes: Indices  # each user's place in `names`, or UNKNOWN

    @property
    def known(self) -> Flags:
        return self.codes >= 0

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.codes[self.known], minlength=len(self.names))

    def census(self) -> str:
        """Count the groups, for a message."""
        counts = [f"{size:,} {name!r}" for name, size in zip(self.names, self.sizes, strict=True)]
        return ", ".join(counts[:8]) + (" and more" if len(counts) > 8 else "") or "none"

    def sample(self, sizes: Indices, seed: int) -> Flags:
        """Draw this many users from each group."""
        drawn = np.zeros(len(self.codes), bool)
        order = np.random.default_rng(seed).permutation(len(drawn))
        codes = self.codes[order]
        for code, size in enumerate(sizes):
            drawn[order[codes == code][:size]] = True
        return drawn

    def among(self, users: Flags) -> "Groups":
        """Forget everyone else's group."""
        return Groups(self.names, np.where(users, self.codes, UNKNOWN))

    def of_at_least(self, size: int) -> "Groups":
        """Forget the groups that are smaller."""
        kept = self.sizes >= size
        renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, UNKNOWN), UNKNOWN)
        names = tuple(name for name, keep in zip(self.names, kept, strict=True) if keep)
        return Groups(names, renumbered[self.codes])


def read_groups(
    users: pl.DataFrame, attribute: str, unknown: Sequence[str] = UNKNOWN_VALUES
) -> Groups:
    """Read a column of the users table. Spellings of one value take the commonest."""
    if users.width == 1:
        raise InputError(
            f"This log has no user attributes, so none named {attribute!r}. Add a users table "
            f"(such as users.csv) to its folder, with the columns user and {attribute}."
        )
    place = find_columns([attribute], users.columns[1:], "the users table")[attribute]
    column = users.to_series(place + 1).fill_null("").alias("value")
    grouping = Grouping((attribute,), unknown=unknown)
    counts = column.value_counts().sort("count", "value", descending=[True, False])
    parts = {value: grouping.part(attribute, value) for value in counts["value"]}
    shown = {value_key(part): part for part in reversed(parts.values()) if part is not None}
    if len(shown) > MOST_GROUPS:
        raise InputError(
            f"{attribute!r} has {len(shown):,} values, and the limit is {MOST_GROUPS}. Merge them "
            "into fewer groups, such as age bands."
        )
    numbers = {key: number for number, key in enumerate(sorted(shown))}
    codes = {value: numbers.get(value_key(part), UNKNOWN) for value, part in parts.items()}
    return Groups(
        tuple(shown[key] for key in numbers),
        column.replace_strict(codes, return_dtype=pl.Int64).to_numpy(),
    )
