"""Limits of size, and the quick look at a table that refuses it before a full scan."""

import math
from collections.abc import Mapping

import narwhals as nw

from evenhand.counting.grid import MOST_EXACT_ROWS
from evenhand.counting.labels import continuous_error
from evenhand.counting.periods import DATED
from evenhand.counting.roles import Roles
from evenhand.errors import InputError
from evenhand.groups.encoding import MOST_GROUPS
from evenhand.io.sources import Source

MOST_SUBSETS = 1_000
MOST_STRATA = 1_000_000
MOST_CLASSES = 100

_GLANCE = 5_000
_FEWEST_IDS = 30
_ID_SHARE = 0.9


def check_distinct(column: str, distinct: int, rows: float, most: int = MOST_GROUPS) -> None:
    """Refuse a column that has too many values to be groups."""
    if distinct >= _FEWEST_IDS and distinct >= _ID_SHARE * rows:
        raise InputError(
            f"Column {column!r} looks like an id, or a measurement: {distinct:,} different values "
            f"in {rows:,.0f} rows. Name a column of groups instead, or cut a number with `bins`."
        )
    if distinct > most:
        raise InputError(
            f"Column {column!r} has at least {distinct:,} different values, and the limit is "
            f"{most:,}. If it is an id, name a column of groups instead; otherwise combine values "
            "with `merge` or `bins`."
        )


def glance(source: Source, roles: Roles, keys: Mapping[str, nw.Expr]) -> bool:
    """Refuse columns with far too many values. Say whether scores can be kept exactly."""
    if source.eager is not None:
        rows = len(source.eager)
        if rows <= MOST_EXACT_ROWS:
            return True
    head = source.frame.head(_GLANCE if source.eager is not None else MOST_EXACT_ROWS + 1)
    dated = (
        {"dates": nw.col("period").cast(nw.String).str.contains(DATED).cast(nw.Int64).sum()}
        if roles.period
        else {}
    )
    counts = head.with_columns(**keys).select(
        *(nw.col(name).n_unique() for name in keys), rows=nw.len(), **dated
    )
    distinct = source.collect(counts).fill_null(0).row(0, named=True)  # SQL's answer for no rows
    for name, column in roles.splits.items():
        # Spellings are not yet merged, so only what is far past the limit is refused here.
        if distinct[name] <= 2 * MOST_GROUPS or (name == "period" and distinct["dates"]):
            continue
        if name not in roles.controls:
            check_distinct(column, distinct[name], distinct["rows"])
        elif distinct[name] >= _ID_SHARE * distinct["rows"]:  # many small strata start so too
            whole = source.frame.select(values=keys[name].n_unique(), rows=nw.len())
            values, people = source.collect(whole).row(0)
            check_distinct(column, values, math.inf if roles.count else people, 2 * MOST_STRATA)
    for name, option in (("label", "positive"), ("decision", "selected")):
        if distinct.get(name, 0) > 2 * MOST_GROUPS:
            raise continuous_error(getattr(roles, name), option, f"over {2 * MOST_GROUPS:,}")
    return source.eager is None and distinct["rows"] <= MOST_EXACT_ROWS
