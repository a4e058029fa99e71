"""Dates, and the weeks, months, quarters or years that they fall in."""

import polars as pl

from evenhand.errors import InputError

SPANS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}

_MOST_PERIODS = 24  # the shortest span that gives no more is chosen when none is named


def _parsed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.head(10).str.to_date("%Y-%m-%d", strict=False)


def days(text: pl.Series, source: str | None) -> pl.Series:
    """Read dates written as 2026-01-31. Other spellings are ambiguous, and are refused."""
    parsed = _parsed(text)
    if len(unread := text.filter(parsed.is_null() & text.is_not_null())):
        raise InputError(
            f"{source!r} has {unread[0]!r}, which is not a date such as 2026-01-31. Write dates "
            "that way, since day and month could be in either order."
        )
    return parsed


def period_names(text: pl.Series, column: str, every: str | None) -> pl.Series:
    """Name the period of each date. A column that names its periods itself is left as it is."""
    looks_dated = text.str.contains(r"^\s*\d+[-/.]\d+[-/.]\d+").any()
    if every is None and not looks_dated:
        return text
    dates = days(text, column)
    if every is None:
        distinct = dates.unique()
        few = (s for s in SPANS if distinct.dt.strftime(SPANS[s]).n_unique() <= _MOST_PERIODS)
        every = next(few, "year")
    return dates.dt.strftime(SPANS[every])
