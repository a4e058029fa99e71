"""How far apart curves of the outcome rate against the score are: on average, and in stretches."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenhand.stats.arrays import Floats, Ints, share
from evenhand.stats.intervals import chi_square_p

LEAST_STRETCH = 0.05  # of a group's people

_MEAN_ABSOLUTE_NORMAL = math.sqrt(2 / math.pi)
_STRETCH_LENGTHS = (1, 3, 6, 12, 24, 48)  # in strata


class Differences(NamedTuple):
    """Two curves' differences in bins, along the last axis.

    `slack` is how far missing outcomes could move each, and `middle` is halfway between the curves.
    """

    value: Floats
    variance: Floats
    slack: Floats
    middle: Floats
    weight: Floats

    def distance(self, z: float) -> Floats:
        """The mean of |difference|, its two limits, and the mean rate on the rarer side.

        Noise alone makes the mean positive, so the lower limit first takes off what noise would
        give. It is never under that of the signed mean, which is sharper where the sign is steady.
        """
        weight = share(self.weight, self.weight.sum(axis=-1, keepdims=True))

        def mean(values: Floats) -> Floats:
            return np.asarray((weight * values).sum(axis=-1))

        size, margin = np.abs(self.value), z * np.sqrt(mean(weight * self.variance))
        noise = _MEAN_ABSOLUTE_NORMAL * np.sqrt(self.variance)
        low = np.maximum(
            mean(np.maximum(size - self.slack, 0) - noise),
            np.abs(mean(self.value)) - mean(self.slack),
        )
        high = np.minimum(mean(size + self.slack) + margin, 1)
        rarer = mean(np.minimum(self.middle, 1 - self.middle))
        return np.array([mean(size), np.maximum(low - margin, 0), high, rarer])

    def p_value(self) -> float:
        """The χ² test that one pair of curves is the same in every bin."""
        seen = self.variance > 0
        statistic = float((self.value[seen] ** 2 / self.variance[seen]).sum())
        return chi_square_p(statistic, int(seen.sum())) if seen.any() else math.nan


def distance_ratio(distance: Floats, rarer: Floats) -> Floats:
    """The lower curve over the higher, where they are this far apart around this rate."""
    return share(np.maximum(rarer - distance / 2, 0), rarer + distance / 2, 1.0)


class StretchRates(NamedTuple):
    """Outcome rates in stretches of the score, their effective sizes, and their slack."""

    value: Floats
    size: Floats
    slack: Floats


@dataclass(frozen=True)
class OutcomeCurves:
    """Effective counts shaped (groups, strata). Strata are narrow; `bins` starts runs of them.

    `efficiency` is how many independent people each of those counts for, which is 1 unless weights
    differ along the score or by outcome. A missing outcome is in `unseen` and `total`, and counts
    as half a positive. Groups are compared only inside strata, with Mantel-Haenszel weights, so
    scores that they do not share play no part.
    """

    positive: Floats
    unseen: Floats
    total: Floats
    score: Floats
    efficiency: Floats
    bins: Ints

    def of_groups(self, groups: Ints) -> OutcomeCurves:
        names = ("positive", "unseen", "total", "score", "efficiency")
        return replace(self, **{name: getattr(self, name)[groups] for name in names})

    def binned(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bins, axis=-1)

    def from_diagonal(self) -> Differences:
        """Each group's outcome rate less its score."""
        total = self.binned(self.total)
        seen, expected, slack = (
            share(self.binned(each), total, 0.0)
            for each in (self.positive, self.score * self.total, self.unseen / 2)
        )
        variance = share(self._spread, self.binned(self._size), 0.0)
        return Differences(seen - expected, variance, slack, (seen + expected) / 2, total)

    def between(self, one: int, others: slice | int) -> Differences:
        """One group's outcome rate less each of the others'."""
        weight = self._weight(one, others)
        whole = self.binned(weight)

        def mean(values: Floats) -> Floats:
            return share(self.binned(weight * values), whole, 0.0)

        return Differences(
            mean(self._residual[one] - self._residual[others]),
            share(mean(weight * (self._noise[one] + self._noise[others])), whole, 0.0),
            mean(self._slack[one] + self._slack[others]),
            mean(self._rate[one] + self._rate[others]) / 2,
            whole,
        )

    def pair_distances(self, z: float) -> Floats:
        """`Differences.distance` for every two groups, shaped (4, groups, groups).

        The distance has the sign of the first group's mean excess.
        """
        groups = len(self.total)
        found = np.zeros((4, groups, groups))
        for one in range(groups - 1):
            rest = slice(one + 1, None)
            differences = self.between(one, rest)
            found[:, one, rest] = found[:, rest, one] = differences.distance(z)
            sign = np.where((differences.value * differences.weight).sum(axis=1) < 0, -1, 1)
            found[0, one, rest] *= sign
            found[0, rest, one] *= -sign
        return found

    def overlap(self) -> Floats:
        """The share of each group (rows) at scores that each other group (columns) has too."""
        present = self.total > 0
        inside = (present.cumsum(axis=1) > 0) & (present[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
        inside &= self._unbinned(self.binned(self.total)) > 0
        return share(self.total @ inside.T, self.total.sum(axis=1, keepdims=True), 0.0)

    @cached_property
    def stretches(self) -> Ints:
        """Each stretch's first stratum, and the one past its last. The first holds them all."""
        strata = self.total.shape[1]
        ends = {
            (start, start + length)
            for length in _STRETCH_LENGTHS
            if length < strata
            for start in (*range(0, strata - length, max(length // 3, 1)), strata - length)
        }
        every = np.array([(0, strata), *sorted(ends)]).T
        held = self._stretched(self.total, every)
        return np.asarray(every[:, (held >= LEAST_STRETCH * held[:, :1]).any(axis=0)])

    @cached_property
    def held(self) -> Floats:
        """The share of each group in each stretch."""
        people = self._stretched(self.total, self.stretches)
        return share(people, people[:, :1], 0.0)

    def stretches_from_diagonal(self) -> tuple[StretchRates, Floats]:
        """Each group's outcome rate in each stretch, and its mean score there."""
        counts = [self.total, self.total / self.efficiency, self.positive, self.unseen / 2]
        counts.append(self.score * self.total)
        total, *sums = self._stretched(np.array(counts), self.stretches)
        noise, seen, slack, expected = share(sums, total, 0.0)
        return StretchRates(seen, share(total, noise, 0.0), slack), expected

    def stretches_between(self, some: Ints) -> tuple[StretchRates, StretchRates]:
        """Both sides' rates for these groups against all, shaped (some, groups, stretches)."""
        sides = (some[:, None], np.arange(len(self.total))[None])
        weight = self._weight(*sides)
        whole = self._stretched(weight, self.stretches)
        shift = self._residual[sides[0]] - self._residual[sides[1]]
        middle = (self._rate[sides[0]] + self._rate[sides[1]]) / 2

        def side(groups: Ints, rate: Floats) -> StretchRates:
            noise = weight * share(1, self._size, 0.0)[groups]
            terms = np.array([rate, noise, self._slack[groups] + 0 * rate])
            value, noise, slack = share(self._stretched(weight * terms, self.stretches), whole, 0.0)
            return StretchRates(value.clip(0, 1), share(whole, noise, 0.0), slack)

        return side(sides[0], middle + shift / 2), side(sides[1], middle - shift / 2)

    @staticmethod
    def _stretched(values: Floats, ends: Ints) -> Floats:
        stratum = np.arange(values.shape[-1])[:, None]
        return np.asarray(values @ ((ends[0] <= stratum) & (stratum < ends[1])).astype(float))

    def _unbinned(self, values: Floats) -> Floats:
        return np.repeat(values, np.diff(self.bins, append=self.total.shape[1]), axis=1)

    def _weight(self, one: Ints | int, others: Ints | slice | int) -> Floats:
        return np.asarray(1 / (self._inverse[one] + self._inverse[others]))

    @cached_property
    def _size(self) -> Floats:
        return self.total * self.efficiency

    @cached_property
    def _inverse(self) -> Floats:
        return share(1, self.total, np.inf)

    @cached_property
    def _rate(self) -> Floats:
        return share(self.positive, self.total, 0.0)

    @cached_property
    def _slack(self) -> Floats:
        return share(self.unseen / 2, self.total, 0.0)

    @cached_property
    def _spread(self) -> Floats:
        """The variance of one outcome in each bin, kept away from 0 where there are few."""
        rate = (self.binned(self.positive * self.efficiency) + 2) / (self.binned(self._size) + 4)
        return rate * (1 - rate)

    @cached_property
    def _noise(self) -> Floats:
        return share(self._unbinned(self._spread), self._size, 0.0)

    @cached_property
    def _residual(self) -> Floats:
        """Outcome rates less the pooled curve, which removes score differences inside strata."""
        total, positive, score = (
            self.binned(each).sum(axis=0)
            for each in (self.total, self.positive, self.score * self.total)
        )
        seen = total > 0
        means, rates = score[seen] / total[seen], positive[seen] / total[seen]
        pooled = np.interp(self.score, means, rates)
        return np.asarray(self._rate - pooled)
