"""The users' groups under one attribute."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.groups.encoding import UNKNOWN, cross, encode_column, renumbered
from evenhand.groups.grouping import Grouping
from evenhand.io.headers import find_columns
from evenhand.rec.data.ragged import Indices
from evenhand.stats.arrays import Flags

MOST_USER_GROUPS = 256


@dataclass(frozen=True, eq=False)
class UserGroups:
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

    def among(self, users: Flags) -> UserGroups:
        """Forget everyone else's group."""
        return UserGroups(self.names, np.where(users, self.codes, UNKNOWN))

    def keeping(self, kept: Flags) -> UserGroups:
        """Forget the other groups."""
        names = tuple(name for name, keep in zip(self.names, kept, strict=True) if keep)
        return UserGroups(names, renumbered(kept)[self.codes])


def user_groups(users: pl.DataFrame, attribute: str) -> UserGroups:
    """Read a column of the users table. Spellings of one value take the commonest."""
    if users.width == 1:
        raise InputError(
            f"This log has no user attributes, so none named {attribute!r}. Add a users table "
            f"(such as users.csv) to its folder, with the columns user and {attribute}."
        )
    place = find_columns([attribute], users.columns[1:], "the users table")[attribute]
    column = encode_column(users.to_series(place + 1).alias(attribute), Grouping((attribute,)))
    remedy = "Merge them into fewer groups, such as age bands."
    groups, codes = cross({attribute: column}, remedy, MOST_USER_GROUPS)
    return UserGroups(tuple(group.name for group in groups), codes)
