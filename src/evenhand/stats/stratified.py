"""Two groups compared across strata: Mantel and Haenszel (1959), and Breslow and Day (1980)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import chi_square_p, normal_p

_LEAST_VARIANCE = 1.0  # in a sparser stratum, the Breslow-Day term is far from χ²


@dataclass(frozen=True)
class StratifiedTable:
    """A 2×2 table for each stratum: `a` of `a + b` in one group, `c` of `c + d` in the other."""

    a: Floats
    b: Floats
    c: Floats
    d: Floats

    @cached_property
    def odds_ratio(self) -> float:
        """The common odds ratio, Σ(ad/n) / Σ(bc/n)."""
        above, below = (float(each.sum()) for each in self._products)
        return above / below if below else math.inf if above else math.nan

    def limits(self, z: float) -> tuple[float, float]:
        """The odds ratio's limits, by the variance of Robins, Breslow and Greenland (1986)."""
        r, s = self._products
        if not 0 < self.odds_ratio < math.inf:
            return math.nan, math.nan
        p = (self.a + self.d) / self._n
        variance = (
            (p * r).sum() / r.sum() ** 2
            + (p * s + (1 - p) * r).sum() / (r.sum() * s.sum())
            + ((1 - p) * s).sum() / s.sum() ** 2
        ) / 2
        reach = math.exp(min(z * math.sqrt(variance), 700))
        return self.odds_ratio / reach, self.odds_ratio * reach

    def p_value(self) -> float:
        """The test that the common odds ratio is 1, with no continuity correction."""
        a, b, c, d, n = self.a, self.b, self.c, self.d, self._n
        margins = (a + b) * (c + d) * (a + c) * (b + d)
        variance = share(margins, n**2 * np.maximum(n - 1, 0), 0.0).sum()
        excess = (a - (a + b) * (a + c) / n).sum()
        return normal_p(excess / math.sqrt(variance)) if variance else math.nan

    def agreement_p(self) -> float:
        """The test that strata share one odds ratio, over those that are large enough for it."""
        kept = self._fitted()[1] >= _LEAST_VARIANCE
        if kept.sum() < 2:
            return math.nan
        large = StratifiedTable(self.a[kept], self.b[kept], self.c[kept], self.d[kept])
        expected, variance = large._fitted()
        excess = large.a - expected
        tarone = share(excess.sum() ** 2, variance.sum())
        return chi_square_p(float(share(excess**2, variance).sum() - tarone), int(kept.sum()) - 1)

    @cached_property
    def _n(self) -> Floats:
        return self.a + self.b + self.c + self.d

    @cached_property
    def _products(self) -> tuple[Floats, Floats]:
        return self.a * self.d / self._n, self.b * self.c / self._n

    def _fitted(self) -> tuple[Floats, Floats]:
        """What `a` would be at the common odds ratio, and its variance there."""
        odds, first, chosen = self.odds_ratio, self.a + self.b, self.a + self.c
        if not 0 < odds < math.inf:
            return self.a, 0 * self.a
        rest = self._n - first - chosen
        linear, constant = rest + odds * (first + chosen), odds * first * chosen
        root = np.sqrt(np.maximum(linear**2 + 4 * (1 - odds) * constant, 0))
        a = share(2 * constant, linear + root, 0.0)
        cells = np.maximum([a, first - a, chosen - a, rest + a], 1e-300)
        return a, 1 / (1 / cells).sum(axis=0)
