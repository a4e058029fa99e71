"""Moments at which users were served. A production log holds many for each user."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.stats.arrays import Flags, Floats, run_starts

REACH = 200  # how many clicks back a visit may be
MOST_VISITS = 30


@dataclass(frozen=True, eq=False)
class Visits:
    """In order of user, with each user's latest first."""

    users: Indices
    known: Indices  # how many of the user's clicks had been made

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def latest(self) -> Flags:
        return run_starts(self.users)

    def take(self, rows: Indices) -> Visits:
        return Visits(self.users[rows], self.known[rows])

    def until(self, known: Indices) -> Visits:
        """The same visits, knowing no more than this many of each of the log's users' clicks."""
        return Visits(self.users, np.minimum(self.known, known[self.users]))

    def thinned(self, most: int) -> Indices:
        """The rows of at most this many of each user's visits, evenly spaced from the latest."""
        firsts = np.flatnonzero(self.latest)
        steps = _spaced(np.diff(firsts, append=len(self)), most)
        return np.asarray(firsts[steps.rows] + steps.values)

    def histories(self, log: ClickLog, limit: int | None = None) -> Ragged:
        return log.histories(self.users, self.known, limit)

    def times(self, log: ClickLog) -> Floats:
        """The time of each visit's last click, or of the log's first if it has none."""
        times = np.append(log.times, log.times.min() if len(log.times) else 0.0)
        ends = np.where(self.known > 0, log.clicks.offsets[self.users] + self.known, 0)
        return np.asarray(times[ends - 1])


@dataclass(frozen=True, eq=False)
class Logged[Given: (Ragged, Vectors)]:
    """A list, or a vector, for each visit."""

    visits: Visits
    given: Given

    def take(self, rows: Indices) -> Logged[Given]:
        given = self.given.take(rows) if isinstance(self.given, Ragged) else self.given[rows]
        return Logged(self.visits.take(rows), given)

    def among(self, users: Flags, most: int = MOST_VISITS) -> Logged[Given]:
        """Keep at most this many visits for each of some of the log's users."""
        rows = self.visits.thinned(most)
        return self.take(rows[users[self.visits.users[rows]]])

    def covers(self, count: int) -> Flags:
        """Which of a log's `count` users have a visit."""
        return np.bincount(self.visits.users, minlength=count) > 0


def visits_along(log: ClickLog, users: Indices, known: Indices, most: int) -> Visits:
    """Space visits along each user's first `known` clicks, each at a time of its own."""
    steps = _spaced(np.clip(known[users], 1, REACH), most)
    visits = Visits(users[steps.rows], known[users][steps.rows] - steps.values)
    if most > 1:  # clicks that share a time are known together
        visits = visits_at(log, visits.users, visits.times(log)).until(known)
    return visits.take(np.flatnonzero(run_starts(visits.users, visits.times(log))))


def visits_at(log: ClickLog, users: Indices, times: Floats) -> Visits:
    return Visits(users, log.clicks_before(users, np.nextafter(times, np.inf)))


def _spaced(lengths: Indices, most: int) -> Ragged:
    """For each length, up to `most` whole numbers below it, evenly spaced from 0."""
    counts = np.minimum(lengths, most)
    rows = Ragged.of_lengths(np.empty(counts.sum()), counts)
    return Ragged(rows.positions * lengths[rows.rows] // counts[rows.rows], rows.offsets)
