"""Which labels to refit on, to move each group's rates into a band.

At a cut-off t, selecting a person is worth y − t. Each group gets a bonus on top, and the learner
is refitted on the sign of that worth, weighted by its size. How far a bonus moves a rate is learnt
from the refits themselves.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.criteria import Rate
from evenhand.estimators.inputs import Sample
from evenhand.estimators.searching.judging import Measured
from evenhand.repairing.ratios import Ratio
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Floats
from evenhand.stats.intervals import pair_factors

_FIRST_SLOPE = 0.3  # of a rate, for a unit of bonus
_LEAST_SLOPE, _MOST_BONUS = 0.02, 8.0
_PLACES, _ROOMS = 400, 25


@dataclass
class _Dial:
    """One rate of one attribute's groups: their bonuses, and what those last gave."""

    last: Measured
    bonus: Floats
    slope: Floats
    step: Floats

    def aim(self, low: Floats, high: Floats) -> Floats:
        """Bonuses for the band, among several, that they take least to reach.

        `low` and `high` are shaped (bands, groups).
        """
        free = self.last.values - self.slope * self.bonus
        middle = (low + high) / 2
        wanted = (
            np.clip(free, np.minimum(low, middle), np.maximum(high, middle)) - free
        ) / self.slope
        # Bonuses that cancel out leave the share selected as it is.
        step = (
            wanted[np.abs(wanted @ self.last.sizes).argmin()].clip(-_MOST_BONUS, _MOST_BONUS)
            - self.bonus
        )
        # A step back goes at most halfway, so that the refits close in and do not swing.
        most = np.where(step * self.step < 0, np.abs(self.step) / 2, np.abs(self.bonus) + 1)
        return np.asarray(self.bonus + step.clip(-most, most))


class Steering:
    def __init__(self, request: Request, baseline: Sequence[Measured]) -> None:
        self.request, self._baseline = request, baseline
        self._dials = {
            _key(each): _Dial(
                each,
                np.zeros(len(each.values)),
                np.full(len(each.values), _FIRST_SLOPE),
                np.zeros(len(each.values)),
            )
            for each in baseline
        }
        self._aimed: dict[tuple[str, str], Floats] = {}

    def aim(self, room: float, z: float) -> None:
        """Aim at gaps of `room` times their tolerances, less each group's margin at `z`."""
        for key, dial in self._dials.items():
            last = dial.last
            low = np.linspace(max(last.values.min() - 0.2, 0), last.values.max(), _PLACES)[:, None]
            held = [each.rate for each in self._baseline if _key(each) == key]
            high = np.min(
                [
                    self._top(rate, low, min(room * self.request.tolerances[rate], 0.999))
                    for rate in held
                ],
                axis=0,
            )
            limits, factors = last.limits(z + 1e-9), pair_factors(last.sizes)
            self._aimed[key] = dial.aim(low + factors * limits.down, high - factors * limits.up)

    @property
    def size(self) -> float:
        """The root mean square of the bonuses aimed at. What they cost grows as its square."""
        squares = (
            np.average(self._aimed[key] ** 2, weights=dial.last.sizes)
            for key, dial in self._dials.items()
        )
        return math.sqrt(sum(squares))

    def aim_within(self, size: float, widest: float) -> None:
        """Aim at the least `room`, up to `widest`, that bonuses of this size can reach."""
        for room in np.linspace(0, widest, _ROOMS, endpoint=False):
            self.aim(room, 0)
            if self.size <= size:
                return
        self.shrink_to(size)

    def shrink_to(self, size: float) -> None:
        if (scale := size / (self.size or 1e-9)) < 1:
            self._aimed = {key: scale * bonus for key, bonus in self._aimed.items()}

    def worth(self, rows: Sample, positive: int, cutoff: float) -> Floats:
        """What selecting each row is worth, with the bonuses aimed at."""
        outcome = rows.labels == positive
        worth = outcome - cutoff
        for key, dial in self._dials.items():
            bonus = np.append(self._aimed[key], 0)[dial.last.attribute.codes[rows.positions]]
            worth += bonus * np.isin(outcome, dial.last.rate.outcomes)
        return np.asarray(worth)

    def learn(self, held: Sequence[Measured]) -> None:
        for key, measured in {_key(each): each for each in held}.items():
            dial, bonus = self._dials[key], self._aimed[key]
            first = next(each for each in self._baseline if _key(each) == key)
            # Measured from the baseline, since refits that are close differ mostly by noise.
            telling = np.abs(bonus) > 0.02
            seen = (measured.values - first.values)[telling] / bonus[telling]
            dial.slope[telling] = seen.clip(np.maximum(dial.slope[telling] / 4, _LEAST_SLOPE), 2)
            dial.last, dial.step, dial.bonus = measured, bonus - dial.bonus, bonus

    @staticmethod
    def _top(rate: Rate, low: Floats, gap: float) -> Floats:
        """The most that a rate may be, when the least is `low`."""
        if not isinstance(rate, Ratio):
            return low + gap
        lower, upper, shift = rate.scales(1 - gap)
        return (lower * low + shift) / upper


def _key(measured: Measured) -> tuple[str, str]:
    return measured.attribute.name, measured.rate.name
