"""Plain tables: interactions, items and users, as files or as frames."""

from typing import Any

import polars as pl

from evenhand.rec.data.assembly import assemble
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.cells import (
    optional_ids,
    optional_text,
    read_ids,
    read_marks,
    read_times,
)
from evenhand.rec.data.readers.parts import Parts
from evenhand.rec.data.readers.roles import Columns, TableReader, place


def log_from_tables(
    interactions: Any,
    items: Any = None,
    users: Any = None,
    *,
    item_vectors: Any = None,
    columns: Columns | None = None,
    skip_unknown_items: bool = False,
) -> ClickLog:
    """Make a log from tables, each a path, a dict of arrays or a data frame.

    `interactions` has user, item and time, and may have `impression` and `clicked`. `items` has
    item, and may have `title`, `category` and `provider`; without it, items are known by their ids
    alone. `users` has user and any attributes, for some users or all. `item_vectors` has item and
    vector.

    Examples:
        >>> from evenhand import rec
        >>> clicks = {"user": ["u", "u"], "item": ["a", "b"], "time": [1, 2]}
        >>> items = {"item": ["a", "b"], "title": ["Jazz", "Cheese"]}
        >>> rec.log_from_tables(clicks, items)
        ClickLog(1 users, 2 items, 2 clicks, 0 impressions)
    """
    parts = read_plain(interactions, items, users, columns or Columns())
    return assemble(parts, item_vectors, skip_unknown_items)


def read_plain(interactions: Any, items: Any, users: Any, columns: Columns) -> Parts:
    where = place(interactions, "the interactions")
    reader = TableReader(columns)
    found = reader.roles(interactions, ["user", "item", "time"], ["impression", "clicked"])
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
    if idle := (impressions.is_null() & ~clicked).sum():
        reader.notes.append(f"{idle:,} interactions are not clicks or impressions, and are unused.")
    people = None if users is None else reader.users(users)
    items = events.select(pl.col("item").unique().alias(columns.item)) if items is None else items
    return Parts(events, _items(items, reader), people, dated, tuple(reader.notes))


def _items(data: Any, reader: TableReader) -> pl.DataFrame:
    found = reader.roles(data, ["item"], ["title", "category", "provider"])
    blank = pl.Series([None] * len(found["item"]))
    categories = found.get("category", blank)
    if not categories.dtype.is_nested():
        categories = optional_ids(categories).str.split("|")
    names = pl.element().cast(pl.String).str.strip_chars().replace("", None).drop_nulls()
    columns = {
        "item": read_ids(found["item"], place(data, "the items")),
        "title": optional_text(found.get("title", blank)),
        "category": categories.cast(pl.List(pl.String)).list.eval(names).fill_null([]),
    }
    if "provider" in found:
        columns["provider"] = optional_ids(found["provider"])
    if "title" not in found:
        reader.notes.append("The items have no titles. If a column holds them, name it as `title`.")
    return pl.DataFrame(columns)
