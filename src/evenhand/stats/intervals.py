"""Intervals for rates, and for their differences, gaps and ratios.

Rates get Wilson intervals. Comparisons combine the two groups' continuity-corrected Wilson limits
(Newcombe 1998 for differences; Donner and Zou 2012 for ratios), at a Bonferroni level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evenhand.stats.arrays import Flags, Floats, Ints, share, totals

_FEW_EVENTS = 10


@cache
def critical(confidence: float, comparisons: float = 1) -> float:
    """The two-sided normal quantile at which this many intervals all hold together."""
    return -NormalDist().inv_cdf((1 - confidence) / (2 * max(comparisons, 1)))


def pair_count(groups: int) -> int:
    return groups * (groups - 1) // 2


def wilson(
    rate: ArrayLike, size: ArrayLike, z: ArrayLike, *, corrected: bool = False
) -> tuple[Floats, Floats]:
    """Wilson's limits for a rate among `size` people. No people give 0 and 1."""
    rate, z = np.asarray(rate), np.asarray(z)
    size = np.maximum(size, 1e-30)
    pull = z * z / size

    half_person = 0.5 / size if corrected else 0.0
    # The upper limit is the lower limit of the complement, so one pass gives both.
    rate = rate + 0 * pull
    centre = np.maximum(np.array([rate, 1 - rate]) - half_person, 0)
    reach = np.sqrt(pull * (centre * (1 - centre) + pull / 4))
    low, mirrored = centre**2 / (centre + pull / 2 + reach)
    return low, 1 - mirrored


@dataclass(frozen=True)
class Limits:
    """Each group's estimate and its sampling margins.

    `bottom` and `top` are equal unless missing outcomes leave the estimate itself in a range.
    """

    bottom: Floats
    top: Floats
    down: Floats
    up: Floats

    @classmethod
    def around(cls, value: Floats, low: Floats, high: Floats) -> Limits:
        return cls(value, value, value - low, high - value)

    @classmethod
    def of_rates(
        cls, rate: Floats, size: Floats, z: float | Floats, slack: Floats | float = 0
    ) -> Limits:
        """Corrected Wilson limits, for rates that missing outcomes could move by `slack`."""
        ends = np.array([rate - slack, rate + slack]).clip(0, 1)
        low, high = wilson(ends, size, z, corrected=True)
        least = np.minimum(low[0], _least_of_few(ends[0], size, z))
        most = np.maximum(high[1], 1 - _least_of_few(1 - ends[1], size, z))
        return cls(ends[0], ends[1], ends[0] - least, most - ends[1])

    def __getitem__(self, groups: Any) -> Limits:
        return Limits(self.bottom[groups], self.top[groups], self.down[groups], self.up[groups])

    def complement(self) -> Limits:
        """The limits of one less each rate."""
        return Limits(1 - self.top, 1 - self.bottom, self.up, self.down)

    def differences(self) -> tuple[Floats, Floats]:
        """The limits of each group's rate (rows) less each group's (columns)."""
        low = self.bottom[..., None] - self.top[..., None, :]
        low -= np.hypot(self.down[..., None], self.up[..., None, :])
        return low, -low.swapaxes(-1, -2)

    def most_difference(self) -> float:
        """The highest upper limit in `differences`, between two different groups.

        Only the groups that could be in that pair are compared, so many groups cost little.
        """
        high, low = self.top + self.up, self.bottom - self.down
        ends = np.union1d(np.argsort(high)[-2:], np.argsort(low)[:2])
        reached = gap_limits(*self[ends].differences())[1]
        best = Limits(
            self.bottom.min(keepdims=True),
            *(each.max(keepdims=True) for each in (self.top, self.down, self.up)),
        )
        as_higher = np.minimum(high - low.min(), self.less(best)[1])
        as_lower = np.minimum(high.max() - low, best.less(self)[1])
        contenders = np.flatnonzero(~((as_higher < reached) & (as_lower < reached)))
        return gap_limits(*self[np.union1d(ends, contenders)].differences())[1]

    def where(self, complement: Flags) -> Limits:
        """The limits of each rate, or of one less it where that is marked."""
        pairs = zip(vars(self.complement()).values(), vars(self).values(), strict=True)
        return Limits(*(np.where(complement, *pair) for pair in pairs))

    def less(self, other: Limits) -> tuple[Floats, Floats]:
        """The limits of each estimate less the other's."""
        return (
            self.bottom - other.top - np.hypot(self.down, other.up),
            self.top - other.bottom + np.hypot(self.up, other.down),
        )

    def over(self, other: Limits) -> tuple[Floats, Floats]:
        """The limits of each estimate over the other's."""
        inverse = _least_ratio(other.bottom, other.down, self.top, self.up)
        return _least_ratio(self.bottom, self.down, other.top, other.up), share(1, inverse, np.inf)

    def ratios(self) -> tuple[Floats, Floats]:
        """The limits of each group's rate (rows) over each group's (columns)."""
        low = _least_ratio(self.bottom[:, None], self.down[:, None], self.top, self.up)
        np.fill_diagonal(low, 1)
        return low, share(1, low.T, np.inf)


def _least_of_few(rate: Floats, size: Floats, z: float | Floats) -> Floats:
    """Byar's lower limit for a few events. At the levels of a search, Wilson's is too high."""
    events = np.maximum(rate * size, 1e-9)
    least = rate * np.maximum(1 - 1 / (9 * events) - z / (3 * np.sqrt(events)), 0) ** 3
    return np.where((events < _FEW_EVENTS) & (rate <= 0.5), least, 1.0)


def _least_ratio(above: Floats, down: Floats, below: Floats, up: Floats) -> Floats:
    # The smaller root of (above − r·below)² = down² + r²·up², in a form that never divides by 0.
    constant = np.maximum(above**2 - down**2, 0)
    product = above * below
    root = np.sqrt(np.maximum(product**2 - constant * (below**2 - up**2), 0))
    return share(constant, product + root, 0.0)


def gap_limits(low: Floats, high: Floats) -> tuple[float, float]:
    """The interval for the highest rate less the lowest, from every pair's limits."""
    distinct = ~np.eye(len(low), dtype=bool)
    return max(float(low[distinct].max()), 0.0), float(high[distinct].max())


def widest_between(lower: Floats, upper: Floats) -> Floats:
    """The most that one group's upper limit passes another's lower. Groups are the first axis."""
    top, bottom, widest = upper[0], lower[0], np.full(upper.shape[1:], -np.inf)
    for high, low in zip(upper[1:], lower[1:], strict=True):  # each against all before it
        widest = np.maximum(widest, np.maximum(high - bottom, top - low))
        top, bottom = np.maximum(top, high), np.minimum(bottom, low)
    return widest


def pair_factors(sizes: Floats) -> Floats:
    """Scale each group's margin so that any two add up to the margin of their difference.

    Standard errors add in squares, so plain per-group limits are up to 41% wider than a pair
    needs. The three smallest groups' pairs get exactly enough, and every other pair at least that.
    """
    if sizes.ndim > 1:
        return np.array([pair_factors(each) for each in sizes])
    order = np.argsort(sizes, kind="stable")
    errors = np.maximum(sizes[order], 1) ** -0.5
    margins = np.empty(len(errors))
    if len(errors) == 2:
        margins[0] = errors[0] ** 2 / np.hypot(*errors)
    else:
        margins[0] = (np.hypot(errors[0], errors[1:3]).sum() - np.hypot(*errors[1:3])) / 2
    for group in range(1, len(errors)):
        margins[group] = (np.hypot(errors[:group], errors[group]) - margins[:group]).max()
    return np.asarray((margins / errors)[np.argsort(order)])


@lru_cache(maxsize=64)
def fisher_exact(count: int, total: int, other_count: int, other_total: int) -> float:
    """The two-sided p-value of Fisher's exact test that two groups share one rate."""
    drawn, everyone = count + other_count, total + other_total
    mean = drawn * total / everyone
    # Ten standard deviations past the count, terms add nothing; past 40, all are zero in floats.
    deviation = math.sqrt(mean * other_total / everyone)
    reach = min(abs(count - mean) * 1.5 + 10 * deviation, 40 * deviation) + 100
    first = max(0, drawn - other_total, int(mean - reach))
    last = min(total, drawn, int(mean + reach))
    if not first <= count <= last:
        return 0.0
    k = np.arange(first, last, dtype=float)
    steps = np.log((total - k) * (drawn - k) / ((k + 1) * (other_total - drawn + k + 1)))
    logs = np.concatenate([[0.0], np.cumsum(steps)])
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= logs[count - first] + 1e-7].sum() / chances.sum())


def fisher_of_rates(rates: Sequence[float], sizes: Sequence[float]) -> float:
    """Fisher's test of two rates, among effective numbers of people."""
    counts = [
        (round(rate * size), max(round(size), 1)) for rate, size in zip(rates, sizes, strict=True)
    ]
    return fisher_exact(*counts[0], *counts[1])


def normal_p(z: float) -> float:
    """The two-sided p-value of a standard normal statistic."""
    return math.erfc(abs(z) / math.sqrt(2))


def chi_square_p(statistic: float, freedom: int) -> float:
    """The upper tail of χ², by its finite series: SciPy takes longer to import than an audit."""
    half, odd = max(statistic / 2, 1e-300), freedom % 2
    powers = np.arange(freedom // 2) + odd / 2
    logs = powers * math.log(half) - half - np.array([math.lgamma(each + 1) for each in powers])
    return min(float(np.exp(logs).sum()) + odd * math.erfc(math.sqrt(half)), 1.0)


def effective_sizes(weights: Floats, index: Ints, count: int, persons: Ints | None) -> Floats:
    """How many independent rows these are worth, by index, if a person's rows act as one."""
    if persons is not None:
        pairs, pair = np.unique(persons * count + index, return_inverse=True)
        index, weights = pairs % count, totals(pair, weights, len(pairs))
    return share(totals(index, weights, count) ** 2, totals(index, weights**2, count), 0.0)


def weighting_efficiency(
    chosen: Floats, whole: Floats | float, chosen2: Floats, whole2: Floats | float
) -> Floats:
    """The share of Kish's effective size that a rate has, from sums of weights and of squares.

    Kish's size takes weights to be unrelated to the result. Where the rarer side has the heavier
    weights, as when high scores are sampled thinly, the rate rests on fewer rows than it says.
    """
    rate, usual = share(chosen, whole, 0.0).clip(0, 1), share(whole2, whole, 0.0)
    rest = np.where(rate < 1 - 1e-9, whole - chosen, 0)
    sides = (
        share(chosen2, np.where(rate > 1e-9, chosen, 0), 0.0),
        share(whole2 - chosen2, rest, 0.0),
    )
    return share(usual, np.maximum((1 - rate) * sides[0] + rate * sides[1], usual), 1.0)
