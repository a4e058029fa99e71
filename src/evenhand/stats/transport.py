"""The least squared movement of groups' numbers that brings their distributions within a band.

At each value x, every group's share at or under x has to lie in one band. Moving the person at a
group's quantile u across x costs 2·|Q(u) − x| at the margin, so the band's best place at each x is
where those distances, weighted by the groups' shares, cancel. With no width that is the
Wasserstein barycentre (Chzhen et al. 2020).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import Floats

_PLACES = 2001
_HALVINGS = 40


@dataclass(frozen=True)
class Quantiles:
    """A group's quantile function, as a line through `values` at rising `shares`."""

    shares: Floats
    values: Floats

    def __call__(self, shares: Floats) -> Floats:
        return np.interp(shares, self.shares, self.values)


def moved_quantiles(groups: Sequence[Quantiles], weights: Floats, reaches: Floats) -> list[Floats]:
    """Each group's new `values`. Its shares stay within its `reach` of the band's middle."""
    middle = np.linspace(-reaches.max(), 1 + reaches.max(), _PLACES)
    # A group's quantile at the band's lower edge may not be above x, nor that at its upper below.
    floors, ceilings = (
        np.array([each(middle + sign * reach) for each, reach in zip(groups, reaches, strict=True)])
        for sign in (-1, 1)
    )
    floors[middle - reaches[:, None] < 0], ceilings[middle + reaches[:, None] > 1] = -np.inf, np.inf
    ends = min(each.values[0] for each in groups), max(each.values[-1] for each in groups)
    least, most = (_balance(floors, ceilings, weights, ends, side) for side in (-1, 1))
    # Where no one has to move, any place between will do.
    usual = weights @ np.array([each(middle) for each in groups]) / weights.sum()
    at = np.maximum.accumulate(usual.clip(least, np.maximum(least, most)))
    return [
        np.clip(
            each.values,
            _beyond(each.shares - reach, middle, at, -np.inf),
            _beyond(each.shares + reach, middle, at, np.inf),
        )
        for each, reach in zip(groups, reaches, strict=True)
    ]


def _balance(
    floors: Floats, ceilings: Floats, weights: Floats, ends: tuple[float, float], side: int
) -> Floats:
    """The least, or the most, x at which the groups pulled down to it balance those pulled up."""
    low, high = (np.full(floors.shape[1], each) for each in ends)
    for _ in range(_HALVINGS):
        x = (low + high) / 2
        pull = weights @ (np.maximum(floors - x, 0) - np.maximum(x - ceilings, 0))
        is_under = pull > 0 if side < 0 else pull >= 0
        low, high = np.where(is_under, x, low), np.where(is_under, high, x)
    return np.asarray((low + high) / 2)


def _beyond(shares: Floats, middle: Floats, at: Floats, outside: float) -> Floats:
    return np.where((shares < 0) | (shares > 1), outside, np.interp(shares, middle, at))
