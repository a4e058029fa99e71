"""Estimates for small groups, which shrink toward the pool when no promise is asked for.

A small group's few outcomes say little about its ROC curve, and one noisy curve drags every group
down. So its outcomes shrink toward what the pool's outcomes are at the same scores, and its scores
shrink toward the pool's scores for the same outcome.
"""

from dataclasses import replace

import numpy as np

from evenhand.counting.labels import NO, YES
from evenhand.counting.levels import Levels
from evenhand.repairing.counts import ScoreCounts
from evenhand.stats.arrays import Floats, Ints, share, totals
from evenhand.stats.curves import log_odds, logistic
from evenhand.stats.guarantee import POOL_ROWS

_OUTCOME_ROWS = 100  # a group with this many of its rarer outcome trusts its own outcomes by half
_BINS = 20
_NEWTON_STEPS = 5


def shrunk_estimates(counts: ScoreCounts, group: Ints, level: Ints) -> tuple[Floats, Floats]:
    """Estimate `counts.above(group, level)`.

    Also returns how much of each outcome and group's estimate is from the pool's scores.
    """
    levels = counts.levels
    sizes = np.array([counts.confusion.least_sizes([each]) for each in (NO, YES)])
    if counts.cells.roles.has_outcomes:
        trust = sizes.min(axis=0) / (sizes.min(axis=0) + _OUTCOME_ROWS)
        levels = _with_smoothed_outcomes(levels, trust)
    own = levels.at_or_above(group, level)[:2] / levels.whole.sum()
    pool = share(counts.pooled_above, counts.pooled_above[:, :1], 0.0).take(level, axis=1)
    shrinkage = POOL_ROWS / (POOL_ROWS + sizes)
    return own + shrinkage.take(group, axis=1) * (
        pool * counts.whole.take(group, axis=1) - own
    ), shrinkage


def _with_smoothed_outcomes(levels: Levels, trust: Floats) -> Levels:
    """Blend each group's outcomes with the pooled curve, shifted to that group's base rate."""
    total, firsts = levels.pooled.sum(axis=0), levels.quantiles(_BINS)
    positive, binned = np.add.reduceat([levels.pooled[YES], total], firsts, axis=1)
    base_rate = positive.sum() / total.sum()
    odds = log_odds(positive / binned, clip=base_rate * (1 - base_rate) / 100)
    odds = np.interp(np.cumsum(total) - total / 2, np.cumsum(binned) - binned / 2, odds)[
        levels.level
    ]

    weight, group = levels.weight.sum(axis=0), levels.group
    shift = np.zeros(levels.groups)
    for _ in range(_NEWTON_STEPS):
        chance = logistic(odds + shift[group])
        excess = totals(group, weight * chance, levels.groups) - levels.whole[YES]
        slope = totals(group, weight * chance * (1 - chance), levels.groups)
        shift -= share(excess, slope, 0.0).clip(-2, 2)
    chance = logistic(odds + shift[group])
    smooth = np.array([weight * (1 - chance), weight * chance, 0 * weight])
    # Whatever the last step left over, each group keeps its own number of each outcome.
    smooth *= share(levels.whole, replace(levels, weight=smooth).whole, 0.0).take(group, axis=1)
    return replace(levels, weight=smooth + trust[group] * (levels.weight - smooth))
