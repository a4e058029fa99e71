"""Least-squares concept erasure (LEACE; Belrose et al. 2023).

No linear model predicts a class better than a constant does exactly when the classes have the same
mean. LEACE is the affine map that makes the means equal and moves the rows least.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evenhand.errors import InputError
from evenhand.stats.arrays import Floats
from evenhand.stats.intervals import chi_square_p

# Below this share of the largest variance a direction is rounding noise, also in float32 input.
_NULL_VARIANCE = 1e-11
# A canonical correlation below this is already erased; removing its direction would only do harm.
_NULL_CORRELATION = 1e-8


@dataclass(frozen=True, eq=False)
class Eraser:
    """The map x ↦ x − (x − mean) @ read @ write. Its rank is below the number of classes."""

    mean: Floats  # (features,)
    read: Floats  # (features, rank)
    write: Floats  # (rank, features)
    left: int  # the directions in which the rows still vary

    @property
    def rank(self) -> int:
        """The number of directions removed."""
        return len(self.write)

    def __call__(self, rows: ArrayLike) -> Floats:
        """Erase from rows of shape (..., features)."""
        values = np.asarray(rows, dtype=np.float64)
        return np.asarray(values - (values - self.mean) @ self.read @ self.write)

    def affine(self) -> tuple[Floats, Floats]:
        """Return the same map as (matrix, offset), to be applied as x @ matrix + offset."""
        removed = self.read @ self.write
        return np.eye(len(self.mean)) - removed, self.mean @ removed


def fit_eraser(
    rows: ArrayLike,
    memberships: ArrayLike,
    weights: ArrayLike | None = None,
    confidence: float | None = None,
) -> Eraser:
    """Fit the least change to `rows` that leaves them uncorrelated with `memberships`.

    `rows` is (n, features). `memberships` is (n, classes): one-hot, or each class's probability.
    A weight of 2 is the row written twice. Constant and collinear columns are allowed. With a
    `confidence`, the directions whose correlation could be chance are left alone.
    """
    values = np.asarray(rows, dtype=np.float64)
    classes = np.asarray(memberships, dtype=np.float64)
    if values.ndim != 2 or classes.ndim != 2 or len(values) != len(classes) or not values.size:
        raise InputError(
            f"Erasure got rows of shape {values.shape} and memberships of shape {classes.shape}. "
            "Give two tables with the same rows, and one membership column for each class."
        )
    mass = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=np.float64)
    if mass.shape != (len(values),) or (mass < 0).any() or not mass.any():
        raise InputError("Give one weight for each row: none negative, and not all zero.")
    if not all(np.isfinite(each).all() for each in (values, classes, mass)):
        raise InputError("Erasure got NaN or infinite values. Fill them in or drop their rows.")

    shares = mass / mass.sum()
    mean, centred = _centre(values, shares)
    _, centred_classes = _centre(classes, shares)
    whiten, unwhiten = _whitening(centred.T @ centred)
    whiten_classes, _ = _whitening(centred_classes.T @ centred_classes)
    cross = whiten.T @ (centred.T @ centred_classes) @ whiten_classes
    directions, correlations, _ = np.linalg.svd(cross, full_matrices=False)
    rank = int(np.count_nonzero(correlations > _NULL_CORRELATION))
    if confidence is not None:
        rank = min(
            rank,
            _beyond_chance(
                correlations, len(cross), cross.shape[1], 1 / (shares @ shares), confidence
            ),
        )
    directions = directions[:, :rank]
    return Eraser(mean, whiten @ directions, directions.T @ unwhiten, len(cross) - rank)


def _beyond_chance(
    correlations: Floats, features: int, classes: int, rows: float, confidence: float
) -> int:
    """How many canonical correlations are real, by Bartlett's sequence of tests."""
    factor = rows - 1 - (features + classes + 1) / 2
    if rows <= features + classes:  # too few to tell, and a few of so many directions cost little
        return len(correlations)
    evidence = -factor * np.log1p(-np.minimum(correlations**2, 1 - 1e-15))
    for found in range(len(correlations)):
        freedom = (features - found) * (classes - found)
        if chi_square_p(evidence[found:].sum(), freedom) > 1 - confidence:
            return found
    return len(correlations)


def _centre(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return the mean, and the centred rows scaled so that their Gram matrix is the covariance."""
    # Measuring from one of the rows makes a constant column exactly zero.
    origin = values[shares.argmax()]
    centred = values - origin
    shift = shares @ centred
    centred -= shift
    centred *= np.sqrt(shares)[:, None]
    return origin + shift, centred


def _whitening(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the maps to unit covariance and back, on the directions in which the rows vary."""
    # Working on correlations keeps a column in small units from being taken for noise.
    spread = np.sqrt(np.diag(covariance))
    scale = np.where(spread > 0, spread, 1.0)
    variances, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
    kept = variances > _NULL_VARIANCE * max(variances[-1], 1.0)
    axes, deviations = axes[:, kept], np.sqrt(variances[kept])
    return axes / deviations / scale[:, None], (axes * deviations).T * spread
