"""Quantile repair (after Feldman et al. 2015)."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from evenhand.estimators.base import GroupEstimator
from evenhand.estimators.inputs import check_paired, dense, read_sample
from evenhand.options import number, whole_number
from evenhand.stats.arrays import Floats, Ints

_CHECKS = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}
_ROUNDING = 1e-9  # keeps a rank that falls on a step from depending on the order of a sum


class QuantileRepair(OneToOneFeatureMixin, TransformerMixin, GroupEstimator):
    """Move each feature toward one distribution for all groups, keeping the order within each.

    A value at some rank in its own group moves toward the value at that rank among everyone. Tied
    values move together, so a feature with few values, such as a 0/1 column, is repaired only as
    far as its ties allow. Features are repaired one by one: their correlations can still tell
    the group. `transform` needs the group. Missing values, and rows of unknown group, stay put.

    Args:
        amount: 0 changes nothing, and 1 moves each value the whole way.
        n_quantiles: The most points kept of each group's distribution. Values between them are
            interpolated.

    Attributes:
        maps_: for each feature and group, the points kept and where a full repair sends them.

    Examples:
        >>> from evenhand.estimators import QuantileRepair
        >>> X, groups = [[1], [2], [11], [12]], ["a", "a", "b", "b"]
        >>> QuantileRepair().fit_transform(X, sensitive_features=groups).ravel().tolist()
        [1.0, 11.0, 1.0, 11.0]
    """

    __metadata_request__transform: ClassVar = {"sensitive_features": True}

    def __init__(self, *, amount: float = 1.0, n_quantiles: int = 1000) -> None:
        self.amount = amount
        self.n_quantiles = n_quantiles

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> Self:
        """Learn each group's distribution of each feature."""
        number("amount", self.amount, 0, 1)
        whole_number("n_quantiles", self.n_quantiles, 2)
        check_paired(X, sensitive_features=sensitive_features, sample_weight=sample_weight)
        rows = dense(validate_data(self, X, ensure_min_samples=2, **_CHECKS))
        sample = read_sample(rows, None, sensitive_features, sample_weight, labelled=False)
        self.groups_ = sample.groups
        members = _members(sample.codes, len(sample.groups))
        self.maps_ = [self._maps(column, members, sample.weights) for column in sample.X.T]
        return self

    def transform(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Repair rows. A value beyond its group's fitted range goes where the nearest end goes."""
        check_is_fitted(self)
        check_paired(X, sensitive_features=sensitive_features)
        rows = np.array(dense(validate_data(self, X, reset=False, **_CHECKS)), order="F")
        members = _members(self.groups_.codes(sensitive_features), len(self.groups_))
        for column, maps in zip(rows.T, self.maps_, strict=True):
            for own, (points, targets) in zip(members, maps, strict=True):
                if len(points):
                    values = column[own]
                    moved = np.where(np.isnan(values), np.nan, np.interp(values, points, targets))
                    column[own] = (1 - self.amount) * values + self.amount * moved
        return rows

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> Floats:
        """Fit, and repair the same rows."""
        self.fit(X, y, sample_weight, sensitive_features=sensitive_features)
        return self.transform(X, sensitive_features=sensitive_features)

    def _maps(
        self, column: Floats, members: list[Ints], weights: Floats
    ) -> list[tuple[Floats, Floats]]:
        column = np.ascontiguousarray(column)
        pooled, pooled_ranks = _distribution(column, weights)
        grid = np.linspace(0, 1, self.n_quantiles)
        maps = []
        for own in members:
            points, ranks = _distribution(column[own], weights[own])
            middles = ranks - np.diff(ranks, prepend=0) / 2
            if len(points) > self.n_quantiles:
                kept = np.unique(np.searchsorted(ranks, grid - _ROUNDING))
                points, middles = points[kept], middles[kept]
            maps.append((points, pooled[np.searchsorted(pooled_ranks, middles - _ROUNDING)]))
        return maps

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _members(codes: Ints, groups: int) -> list[Ints]:
    """The rows of each known group."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.searchsorted(codes[order], np.arange(groups)))[1:]


def _distribution(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct values that are present, and the share at or below each."""
    present = ~np.isnan(values)
    values, weights = values[present], weights[present]
    if (weights == weights[:1]).all():  # a plain sort is many times quicker than an indexed one
        points, mass = np.unique(values, return_counts=True)
        return points, np.cumsum(mass) / max(len(values), 1)
    points, index = np.unique(values, return_inverse=True)
    return points, np.cumsum(np.bincount(index, weights)) / weights.sum()
