"""Honest figures for the best of many: tails that allow for skew, and the winner's curse."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri, xlog1py

from evenhand.stats.arrays import Floats


def skew_corrected(z: Floats, skew: ArrayLike) -> Floats:
    """The normal score with the upper tail that z has, in a Poisson distribution of this skew."""
    skew = np.maximum(skew, 1e-3)
    excess = np.maximum(z, 0) * skew
    corrected = np.sqrt(2 * np.maximum(xlog1py(1 + excess, excess) - excess, 0)) / skew
    return np.where(z > 0, corrected, z)


def after_selection(z: float, critical: float, confidence: float) -> tuple[float, float, float]:
    """The mean of a normal score that is reported because it passed `critical`, and its limits.

    The estimate is the mean of the likelihood given that selection (Ghosh, Zou and Wright 2008).
    The lower limit is the conditional one, and never under the limit that holds for all candidates.
    """
    means = np.linspace(max(z - 12, 0), z + 6, 400)
    likelihood = np.exp(-((z - means) ** 2) / 2 - log_ndtr(means - critical))
    tail, least = (1 - confidence) / 2, max(z - critical, 0)

    def excess(mean: float) -> float:
        return float(log_ndtr(mean - z) - log_ndtr(mean - critical) - np.log(tail))

    low = least if excess(least) >= 0 or excess(z) <= 0 else brentq(excess, least, z)
    estimate = z if z > critical + 8 else float(np.average(means, weights=likelihood))
    return estimate, float(low), z - float(ndtri(tail))
