"""Rates, gaps and costs of a rule, from the share of each outcome that it selects.

The first axis of `selected` and `whole` is the outcome: no, then yes.
"""

from collections.abc import Iterable

import numpy as np

from evenhand.counting.labels import NO, YES
from evenhand.criteria import RATES, Cell, Rate
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.ratios import Ratio
from evenhand.stats.arrays import Floats, share


def summed(cells: Iterable[Cell], selected: Floats, whole: Floats) -> Floats:
    by_decision = whole - selected, selected
    return np.asarray(sum(by_decision[decision][outcome] for outcome, decision in cells))


def rate_of(rate: Rate, selected: Floats, whole: Floats) -> Floats:
    given = summed(rate.given, selected, whole)
    counted = summed(rate.counted, selected, whole)
    return share(counted, np.where(given > 1e-12, given, 0)).clip(0, 1)


def gap_of(values: Floats) -> Floats:
    """The highest less the lowest of the defined values along the last axis."""
    defined = (~np.isnan(values)).sum(axis=-1)
    spread = np.fmax.reduce(values, axis=-1) - np.fmin.reduce(values, axis=-1)
    return np.where(defined > 1, spread, np.nan)


def cost_of(selected: Floats, whole: Floats, costs: tuple[float, float]) -> Floats:
    return np.asarray(costs[0] * selected[NO] + costs[1] * (whole[YES] - selected[YES]))


def overall(counts: ScoreCounts, selected: Floats, costs: tuple[float, float]) -> dict[str, float]:
    """The measures for everyone together."""
    whole = counts.whole.sum(axis=1)
    measures = {"selection_rate": float(selected.sum())}
    if counts.cells.roles.has_outcomes:
        measures["accuracy"] = float(rate_of(RATES["accuracy"], selected, whole))
        measures["cost"] = float(cost_of(selected, whole, costs))
    return measures


def spread_of(rate: Rate, values: Floats) -> Floats:
    """The gap that is held for a rate: `gap_of` its values, or one less their least ratio."""
    return rate.shortfall(values) if isinstance(rate, Ratio) else gap_of(values)
