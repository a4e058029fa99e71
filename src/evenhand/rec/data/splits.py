"""Splits by time. A case's history holds only clicks that came before it."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.errors import InputError
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.data.readers.cells import read_times

DAY = 86_400
LAST_DATE = datetime(3000, 1, 1, tzinfo=UTC).timestamp()
TEST_SHARE = 0.2
VALIDATION_SHARE = 0.15
FEWEST_CLICKS = 3

Moment = float | str | date


@dataclass(frozen=True, eq=False)
class Cases:
    """Questions to put to a recommender: given a user's first `known` clicks, what came next?"""

    users: Indices
    known: Indices
    clicked: Ragged
    shown: Ragged | None = None  # the impression's items, where the cases are impressions

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Indices) -> Cases:
        shown = None if self.shown is None else self.shown.take(rows)
        return Cases(self.users[rows], self.known[rows], self.clicked.take(rows), shown)


@dataclass(frozen=True, eq=False)
class Split:
    trainable: Indices  # how many of each user's clicks training may read
    before_test: Indices  # how many come before the test
    validation: Cases
    test: Cases
    test_from: float | None  # None when each user's last click is the test
    after: float | None = None  # no case is from this time or before


def split_log(log: ClickLog, test_from: Moment | None = None, after: float | None = None) -> Split:
    """Hold out what happened from `test_from` on, and validate on what came just before.

    Without `test_from`, a log with marked impressions holds out about the last fifth of them.
    Any other log holds out each user's last click, and validates on the one before. With
    `after`, the test and the validation are shares of what happened after that time.
    """
    is_marked = len(log.impressions.clicked.values) > 0
    if test_from is None and after is None and not is_marked:
        return split_by_last_click(log)
    times = case_times(log)
    if after is not None:
        times = times[times > after]
    start = _default_start(times, log.dated) if test_from is None else seconds_of(test_from, log)
    earlier = times[times < start]
    validation_start = _start_of_last(earlier, VALIDATION_SHARE) if len(earlier) else start

    def clicks_before(moment: float) -> Indices:
        return log.clicks.where(log.times < moment).lengths

    def between(first: float, last: float) -> Cases:
        if is_marked:
            return _impression_cases(log, first, last)
        return _click_cases(log, (log.times >= first) & (log.times < last))

    return Split(
        trainable=clicks_before(validation_start),
        before_test=clicks_before(start),
        validation=between(validation_start, start),
        test=between(start, np.inf),
        test_from=start,
        after=after,
    )


def case_times(log: ClickLog) -> NDArray[np.float64]:
    """The times of what can be tested on: impressions with a click, or else clicks."""
    marked = log.impressions.times[log.impressions.clicked.lengths > 0]
    return marked if len(marked) else log.times


def split_by_last_click(log: ClickLog) -> Split:
    """Test on each user's last click. Users with too few clicks are only trained on."""
    lengths, rows = log.clicks.lengths, log.clicks.rows
    enough = lengths >= FEWEST_CLICKS
    from_end = np.where(enough[rows], lengths[rows] - log.clicks.positions, 0)
    return Split(
        trainable=lengths - 2 * enough,
        before_test=lengths - enough,
        validation=_click_cases(log, from_end == 2),
        test=_click_cases(log, from_end == 1),
        test_from=None,
    )


def describe_test(test_from: float | None, dated: bool) -> str:
    """Say in words what a split holds out."""
    if test_from is None:
        return "each user's last click"
    if dated and 0 <= test_from < LAST_DATE:
        return f"clicks from {datetime.fromtimestamp(test_from, UTC):%Y-%m-%d %H:%M:%S} on"
    return f"clicks from time {test_from:.15g} on"


def _click_cases(log: ClickLog, chosen: NDArray[np.bool_]) -> Cases:
    items = log.clicks.values[chosen]
    clicked = Ragged(items, np.arange(len(items) + 1))
    return Cases(log.clicks.rows[chosen], log.clicks.positions[chosen], clicked)


def _impression_cases(log: ClickLog, first: float, last: float) -> Cases:
    lists = log.impressions
    rows = np.flatnonzero(
        (lists.times >= first) & (lists.times < last) & (lists.clicked.lengths > 0)
    )
    return Cases(lists.users, lists.known, lists.clicked, lists.shown).take(rows)


def _start_of_last(times: NDArray[np.float64], share: float) -> float:
    return float(np.quantile(times, 1 - share, method="higher"))


def _default_start(times: NDArray[np.float64], dated: bool) -> float:
    start = _start_of_last(times, TEST_SHARE)
    midnight = float(round(start / DAY) * DAY)
    if dated and abs(np.mean(times >= midnight) - TEST_SHARE) <= TEST_SHARE / 2:
        return midnight
    return start


def seconds_of(moment: Moment, log: ClickLog) -> float:
    if isinstance(moment, float) and math.isfinite(moment):
        return float(moment)
    cell = pl.Series("test_from", [str(moment)])
    try:
        times, dated = read_times(cell, "the options")
    except InputError:
        raise InputError(
            f"`test_from` is {moment!r}. Give a date such as 2019-11-14T12:00, or a number."
        ) from None
    if dated and not log.dated:
        raise InputError(
            f"This log's times are plain numbers, so give `test_from` as one, not {moment!r}."
        )
    return float(times[0])
