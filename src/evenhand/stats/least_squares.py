"""Least squares from sums of products, with terms that repeat others set aside."""

import numpy as np

from evenhand.stats.arrays import Flags, Floats

_ALIASED = 1e-10  # of a term's variance, left after the terms before it


def independent_terms(covariance: Floats) -> Flags:
    """Mark each term that is not a combination of those before it. Each has to vary."""
    scale = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(scale, scale)
    factor, kept = np.zeros_like(correlation), np.zeros(len(scale), dtype=bool)
    for at in range(len(scale)):
        left = correlation[at:, at] - factor[at:, :at] @ factor[at, :at]
        if left[0] > _ALIASED:
            factor[at:, at], kept[at] = left / np.sqrt(left[0]), True
    return kept


def inverse(matrix: Floats, ridge: float = 0) -> Floats:
    """Of a positive definite matrix whose terms may be in very different units."""
    scale = np.sqrt(np.diag(matrix).clip(1e-300))
    scales = np.outer(scale, scale)
    return np.asarray(np.linalg.inv(matrix / scales + ridge * np.eye(len(scale))) / scales)
