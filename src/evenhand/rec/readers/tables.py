"""Plain tables: interactions, items and users, as files or as frames."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from evenhand.data.headers import find_columns, folded
from evenhand.data.sources import read_table
from evenhand.rec.assembly import assemble
from evenhand.rec.log import ClickLog
from evenhand.rec.readers.cells import (
    optional_ids,
    optional_text,
    read_ids,
    read_marks,
    read_times,
)
from evenhand.rec.readers.parts import Parts


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What the columns of plain tables are called.

    Parameters
    ----------
    user
        The user's id, in every table that has one.
    item
        The item's id, in every table that has one.
    time
        When an interaction happened: a number, or a date with the year first.
    title
        The item's title.
    category
        The item's category, or several joined by a vertical bar. Optional.
    impression
        The id of the list in which the item was shown. Optional.
    clicked
        Whether the item was clicked. Optional.
    """

    user: str = "user"
    item: str = "item"
    time: str = "time"
    title: str = "title"
    category: str = "category"
    impression: str = "impression"
    clicked: str = "clicked"


def log_from_tables(
    interactions: Any,
    items: Any,
    users: Any = None,
    *,
    item_vectors: Any = None,
    columns: Columns | None = None,
    skip_unknown_items: bool = False,
) -> ClickLog:
    """Make a log from tables, each a path, a dict of arrays or a data frame.

    `interactions` has user, item and time, and may have `impression` and `clicked`. `items` has
    item and title, and may have `category`. `users` has user and any attributes, for some users or
    all. `item_vectors` has item and vector.
    """
    parts = read_plain(interactions, items, users, columns or Columns())
    return assemble(parts, item_vectors, skip_unknown_items)


def read_plain(interactions: Any, items: Any, users: Any, columns: Columns) -> Parts:
    where = place(interactions, "the interactions")
    found = read_roles(interactions, columns, ["user", "item", "time"], ["impression", "clicked"])
    times, dated = read_times(found["time"], where)
    events = pl.DataFrame(
        {role: read_ids(found[role], where) for role in ("user", "item")} | {"time": times}
    )
    impressions = optional_ids(found.get("impression", pl.Series([None] * events.height)))
    clicked = impressions.is_null()
    if "clicked" in found:
        needed = clicked if "impression" not in found else ~clicked
        clicked = read_marks(found["clicked"], needed, where).fill_null(True)
    events = events.with_columns(impression=impressions, clicked=clicked)
    notes: tuple[str, ...] = ()
    if idle := (impressions.is_null() & ~clicked).sum():
        notes = (f"{idle:,} interactions are neither clicks nor in an impression, and are unused.",)
    people = None if users is None else read_users(users, columns)
    return Parts(events, _items(items, columns), people, dated, notes)


def read_users(data: Any, columns: Columns) -> pl.DataFrame:
    """Read a table of users. Its other columns are attributes, and are kept as text."""
    table = read_table(data, required=[columns.user])
    ids = read_ids(table[columns.user], place(data, "the users")).alias("user")
    others = (each for each in table.drop(columns.user, "user", strict=False))
    return pl.DataFrame([ids, *(optional_text(c) for c in others if not c.dtype.is_nested())])


def read_roles(
    data: Any, columns: Columns, required: Sequence[str], optional: Sequence[str]
) -> dict[str, pl.Series]:
    """Read a table's columns by their roles. One that the user has named must be there."""
    usual = {each.name: each.default for each in fields(columns)}
    names = {role: getattr(columns, role, role) for role in (*required, *optional)}
    needed = [
        name for role, name in names.items() if role in required or name != usual.get(role, role)
    ]
    table = read_table(data, required=needed)
    present = {
        role: name for role, name in names.items() if folded(name) in map(folded, table.columns)
    }
    places = find_columns(list(present.values()), table.columns, place(data, "the data"))
    return {role: table.to_series(places[name]) for role, name in present.items()}


def place(data: Any, otherwise: str) -> str:
    """Name a table in a message."""
    return os.fspath(data) if isinstance(data, str | os.PathLike) else otherwise


def _items(data: Any, columns: Columns) -> pl.DataFrame:
    found = read_roles(data, columns, ["item", "title"], ["category"])
    categories = found.get("category", pl.Series([None] * len(found["item"])))
    if not categories.dtype.is_nested():
        categories = optional_ids(categories).str.split("|")
    names = pl.element().cast(pl.String).str.strip_chars().replace("", None).drop_nulls()
    return pl.DataFrame(
        {
            "item": read_ids(found["item"], place(data, "the items")),
            "title": optional_text(found["title"]),
            "category": categories.cast(pl.List(pl.String)).list.eval(names).fill_null([]),
        }
    )
