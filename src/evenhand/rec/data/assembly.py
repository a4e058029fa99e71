"""Clean tables in, a ClickLog out. The order of the rows never matters."""

import zlib
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.errors import InputError
from evenhand.messages import listing
from evenhand.rec.data.ids import look_up
from evenhand.rec.data.log import ClickLog, Impressions, clicks_before
from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.data.readers.parts import Parts
from evenhand.rec.data.readers.vectors import read_vectors
from evenhand.stats.arrays import run_starts

TIE_SEED = 2021


def assemble(parts: Parts, item_vectors: Any = None, skip_unknown_items: bool = False) -> ClickLog:
    """Number and order a log."""
    events, notes = parts.events, list(parts.notes)
    if "impression" not in events.columns:
        events = events.with_columns(impression=pl.lit(None, pl.String), clicked=True)
    items, users = _catalogue(parts.items, notes), events.select("user").unique()
    if parts.users is not None:
        users = one_row_each(parts.users, "user").join(users, on="user", how="full", coalesce=True)
    users = users.sort("user")

    events = events.with_columns(
        item_row=look_up(events["item"], items["item"]),
        user_row=look_up(events["user"], users["user"]),
    )
    notes += unknown_item_notes(events, "the log", skip_unknown_items)
    events = events.drop("user", "item").drop_nulls("item_row")
    lists = _lists(events)
    source = look_up(events["impression"], lists["impression"]).fill_null(-1)
    events = events.drop("impression").with_columns(source=source)
    clicks, times, sources = _sequences(events, lists, users["user"], items["item"], notes)
    return ClickLog(
        items=items,
        users=users,
        clicks=clicks,
        times=times,
        sources=sources,
        impressions=_impressions(events, lists, clicks, times),
        dated=parts.dated,
        item_vectors=None if item_vectors is None else _vectors(item_vectors, items["item"], notes),
        notes=tuple(notes),
    )


def unknown_item_notes(entries: pl.DataFrame, where: str, skip: bool) -> list[str]:
    """Refuse entries whose `item_row` is null or, if they are to be skipped, count them."""
    unknown = entries.filter(pl.col("item_row").is_null())["item"]
    if unknown.is_empty():
        return []
    found = (
        f"{unknown.len():,} entries in {where} name an item that is not among the items: "
        f"{listing(unknown.unique().sort(), 5)}."
    )
    if not skip:
        raise InputError(f"{found} Add them there, or leave them out with `skip_unknown_items`.")
    return [f"{found} They were left out."]


def one_row_each(table: pl.DataFrame, key: str) -> pl.DataFrame:
    table = table.unique(maintain_order=True)
    if (repeated := table.filter(pl.col(key).is_duplicated())[key].unique().sort()).len():
        raise InputError(
            f"These {key}s are each described in more than one way: {listing(repeated, 5)}. "
            f"Keep one row for each {key}."
        )
    return table


def _catalogue(items: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    if items.is_empty():
        raise InputError("There are no items. Give one row for each item.")
    items = one_row_each(items, "item").sort("item").with_columns(pl.col("title").fill_null(""))
    if 0 < (untitled := (items["title"] == "").sum()) < len(items):
        notes.append(f"{untitled:,} items have no title, and are ranked without one.")
    # Equal scores then fall in an order that owes nothing to the ids or to the file.
    return items[np.argsort(_scrambled(_checksums(items["item"])), kind="stable")]


def _vectors(data: Any, items: pl.Series, notes: list[str]) -> NDArray[np.float32]:
    ids, given = read_vectors(data, "item", items)
    vectors = np.full((len(items), given.shape[1]), np.nan, np.float32)
    vectors[look_up(ids, items)] = given
    if bare := len(items) - len(ids):
        notes.append(f"{bare:,} items have no pretrained vector, and are ranked without one.")
    return vectors


def _sequences(
    events: pl.DataFrame, lists: pl.DataFrame, users: pl.Series, items: pl.Series, notes: list[str]
) -> tuple[Ragged, NDArray[np.float64], Indices]:
    """Put each user's clicks in order, and return them with their times and impressions."""
    clicks = events.filter("clicked").select("user_row", "item_row", "time", "source")
    user, item, time, source = (column.to_numpy(writable=True) for column in clicks)
    is_listed = source >= 0
    time[is_listed] = lists["time"].gather(source[is_listed]).to_numpy()
    draw = _scrambled(_checksums(users)[user] << np.uint64(32) | _checksums(items)[item])
    order = np.lexsort((draw, source, time, user))
    for column in (user, item, time, source):
        column[:] = column[order]
    first = run_starts(user, item, time, source)
    sequences = Ragged.of_rows(item[first], user[first], len(users))
    if repeats := np.count_nonzero(~first):
        notes.append(f"{repeats:,} clicks repeat another's user, item and time, and count once.")
    if idle := np.count_nonzero(sequences.lengths == 0):
        notes.append(f"{idle:,} of the {len(users):,} users have no clicks.")
    if lists.height and (source < 0).all():
        notes.append("No impression has a click marked, so none is trained or tested on.")
    elif clickless := lists.height - len(np.unique(source[source >= 0])):
        notes.append(
            f"{clickless:,} of the {lists.height:,} impressions have no click, and are not "
            "trained or tested on."
        )
    return sequences, time[first], source[first]


def _checksums(ids: pl.Series) -> NDArray[np.uint64]:
    # Polars' own hash may change between releases, which would change every split.
    return np.array([zlib.crc32(each.encode(), TIE_SEED) for each in ids.to_list()], np.uint64)


def _scrambled(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Apply SplitMix64's finaliser."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)


def _lists(events: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each impression, which is timed by its earliest entry."""
    lists = (
        events.drop_nulls("impression")
        .group_by("impression")
        .agg(pl.col("user_row", "time").min(), last_user=pl.col("user_row").max())
        .sort("time", "impression")
    )
    if (shared := lists.filter(pl.col("user_row") != pl.col("last_user"))["impression"]).len():
        raise InputError(
            f"These impressions each belong to more than one user: {listing(shared, 5)}. "
            "Give every list that was shown its own id."
        )
    return lists


def _impressions(
    events: pl.DataFrame, lists: pl.DataFrame, clicks: Ragged, times: NDArray[np.float64]
) -> Impressions:
    entries = (
        events.filter(pl.col("source") >= 0)
        .group_by("source", "item_row")
        .agg(pl.col("clicked").any())
        .sort("source", "item_row")
    )
    shown = Ragged.of_rows(entries["item_row"].to_numpy(), entries["source"].to_numpy(), len(lists))
    users, when = lists["user_row"].to_numpy(), lists["time"].to_numpy()
    return Impressions(
        ids=lists["impression"],
        users=users,
        times=when,
        known=clicks_before(clicks, times, users, when),
        shown=shown,
        clicked=shown.where(entries["clicked"].to_numpy()),
    )
