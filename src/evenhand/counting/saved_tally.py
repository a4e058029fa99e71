"""A tally's tables, as they are saved and as they are checked."""

from typing import Any

import msgspec
import polars as pl

from evenhand.balance import Balance
from evenhand.counting.batches import cell_keys
from evenhand.counting.roles import Roles
from evenhand.counting.scan import OPTIONAL_SUMS, OTHER, summands
from evenhand.schema import Count

_SIGNED = ("low", "high", "prediction", "error", "error2")


class SavedTable(msgspec.Struct):
    values: dict[str, list[str | None]]
    numbers: dict[str, list[float]]


class SavedTally(msgspec.Struct):
    options: dict[str, Any]
    exact: bool
    dropped: Count
    cells: SavedTable
    links: SavedTable | None
    balance: Balance | None = None
    batches: tuple[str, ...] = ()


def stored_table(table: pl.DataFrame) -> dict[str, dict[str, list[Any]]]:
    table = table.sort(cell_keys(table))
    return {
        "values": {each.name: each.to_list() for each in table if each.dtype == pl.String},
        "numbers": {each.name: each.to_list() for each in table if each.dtype != pl.String},
    }


def restored_table(stored: SavedTable, roles: Roles, *, links: bool = False) -> pl.DataFrame:
    types = dict.fromkeys(stored.values, pl.String) | dict.fromkeys(stored.numbers, pl.Float64)
    table = pl.DataFrame({**stored.values, **stored.numbers}, schema=types)
    keys = [
        *roles.splits,
        *(["label"] if roles.has_outcomes else []),
        *(["decision"] if roles.decision else []),
    ]
    sums = ["rows", *summands(roles), *(["low", "high"] if roles.ranked else [])]
    if links:
        keys += [OTHER + key for key in keys]
        sums = ["product", *(["passed", OTHER + "passed"] if roles.threshold else [])]
    needed = [name for name in sums if name not in OPTIONAL_SUMS]
    if set(keys) != stored.values.keys() or not stored.numbers.keys() >= set(needed):
        raise ValueError("its columns are not those of its options")
    if not links and not stored.numbers.keys() <= set(sums):
        raise ValueError("it has sums that its options do not call for")
    for name in stored.numbers:
        if not table[name].is_finite().all() or (name not in _SIGNED and (table[name] < 0).any()):
            raise ValueError(f"its {name} has a number that is negative or not finite")
    is_sound = [pl.lit(True)] if links else [pl.col("rows") >= 1, pl.col("rows") < 2**53]
    if links and roles.threshold:
        is_sound.append(pl.col("passed", OTHER + "passed") <= len(roles.threshold))
    is_sound += [pl.col("low") <= pl.col("high")] if "low" in sums else []
    is_sound += (
        [pl.col("chosen_people") <= pl.col("people") * (1 + 1e-9)]
        if "chosen_people" in sums
        else []
    )
    if len(table.filter(pl.all_horizontal(is_sound))) < len(table):
        raise ValueError("its counts do not agree with each other")
    return table


def check_agreement(cells: pl.DataFrame, links: pl.DataFrame | None, roles: Roles) -> None:
    if roles.ranked:
        levels = cells.select("low", "high").unique().sort("low")
        if (levels["low"][1:] <= levels["high"][:-1]).any():
            raise ValueError("its levels of scores overlap")
    if (links is None) == bool(roles.cluster):
        raise ValueError("it has links without a cluster, or a cluster without links")
    if links is not None:
        keys = [each.name for each in cells if each.dtype == pl.String]
        own = links.filter(*(pl.col(key).eq_missing(pl.col(OTHER + key)) for key in keys))
        if len(cells.join(own, keys, how="anti", nulls_equal=True)):
            raise ValueError("its links are not those of its cells")
