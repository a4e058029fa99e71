"""Finding a plain table's columns by what they are for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from evenhand.io.headers import find_columns, folded
from evenhand.io.sources import open_table
from evenhand.rec.data.readers.cells import optional_text, read_ids


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What the columns of plain tables are called.

    Args:
        user: The user's id, in every table that has one.
        item: The item's id, in every table that has one.
        time: When an interaction happened: a number, or a date with the year first.
        title: The item's title. Optional.
        category: The item's category, or several joined by a vertical bar. Optional.
        provider: Who made the item, such as its author or publisher. Optional.
        impression: The id of the list in which the item was shown. Optional.
        clicked: Whether the item was clicked. Optional.

    Examples:
        >>> from evenhand import rec
        >>> clicks = {"who": ["u", "u"], "item": ["a", "b"], "time": [1, 2]}
        >>> items = {"item": ["a", "b"], "title": ["Jazz", "Cheese"]}
        >>> rec.log_from_tables(clicks, items, columns=rec.Columns(user="who"))
        ClickLog(1 users, 2 items, 2 clicks, 0 impressions)
    """

    user: str = "user"
    item: str = "item"
    time: str = "time"
    title: str = "title"
    category: str = "category"
    provider: str = "provider"
    impression: str = "impression"
    clicked: str = "clicked"


@dataclass
class TableReader:
    """Reads tables, each a path, a dict of arrays or a frame, and notes what it leaves out."""

    columns: Columns
    notes: list[str] = field(default_factory=list)

    def roles(
        self,
        data: Any,
        required: Sequence[str],
        optional: Sequence[str] = (),
        if_present: Sequence[str] = (),
    ) -> dict[str, pl.Series]:
        """Return the columns that there are. An `optional` one, if named, must be there."""
        names = {role: getattr(self.columns, role, role) for role in (*required, *optional)}
        needed = [name for role, name in names.items() if role in required or name != role]
        names |= {role: getattr(self.columns, role) for role in if_present}
        table = self._table(data, needed)
        header = set(map(folded, table.columns))
        names = {role: name for role, name in names.items() if folded(name) in header}
        places = find_columns(list(names.values()), table.columns, place(data, "the data"))
        return {role: table.to_series(places[name]) for role, name in names.items()}

    def users(self, data: Any) -> pl.DataFrame:
        """Read a table of users. Its other columns are attributes, and are kept as text."""
        table = self._table(data, [self.columns.user])
        ids = read_ids(table[self.columns.user], place(data, "the users")).alias("user")
        others = table.drop(self.columns.user, "user", strict=False)
        return pl.DataFrame([ids, *(optional_text(c) for c in others if not c.dtype.is_nested())])

    def _table(self, data: Any, required: Sequence[str]) -> pl.DataFrame:
        table = open_table(data, required=required)
        self.notes += table.notes
        return table.rows


def place(data: Any, otherwise: str) -> str:
    """Name a table in a message."""
    return os.fspath(data) if isinstance(data, str | os.PathLike) else otherwise
