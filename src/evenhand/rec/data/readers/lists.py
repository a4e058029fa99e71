"""Any recommender's lists, and the clicks to judge them by."""

from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.validation import refuse_cells
from evenhand.messages import listing
from evenhand.rec.data.assembly import unknown_item_notes
from evenhand.rec.data.ids import look_up
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Ragged
from evenhand.rec.data.readers.cells import AFTER_THE_LOG, read_ids, read_numbers, served_times
from evenhand.rec.data.readers.roles import TableReader, place
from evenhand.rec.data.visits import Logged, visits_at
from evenhand.stats.arrays import run_starts


def read_lists(
    data: Any, log: ClickLog, reader: TableReader, skip_unknown_items: bool
) -> Logged[Ragged]:
    """Return the lists of the log's users, ordered by rank, or else by score, or else by row.

    A user may have one list for each time.
    """
    where = place(data, "the lists")
    found = reader.roles(data, ["user", "item"], ["rank", "score"], if_present=["time"])
    table = _pairs(found, where)
    if "rank" in found:
        table = table.with_columns(order=read_numbers(found["rank"], where))
    elif "score" in found:
        table = table.with_columns(order=-read_numbers(found["score"], where))
    else:
        table = table.with_row_index("order")
        reader.notes.append(f"With no rank or score in {where}, its rows were taken in order.")
    is_one_each = "rank" in found and table.n_unique(["user", "order"]) == len(table)
    if "time" in found and not is_one_each:
        table = table.with_columns(time=served_times(found["time"], log, where))
    remedy = "Give one list for each user, or tell a user's lists apart by a time column."
    for role, column, fault in (
        ("rank", "order", "already a rank of that user"),
        ("item", "item", "already in that user's list"),
    ):
        if role in found:
            repeated = table.select(~pl.struct("user", "time", column).is_first_distinct())
            refuse_cells(found[role], repeated.to_series(), fault, remedy, where)
    table = _matched(table, log, where, skip_unknown_items, reader.notes)
    users, times = table["user_row"].to_numpy(), table["time"].to_numpy()
    firsts = np.flatnonzero(run_starts(users, times))
    lists = Ragged(table["item_row"].to_numpy(), np.append(firsts, len(table)))
    return Logged(visits_at(log, users[firsts], times[firsts]), lists)


def read_clicks(data: Any, log: ClickLog, reader: TableReader, skip_unknown_items: bool) -> Ragged:
    """Return the distinct items that each of the log's users went on to click."""
    where = place(data, "the clicks")
    table = _pairs(reader.roles(data, ["user", "item"]), where).unique()
    table = _matched(table.with_columns(order=0), log, where, skip_unknown_items, reader.notes)
    items, users = table["item_row"].to_numpy(), table["user_row"].to_numpy()
    return Ragged.of_rows(items, users, log.users.height)


def _pairs(found: dict[str, pl.Series], where: str) -> pl.DataFrame:
    if found["user"].is_empty():
        raise InputError(f"There are no rows in {where}. Give one for each user and item.")
    ids = pl.DataFrame({role: read_ids(found[role], where) for role in ("user", "item")})
    return ids.with_columns(time=AFTER_THE_LOG)


def _matched(
    table: pl.DataFrame, log: ClickLog, where: str, skip_unknown_items: bool, notes: list[str]
) -> pl.DataFrame:
    table = table.with_columns(
        user_row=look_up(table["user"], log.users["user"]),
        item_row=look_up(table["item"], log.items["item"]),
    )
    notes += unknown_item_notes(table, where, skip_unknown_items)
    if (strangers := table.filter(pl.col("user_row").is_null())["user"].unique().sort()).len():
        notes.append(
            f"{strangers.len():,} users in {where} are not in the log, and were left out: "
            f"{listing(strangers, 3)}."
        )
    return table.drop_nulls().sort("user_row", -pl.col("time"), "order", "item_row")
