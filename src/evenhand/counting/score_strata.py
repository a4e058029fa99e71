"""Scores gathered into narrow strata that all groups share, and the strata into bins."""

from dataclasses import dataclass

import numpy as np

from evenhand.counting.labels import MISSING, NO, YES
from evenhand.counting.levels import Levels
from evenhand.stats.arrays import Flags, Floats, Ints, run_starts, share, totals
from evenhand.stats.intervals import weighting_efficiency
from evenhand.stats.outcome_gaps import OutcomeCurves

_STRATA = 100
_BINS = 10


@dataclass(frozen=True)
class ScoreStrata:
    """`firsts` is each stratum's first level, `bins` each bin's first stratum.

    `of_entry` places the entries of the levels in arrays shaped (groups, strata).
    """

    levels: Levels
    firsts: Ints
    bins: Ints
    of_entry: Ints

    @classmethod
    def of(cls, levels: Levels, compared: Flags) -> ScoreStrata:
        # Every group counts alike, so strata are narrow wherever a small group has its scores.
        mass = levels.weight.sum(axis=0) * share(compared, levels.whole.sum(axis=0))[levels.group]
        firsts = levels.quantiles(_STRATA, mass)
        stratum = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(levels.low)))
        stratum = stratum[levels.level]
        bins = np.arange(len(firsts))
        if len(firsts) > 2 * _BINS:
            masses = totals(stratum, mass, len(firsts))
            middles = (np.cumsum(masses) - masses / 2) / masses.sum()
            bins = np.flatnonzero(run_starts(np.minimum(middles * _BINS, _BINS - 1).astype(int)))
        return cls(levels, firsts, bins, levels.group * len(firsts) + stratum)

    def summed(self, entry_values: Floats) -> Floats:
        return totals(self.of_entry, entry_values, self.levels.groups, len(self.firsts))

    def curves(self, sizes: Floats, *, unseen: bool, score: Floats | None = None) -> OutcomeCurves:
        """Outcome counts, scaled so that each group's known outcomes sum to its effective size.

        `score` is a value for each entry, to use in place of its own score.
        """
        levels = self.levels
        missing = levels.weight[MISSING] * unseen
        weight = levels.weight[NO] + levels.weight[YES] + missing
        total = self.summed(weight)
        score = levels.score[levels.level] if score is None else score
        scale = share(sizes, levels.whole[NO] + levels.whole[YES], 0.0)[:, None]
        return OutcomeCurves(
            self.summed(levels.weight[YES] + missing / 2) * scale,
            self.summed(missing) * scale,
            total * scale,
            share(self.summed(weight * score), total, 0.0),
            self._efficiency(),
            self.bins,
        )

    def _efficiency(self) -> Floats:
        """What a unit of weight is worth in each stratum, beside its worth in the whole group."""
        levels = self.levels
        if levels.weight2 is None:
            return np.ones((levels.groups, len(self.firsts)))
        sums = [
            self.summed(each)
            for w in (levels.weight, levels.weight2)
            for each in (w[YES], w[NO] + w[YES])
        ]
        chosen, whole, chosen2, whole2 = (np.add.reduceat(each, self.bins, axis=1) for each in sums)
        usual = share(whole2.sum(axis=1), whole.sum(axis=1), 1.0)[:, None]
        by_bin = share(usual * whole, whole2, 1.0) * weighting_efficiency(
            chosen, whole, chosen2, whole2
        )
        return np.repeat(by_bin, np.diff(self.bins, append=len(self.firsts)), axis=1)
