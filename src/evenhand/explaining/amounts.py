"""Pay or price in its own terms: means, medians and quartiles, before any control."""

import numpy as np

from evenhand.regression.rows import Amounts
from evenhand.results import Row
from evenhand.stats.arrays import Floats, Ints, share, totals
from evenhand.stats.intervals import Limits


def amount_rows(cells: Amounts, groups: Ints, reference: int, sizes: Floats, z: float) -> list[Row]:
    """A row for each of `groups`, then the reference's. `sizes` are their effective people."""
    means = np.zeros(len(sizes))
    variances = np.zeros(len(sizes))
    medians = np.zeros((len(sizes), 3))
    for at, group in enumerate([*groups, reference]):
        amount, weight = cells.amount[cells.group == group], cells.weight[cells.group == group]
        means[at] = np.average(amount, weights=weight)
        variances[at] = (
            np.average((amount - means[at]) ** 2, weights=weight)
            * sizes[at]
            / max(sizes[at] - 1, 1e-9)
        )
        reach = z / (2 * np.sqrt(sizes[at]))  # Woodruff's interval
        medians[at] = _quantiles(amount, weight, np.clip([0.5, 0.5 - reach, 0.5 + reach], 0, 1))
    limits = Limits.around(*medians.T)
    low, high = limits.less(limits[-1:])
    pooled = np.sqrt(
        ((sizes - 1) * variances + (sizes[-1] - 1) * variances[-1])
        / np.maximum(sizes + sizes[-1] - 2, 1e-9)
    )
    mean_gap, median_gap = means - means[-1], medians[:, 0] - medians[-1, 0]
    gaps = {
        "mean_gap": mean_gap,
        "mean_percent": relative(mean_gap, means[-1]),
        "median_gap": median_gap,
        "median_low": low,
        "median_high": high,
        "median_percent": relative(median_gap, medians[-1, 0]),
        "smd": share(mean_gap, pooled),
    }
    rows = [
        {"mean": mean, "median": median} for mean, median in zip(means, medians[:, 0], strict=True)
    ]
    return [
        row | {name: each[at] for name, each in gaps.items()} for at, row in enumerate(rows[:-1])
    ] + rows[-1:]


def relative(gaps: Floats, base: float) -> Floats:
    """Gaps in percent of the reference's figure, if that is above 0."""
    return 100 * gaps / base if base > 0 else gaps * np.nan


def quartile_weights(cells: Amounts, groups: int) -> Floats:
    """Each group's weight in each quarter of everyone. Those tied at a cut are shared pro rata."""
    _, level = np.unique(cells.amount, return_inverse=True)
    at_level = np.bincount(level, cells.weight)
    below = np.cumsum(at_level) - at_level
    cuts = np.arange(5)[:, None] / 4 * at_level.sum()
    inside = np.diff(((cuts - below) / at_level).clip(0, 1), axis=0)
    return np.array([totals(cells.group, cells.weight * each[level], groups) for each in inside]).T


def _quantiles(amount: Floats, weight: Floats, shares: Floats) -> Floats:
    """Halfway between two amounts where a share falls just between them, as a median does."""
    order = np.argsort(amount)
    reach, wanted = np.cumsum(weight[order]), shares * weight.sum()
    sides = (
        np.searchsorted(reach, wanted * each).clip(max=len(order) - 1)
        for each in (1 - 1e-12, 1 + 1e-12)
    )
    ends = [amount[order[each]] for each in sides]
    return np.asarray(np.mean(ends, axis=0))
