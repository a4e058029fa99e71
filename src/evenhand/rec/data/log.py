"""A click log, in the one form that every reader gives and every other part takes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.provenance import Origin
from evenhand.rec.data.ragged import Indices, Ragged


@dataclass(frozen=True, eq=False)
class Impressions:
    """Lists that were shown, in time order."""

    ids: pl.Series
    users: Indices
    times: NDArray[np.float64]
    known: Indices  # how many of the user's clicks came strictly before
    shown: Ragged
    clicked: Ragged  # item rows; empty where nothing is marked as clicked

    def __len__(self) -> int:
        return len(self.users)


@dataclass(frozen=True, eq=False, repr=False)
class ClickLog:
    """Who clicked what, and when. Users and items are numbered by their row in the two tables.

    Make one with `read_log` or `log_from_tables`.

    Examples:
        >>> from evenhand.demos.news_log import simulated_news
        >>> simulated_news(users=200).log().users.columns
        ['user', 'gender', 'against_type']
    """

    items: pl.DataFrame  # item, title, category (a list), and perhaps provider
    users: pl.DataFrame  # user, then any attributes as text
    clicks: Ragged  # each user's items, oldest first
    times: NDArray[np.float64]  # of each click
    sources: Indices  # the impression of each click, or -1
    impressions: Impressions
    dated: bool = False  # times are seconds since 1970, and not some other count
    item_vectors: NDArray[np.float32] | None = None  # NaN where an item has none
    notes: tuple[str, ...] = ()  # whatever the reader left out or filled in, with counts
    folder: Path | None = None
    origin: Origin = field(default_factory=Origin)  # the files read, and with which options

    def __repr__(self) -> str:
        return (
            f"ClickLog({self.users.height:,} users, {self.items.height:,} items, "
            f"{len(self.times):,} clicks, {len(self.impressions):,} impressions)"
        )

    def histories(self, users: Indices, known: Indices, limit: int | None = None) -> Ragged:
        """Return the latest `limit` of each user's first `known` clicks."""
        return self.clicks.take(users, 0 if limit is None else np.maximum(known - limit, 0), known)

    def clicks_before(self, users: Indices, times: NDArray[np.float64]) -> Indices:
        """Count each user's clicks that came strictly before a time."""
        return clicks_before(self.clicks, self.times, users, times)

    def popularity(self, known: Indices) -> Indices:
        """Count each item's clicks among every user's first `known`."""
        early = self.histories(np.arange(self.users.height), known)
        return np.bincount(early.values, minlength=self.items.height)

    def origin_of(self, call: str, before: Sequence[Any], options: Mapping[str, Any]) -> Origin:
        """Record a call whose arguments are `before`, then this log, if all are files."""
        given = {**self.origin.options, **options}
        values = [
            *before,
            *(
                each
                for value in given.values()
                for each in (value if isinstance(value, list) else [value])
            ),
        ]
        plain = all(isinstance(value, str | int | float | os.PathLike) for value in values)
        if self.folder is None or not plain:
            return Origin()
        paths = [Path(each) for each in values if isinstance(each, str | os.PathLike)]
        files = Origin.of(filter(os.path.isfile, paths), ()).files
        arguments = [os.fspath(each) for each in (*before, self.folder)]
        return Origin(call, {"arguments": arguments, **given}, {**files, **self.origin.files})


def clicks_before(
    clicks: Ragged, times: NDArray[np.float64], users: Indices, when: NDArray[np.float64]
) -> Indices:
    # Complex numbers sort by their real part, then their imaginary part: by user, then by time.
    return np.searchsorted(clicks.rows + 1j * times, users + 1j * when) - clicks.offsets[users]
