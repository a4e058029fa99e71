"""Any recommender's lists, and the clicks to judge them by."""

from typing import Any

import polars as pl

from evenhand.errors import InputError
from evenhand.io.validation import refuse_cells
from evenhand.messages import listing
from evenhand.rec.data.assembly import look_up, unknown_item_notes
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Ragged
from evenhand.rec.data.readers.cells import read_ids, read_numbers
from evenhand.rec.data.readers.roles import TableReader, place


def read_lists(data: Any, log: ClickLog, reader: TableReader, skip_unknown_items: bool) -> Ragged:
    """Return each of the log's users' list, ordered by rank, or else by score, or else by row."""
    where = place(data, "the lists")
    found = reader.roles(data, ["user", "item"], ["rank", "score"])
    table = _pairs(found, where)
    if "rank" in found:
        table = table.with_columns(order=read_numbers(found["rank"], where))
        repeated = table.select(~pl.struct("user", "order").is_first_distinct()).to_series()
        fault = "already a rank of that user"
        refuse_cells(found["rank"], repeated, fault, "Give one list for each user.", where)
    elif "score" in found:
        table = table.with_columns(order=-read_numbers(found["score"], where))
    else:
        table = table.with_row_index("order")
        reader.notes.append(f"With no rank or score in {where}, its rows were taken in order.")
    repeated = table.select(~pl.struct("user", "item").is_first_distinct()).to_series()
    fault = "already in that user's list"
    refuse_cells(found["item"], repeated, fault, "Give one list for each user.", where)
    return _by_user(table, log, where, skip_unknown_items, reader.notes)


def read_clicks(data: Any, log: ClickLog, reader: TableReader, skip_unknown_items: bool) -> Ragged:
    """Return the distinct items that each of the log's users went on to click."""
    where = place(data, "the clicks")
    table = _pairs(reader.roles(data, ["user", "item"]), where).unique()
    return _by_user(table.with_columns(order=0), log, where, skip_unknown_items, reader.notes)


def _pairs(found: dict[str, pl.Series], where: str) -> pl.DataFrame:
    if found["user"].is_empty():
        raise InputError(f"There are no rows in {where}. Give one for each user and item.")
    return pl.DataFrame({role: read_ids(found[role], where) for role in ("user", "item")})


def _by_user(
    table: pl.DataFrame, log: ClickLog, where: str, skip_unknown_items: bool, notes: list[str]
) -> Ragged:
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
    table = table.drop_nulls().sort("user_row", "order", "item_row")
    items, users = table["item_row"].to_numpy(), table["user_row"].to_numpy()
    return Ragged.of_rows(items, users, log.users.height)
