"""How far apart curves of the outcome rate against the score are, on average."""

import math
from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import Floats, Ints, share

_MEAN_ABSOLUTE_NORMAL = math.sqrt(2 / math.pi)


def mean_absolute(
    difference: Floats, variance: Floats, slack: Floats, weight: Floats, z: float
) -> tuple[Floats, Floats, Floats]:
    """The weighted mean of |difference| over the last axis, with its limits.

    Noise alone makes the mean positive, so the lower limit first takes off what noise would give.
    `slack` is how far missing outcomes could move each difference.
    """
    weight = share(weight, weight.sum(axis=-1, keepdims=True))
    size = np.abs(difference)
    margin = z * np.sqrt((weight**2 * variance).sum(axis=-1))
    noise = _MEAN_ABSOLUTE_NORMAL * np.sqrt(variance)
    low = (weight * (np.maximum(size - slack, 0) - noise)).sum(axis=-1) - margin
    high = (weight * (size + slack)).sum(axis=-1) + margin
    return (weight * size).sum(axis=-1), np.maximum(low, 0), np.minimum(high, 1)


@dataclass(frozen=True)
class OutcomeCurves:
    """Effective counts shaped (groups, strata). Strata are narrow; `bins` starts runs of them.

    A missing outcome is in `unseen` and `total`, and counts as half a positive.
    """

    positive: Floats
    unseen: Floats
    total: Floats
    score: Floats
    bins: Ints

    def binned(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bins, axis=-1)

    def spread(self) -> Floats:
        """The variance of one outcome in each bin, kept away from 0 where there are few."""
        rate = (self.binned(self.positive) + 2) / (self.binned(self.total) + 4)
        return rate * (1 - rate)

    def miscalibration(self, z: float) -> tuple[Floats, Floats, Floats]:
        """Each group's mean distance from the diagonal."""
        total = self.binned(self.total)
        difference = share(self.binned(self.positive - self.score * self.total), total, 0.0)
        slack = share(self.binned(self.unseen) / 2, total, 0.0)
        return mean_absolute(difference, share(self.spread(), total, 0.0), slack, total, z)

    def pair_gaps(self, z: float) -> Floats:
        """For every two groups, the gap and its limits, shaped (3, groups, groups).

        Groups are compared only inside strata, with Mantel-Haenszel weights, so scores that they
        do not share play no part. The gap has the sign of the first group's mean excess.
        """
        groups = len(self.total)
        inverse, residual = share(1, self.total, np.inf), self._residuals()
        unseen = share(self.unseen / 2, self.total, 0.0)
        widths = np.diff(self.bins, append=self.total.shape[1])
        noise = share(np.repeat(self.spread(), widths, axis=1), self.total, 0.0)
        gaps = np.zeros((3, groups, groups))
        for one in range(groups - 1):
            rest = slice(one + 1, None)
            weight = 1 / (inverse[one] + inverse[rest])
            whole = self.binned(weight)
            difference = share(self.binned(weight * (residual[one] - residual[rest])), whole, 0.0)
            variance = share(self.binned(weight**2 * (noise[one] + noise[rest])), whole**2, 0.0)
            slack = share(self.binned(weight * (unseen[one] + unseen[rest])), whole, 0.0)
            gaps[:, one, rest] = gaps[:, rest, one] = mean_absolute(
                difference, variance, slack, whole, z
            )
            sign = np.where((difference * whole).sum(axis=1) < 0, -1, 1)
            gaps[0, one, rest] *= sign
            gaps[0, rest, one] *= -sign
        return gaps

    def _residuals(self) -> Floats:
        """Outcome rates less the pooled curve, which removes score differences inside strata."""
        total, positive, score = (
            self.binned(each).sum(axis=0)
            for each in (self.total, self.positive, self.score * self.total)
        )
        seen = total > 0
        pooled = np.interp(self.score, score[seen] / total[seen], positive[seen] / total[seen])
        return np.asarray(share(self.positive, self.total, 0.0) - pooled)
