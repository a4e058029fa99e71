"""Ids, times and click marks in a plain table."""

import numpy as np
import polars as pl

from evenhand.counting.labels import NO_KEYS, YES_KEYS
from evenhand.errors import InputError
from evenhand.groups.values import WHOLE_NUMBER
from evenhand.io.frames import as_text
from evenhand.io.numbers import parse_numbers
from evenhand.io.validation import refuse_cells
from evenhand.io.writing.tables import ESCAPED_FORMULA
from evenhand.rec.data.log import ClickLog

AFTER_THE_LOG = 1e300  # the time of what was served at no stated time
# Year first is the only order that reads the same everywhere.
_DATE = (
    r"^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)"
    r"(?:[T ]\s*(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?)?"
    r"\s*(?:Z|UTC|(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?$"
)


def optional_text(cells: pl.Series) -> pl.Series:
    """Trim a column as text, with null where it is empty."""
    if cells.dtype.is_nested():
        raise InputError(f"The column {cells.name!r} holds lists. Give one value in each row.")
    return as_text(cells).str.strip_chars().replace("", None)


def optional_ids(cells: pl.Series) -> pl.Series:
    """Read ids as text, so that 7, 7.0 and "7" are one id, and "07" is another.

    The apostrophe that kept an id from being a formula in a CSV file is no part of it.
    """
    text = optional_text(cells)
    if cells.dtype.is_integer():
        return text
    return text.str.replace(WHOLE_NUMBER.pattern, "${1}").str.replace(ESCAPED_FORMULA, "${1}")


def read_ids(cells: pl.Series, where: str) -> pl.Series:
    ids = optional_ids(cells)
    refuse_cells(cells, ids.is_null(), "missing", "Fill them in, or remove those rows.", where)
    return ids


def read_numbers(cells: pl.Series, where: str) -> pl.Series:
    numbers = parse_numbers(cells)
    bad = ~numbers.is_finite().fill_null(False)
    refuse_cells(cells, bad, "not a number", "Correct them, or remove those rows.", where)
    return numbers


def read_times(cells: pl.Series, where: str) -> tuple[pl.Series, bool]:
    """Return times as floats, and whether they were dates, now in seconds since 1970 (UTC)."""
    if cells.dtype in (pl.Date, pl.Datetime):
        times, dated = cells.dt.epoch("us") / 1e6, True
    elif dated := cells.dtype == pl.String and bool(cells.str.contains(r"\d[-/.]\d+[-/.]\d").any()):
        times = _dates(cells.str.strip_chars())
    else:
        times = parse_numbers(cells)
    remedy = "Give every row a number, or every row a date, year first: 2019-11-14 09:30:00."
    refuse_cells(cells, ~times.is_finite().fill_null(False), "not a time", remedy, where)
    return times, dated


def served_times(cells: pl.Series, log: ClickLog, where: str) -> pl.Series:
    """Read when lists or vectors were made, on the clock of their log."""
    times, dated = read_times(cells, where)
    if dated and not log.dated:
        raise InputError(
            f"The times in {where} are dates, and the log's are plain numbers. Give both alike."
        )
    return times


def read_marks(cells: pl.Series, needed: pl.Series, where: str) -> pl.Series:
    """Read yes or no, with null where a mark is empty and not `needed`."""
    meanings = dict.fromkeys(YES_KEYS, True) | dict.fromkeys(NO_KEYS, False)
    text = optional_ids(cells).str.to_lowercase()
    marks = text.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    bad = marks.is_null() & (needed | text.is_not_null())
    refuse_cells(cells, bad, "not yes or no", "Write 1 for a click, and 0 for none.", where)
    return marks


def _dates(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(_DATE).struct.unnest()
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    day = pl.format("{}-{}-{}", "year", "month", "day").str.to_date("%Y-%m-%d", strict=False)
    offset = (hours * 3600 + minutes * 60) * pl.when(sign="-").then(-1).otherwise(1)
    seconds = day.dt.epoch("s") + hour * 3600 + minute * 60 + second - offset
    valid = (hour < 24) & (minute < 60) & (second < 61)
    return parts.select(pl.when(valid).then(seconds).otherwise(np.nan)).to_series()
