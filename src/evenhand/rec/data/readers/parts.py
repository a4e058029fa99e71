"""What each reader hands to `assemble`."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True, eq=False)
class Parts:
    """Clean tables. Ids are text, and a time is a float.

    `events` has user, item and time; with impressions, also `impression` (null for a click outside
    any) and `clicked`. `items` has item, title and category (a list), and `users` has user.
    """

    events: pl.DataFrame
    items: pl.DataFrame
    users: pl.DataFrame | None = None
    dated: bool = False
    notes: tuple[str, ...] = ()
