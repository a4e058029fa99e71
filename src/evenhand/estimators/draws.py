"""Turning chances into decisions that never depend on a row's position or its batch."""

from hashlib import blake2b
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_into_dataframe
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable

from evenhand.applying.draws import decisions
from evenhand.estimators.inputs import Sample, read_ids
from evenhand.io.frames import to_series
from evenhand.stats.arrays import Flags, Floats, share

RowKeys = NDArray[np.uint64]

_MISSING = 1 << 32  # no float32 has these bits


def decide(probability: Floats, seed: int, X: Any, ids: Any) -> Flags:
    return decisions(probability, seed, draw_keys(probability, X, ids))


def draw_keys(probability: Floats, X: Any, ids: Any) -> pl.Series:
    """Each row's id; or else, where its decision is not certain, a key of its features."""
    if ids is not None:
        return read_ids(ids)
    keys = np.zeros(len(probability), dtype=np.uint64)
    if len(drawn := np.flatnonzero((probability > 0) & (probability < 1))):
        keys[drawn] = row_keys(_safe_indexing(indexable(X)[0], drawn))
    return pl.Series(keys)


def tie_noise(probability: Floats, sample: Sample) -> float:
    """The variance that shared draws add to a rate, over its sampling variance, at worst.

    Draws by distinct people average out over the population. The one draw that a common row of
    features gets never does.
    """
    drawn = np.flatnonzero((probability > 0) & (probability < 1) & (sample.codes >= 0))
    if not len(drawn):
        return 0.0
    cells, weights = sample.cells, sample.weights
    keys = row_keys(_safe_indexing(sample.X, drawn)) + cells[drawn].astype(np.uint64)
    _, first, tie = np.unique(keys, return_index=True, return_inverse=True)
    pairs = np.bincount(tie, weights[drawn]) ** 2 - np.bincount(tie, weights[drawn] ** 2)
    chance, squares = probability[drawn][first], np.bincount(cells, weights**2)
    added = np.bincount(cells[drawn][first], pairs * chance * (1 - chance), len(squares))
    rate = share(np.bincount(cells, weights * probability), np.bincount(cells, weights), 0.0)
    return float(share(added, squares * rate * (1 - rate), 0.0).max())


def row_keys(X: Any) -> RowKeys:
    """Hash each row's values, alike for arrays, sparse matrices, pandas and Polars.

    A key is the sum of its cells' hashes, and a zero adds nothing. Numbers are read as float32, so
    that rounding in an earlier step of a Pipeline leaves the key alone. Fitted models rely on it,
    so it never changes.
    """
    if sparse.issparse(X):
        cells = sparse.coo_array(X)
        cells.sum_duplicates()
        keys = np.zeros(X.shape[0], dtype=np.uint64)
        np.add.at(keys, cells.row, _scramble(_number_bits(cells.data), cells.col))
        return keys
    if is_into_dataframe(X):
        columns = [each.to_native() for each in nw.from_native(X, eager_only=True).iter_columns()]
    else:
        table = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        columns = list(table.reshape(len(table), -1).T)
    keys = np.zeros(len(columns[0]), dtype=np.uint64)
    for position, column in enumerate(columns):
        keys += _scramble(_bits(column), np.array([position]))
    return keys


def _bits(values: Any) -> RowKeys:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return _number_bits(values)
    column = to_series("x", values)
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return _number_bits(column.cast(pl.Float64).to_numpy())
    texts = column.cast(pl.String).to_list()
    hashes = {
        text: int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
        for text in set(texts) - {None}
    }
    return np.array([hashes.get(text, _MISSING) for text in texts], dtype=np.uint64)


def _number_bits(values: NDArray[Any]) -> RowKeys:
    with np.errstate(over="ignore"):
        numbers = values.astype(np.float32) + np.float32(0)  # which turns −0 into 0
    return np.where(np.isnan(numbers), np.uint64(_MISSING), numbers.view(np.uint32))


def _scramble(bits: RowKeys, positions: NDArray[Any]) -> RowKeys:
    """Mix a cell's bits with its column, by the finaliser of SplitMix64."""
    mixed = bits + (positions.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.where(bits == 0, np.uint64(0), mixed)
