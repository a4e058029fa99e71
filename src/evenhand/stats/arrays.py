"""Array types, and the few array operations that NumPy lacks."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def share(part: ArrayLike, whole: ArrayLike, empty: float = math.nan) -> Floats:
    """Divide, giving `empty` where the whole is zero."""
    part, whole = np.asarray(part), np.asarray(whole)
    defined = whole != 0
    if defined.all():
        return np.asarray(np.divide(part, whole))
    out = np.full(np.broadcast(part, whole).shape, empty)
    np.divide(part, whole, out=out, where=defined)
    return out


def totals(index: Ints, weights: ArrayLike, *shape: int) -> Floats:
    """Sum weights into an array of this shape, by flat index."""
    summed = np.bincount(index, np.asarray(weights), math.prod(shape))
    return summed.astype(np.float64, copy=False).reshape(shape)


def run_starts(*sorted_keys: NDArray[np.generic]) -> Flags:
    """Mark each position where any of the keys changes."""
    starts = np.zeros(len(sorted_keys[0]), dtype=bool)
    starts[:1] = True
    for key in sorted_keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def roughly(amount: float) -> int:
    """Round up to two significant figures, for advice on how many rows to gather."""
    unit = 10 ** max(0, math.floor(math.log10(max(amount, 1))) - 1)
    return int(math.ceil(amount / unit) * unit)


def single_precision(value: float) -> float:
    """In single precision 0.7 is 0.69999999, and whoever has that score is at a cut-off of 0.7."""
    return float(np.float32(np.clip(value, -1e38, 1e38)))


def top_share(scores: Floats, weights: Floats, selected: float, seed: int) -> Flags:
    """Mark the highest scores, up to this share of the weight. Ties are broken at random."""
    shuffled = generator(seed).permutation(len(scores))
    order = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    marked = np.zeros(len(scores), dtype=bool)
    marked[order] = np.cumsum(weights[order]) - weights[order] / 2 <= selected * weights.sum()
    return marked


def generator(seed: int) -> np.random.Generator:
    """Salted, so that folds do not repeat the draws of data simulated with the same seed."""
    return np.random.default_rng([seed, 0xE7E2])
