"""Curves of the outcome rate against the score, fitted to weighted counts."""

import math
from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import Floats, Ints, share, totals

_NEWTON_STEPS = 100


@dataclass(frozen=True)
class Sigmoid:
    """1 / (1 + exp(−(slope·x + intercept))).

    x is the score itself; or, when `clip` is set, the log-odds of the score once it has been
    clipped to the range from `clip` to 1 − `clip`.
    """

    slope: float
    intercept: float
    clip: float | None = None

    def __post_init__(self) -> None:
        if not math.isfinite(self.slope + self.intercept):
            raise ValueError("a sigmoid is not finite")
        if self.clip is not None and not 0 < self.clip < 0.5:
            raise ValueError("a sigmoid's clip is outside 0 to 0.5")

    def __call__(self, score: Floats) -> Floats:
        x = score if self.clip is None else log_odds(score, self.clip)
        with np.errstate(over="ignore"):
            return logistic(self.slope * x + self.intercept)


def log_odds(probability: Floats, clip: float) -> Floats:
    clipped = np.clip(probability, clip, 1 - clip)
    return np.log(clipped / (1 - clipped))


def logistic(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(x, -700, 700))))


def fit_sigmoid(score: Floats, outcome: Floats, weight: Floats, clip: float | None) -> Sigmoid:
    """One sigmoid for everyone, from their own scores and outcomes."""
    lean = 1 / (len(score) + 1)  # keeps the slope finite where the score separates the outcomes
    x = score if clip is None else log_odds(score, clip)
    positive = weight * ((1 - lean) * outcome + lean / 2)
    slope, intercept = fit_logistic(x, positive, weight, np.zeros(len(x), dtype=np.int64), 1)
    return Sigmoid(slope.item(), intercept.item(), clip)


def fit_logistic(
    x: Floats, positive: Floats, total: Floats, group: Ints, groups: int
) -> tuple[Floats, Floats]:
    """Each group's slope and intercept by least log loss: Newton's method, all groups at once."""
    centre = np.average(x, weights=total)
    scale = np.average(np.abs(x - centre), weights=total) or 1.0
    x = (x - centre) / scale
    basis = np.array([np.ones_like(x), x, x * x])

    def summed(values: Floats, terms: int) -> Floats:
        return np.array([totals(group, values * each, groups) for each in basis[:terms]])

    def loss(fit: Floats) -> Floats:
        line = fit[0][group] + fit[1][group] * x
        return totals(group, total * np.logaddexp(0, line) - positive * line, groups)

    fit = np.zeros((2, groups))
    current = loss(fit)
    for _ in range(_NEWTON_STEPS):
        fitted = logistic(fit[0][group] + fit[1][group] * x)
        pull = summed(positive - total * fitted, 2)
        flat, cross, steep = summed(total * fitted * (1 - fitted), 3)
        # A trace of damping keeps the step finite where a group has only one score.
        flat, steep = (each + 1e-10 * (flat + steep) + 1e-100 for each in (flat, steep))
        step = np.array([steep * pull[0] - cross * pull[1], flat * pull[1] - cross * pull[0]])
        step /= flat * steep - cross**2
        while (worse := (trial := loss(fit + step)) > current * (1 + 1e-12)).any():
            step[:, worse] /= 2
        fit, current = fit + step, trial
        if np.abs(step).max() < 1e-6:
            break
    return fit[1] / scale, fit[0] - fit[1] * centre / scale


def refine_slopes(
    x: Floats, weight: Floats, squares: Floats | None, group: Ints, slope: Floats, intercept: Floats
) -> tuple[Floats, Floats]:
    """One Newton step from a close fit: each group's slope, and its variance.

    `weight` and its `squares` are shaped (2 outcomes, x). With those, the variance is the sandwich
    one where that is larger.
    """
    fitted, total = logistic(intercept[group] + slope[group] * x), weight.sum(axis=0)
    miss, spread = weight[1] - total * fitted, total * fitted * (1 - fitted)
    terms = (miss, miss * x, spread, spread * x, spread * x * x)
    pull, twist, flat, cross, steep = (totals(group, each, len(slope)) for each in terms)
    determinant = np.where(flat * steep > cross**2 * (1 + 1e-9), flat * steep - cross**2, 0)
    variance = share(flat, determinant)
    if squares is not None:
        leverage = share(flat[group] * x - cross[group], determinant[group])
        misses = squares[0] * fitted**2 + squares[1] * (1 - fitted) ** 2
        variance = np.maximum(variance, totals(group, misses * leverage**2, len(slope)))
    return slope + share(flat * twist - cross * pull, determinant), variance


def fit_isotonic(positive: Floats, total: Floats) -> tuple[Ints, Floats]:
    """The best non-decreasing rate for counts in order of score: where steps start, and values."""
    from scipy.optimize import isotonic_regression  # slow to import, and only needed here

    fit = isotonic_regression(positive / total, weights=total)
    starts = fit.blocks[:-1]
    return starts, np.clip(fit.x[starts], 0, 1)
