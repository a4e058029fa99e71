"""Dates, and the weeks, months, quarters or years that they fall in."""

import polars as pl

from evenhand.errors import InputError
from evenhand.groups.grouping import UNKNOWN_ANYWHERE
from evenhand.io.missing import MISSING_TEXT
from evenhand.messages import listing

SPANS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}

DATED = r"^\s*[0-9]+[-/.][0-9]+[-/.][0-9]+"

_MOST_PERIODS = 24  # the shortest span that gives no more is chosen when none is named


def _parsed(text: pl.Series) -> pl.Series:
    # The year has to have four digits, or the day of 31-01-26 would be taken for it.
    return text.str.extract(r"^\s*([0-9]{4}-[0-9]{1,2}-[0-9]{1,2})(?:$|[\sTZ+-])").str.to_date(
        "%Y-%m-%d", strict=False
    )


def days(text: pl.Series, source: str | None) -> pl.Series:
    """Read dates written as 2026-01-31. Other spellings are ambiguous, and are refused."""
    parsed = _parsed(text)
    is_given = ~text.str.strip_chars().str.to_lowercase().is_in(MISSING_TEXT)
    if len(unread := text.filter(parsed.is_null() & is_given)):
        raise InputError(
            f"{source!r} has {unread[0]!r}, which is not a date such as 2026-01-31. Write dates "
            "that way, since day and month could be in either order."
        )
    return parsed


def period_names(text: pl.Series, column: str, every: str | None) -> pl.Series:
    """Name the period of each date. A column that names its periods itself is left as it is."""
    looks_dated = text.str.contains(DATED).any()
    if every is None and not looks_dated:
        _check_in_order(text.drop_nulls().str.strip_chars().str.to_lowercase(), column)
        return text
    dates = days(text, column)
    if every is None:
        distinct = dates.unique()
        few = (s for s in SPANS if distinct.dt.strftime(SPANS[s]).n_unique() <= _MOST_PERIODS)
        every = next(few, "year")
    return dates.dt.strftime(SPANS[every])


def _check_in_order(names: pl.Series, column: str) -> None:
    """Names sort in time order only if they differ in one number, or start from the year."""
    names = names.filter(~names.is_in(["", *UNKNOWN_ANYWHERE]))
    alike = names.str.replace_all("[0-9]+", "0").n_unique() <= 1
    if not (alike and names.str.contains(r"^\D*([0-9]*\D*$|[0-9]{4}\D)").all()):
        raise InputError(
            f"The order of the periods in {column!r} ({listing(names.sort(), 3)}) cannot be told "
            "from their names. Write them like 2026-01, 2026-Q1 or week 1; or use `by`."
        )
