"""A least ratio between groups, as one more gap for the driver to hold: one less the ratio."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from evenhand.criteria import RATES, Rate
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits


@dataclass(frozen=True, eq=False)
class Ratio(Rate):
    """A rate whose ratios are held, or with `complement` those of one less it."""

    complement: bool = False

    @property
    def side(self) -> str:
        return self.opposite if self.complement else self.words

    def shortfall(self, values: Floats) -> Floats:
        """One less the lowest group's over the highest's, along the last axis."""
        values = 1 - values if self.complement else values
        return 1 - share(np.fmin.reduce(values, axis=-1), np.fmax.reduce(values, axis=-1), 1.0)

    def most_shortfall(self, limits: Limits) -> float:
        limits = limits.complement() if self.complement else limits
        is_none_for_all = not (limits.top + limits.up > 1e-12).any()
        return 0.0 if is_none_for_all else float(1 - limits.ratios()[0].min())

    def scales(self, least: float) -> tuple[float, float, float]:
        """(a, b, c) such that the ratio holds when every b·rate − c is at most every a·rate."""
        return (least, 1.0, 1 - least) if self.complement else (1.0, least, 0.0)


def ratios_of(rate: Rate, adverse: bool) -> list[Ratio]:
    """The impact ratio, for selection. Any other rate is held on both its sides."""
    sides = [adverse] if rate is RATES["selection_rate"] else [False, True]
    return [_ratio(rate, side) for side in sides]


@cache
def _ratio(rate: Rate, complement: bool) -> Ratio:
    return Ratio(
        rate.name, rate.words, rate.counted, rate.given, rate.among, rate.opposite, complement
    )
