"""Linear erasure as a transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from evenhand.errors import InputError
from evenhand.estimators.base import GroupEstimator
from evenhand.estimators.inputs import check_paired, dense, read_sample
from evenhand.stats.arrays import Floats
from evenhand.stats.erasure import fit_eraser

MOST_FEATURES = 10_000
_CHECKS = {"accept_sparse": "csr", "dtype": np.float64}


class LinearEraser(OneToOneFeatureMixin, TransformerMixin, GroupEstimator):
    """Make the least change to the features after which no linear model can predict the group.

    This is LEACE (Belrose et al. 2023). Afterwards every group has the same mean, so any linear
    score has the same mean in every group. A learner that is not linear, such as a forest, can
    still find the group. `transform` needs no group. Rows of unknown group take no part in `fit`.

    Attributes:
        eraser_: the affine map. `eraser_.affine()` gives it as a matrix and an offset.

    Examples:
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import LinearEraser
        >>> X, y, sex = adult_arrays()
        >>> erased = LinearEraser().fit_transform(X, sensitive_features=sex)
        >>> bool(abs(erased[sex == "Male"].mean(axis=0) - erased.mean(axis=0)).max() < 1e-9)
        True
    """

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> Self:
        """Find the directions in which the groups' means differ."""
        check_paired(X, sensitive_features=sensitive_features, sample_weight=sample_weight)
        rows = validate_data(self, X, ensure_min_samples=2, **_CHECKS)
        if rows.shape[1] > MOST_FEATURES:
            raise InputError(
                f"X has {rows.shape[1]:,} features, and LinearEraser takes up to "
                f"{MOST_FEATURES:,}. Reduce them first, as TruncatedSVD does."
            )
        sample = read_sample(dense(rows), None, sensitive_features, sample_weight, labelled=False)
        self.groups_ = sample.groups
        memberships = sample.codes[:, None] == np.arange(len(sample.groups))
        self.eraser_ = fit_eraser(sample.X, memberships, sample.weights * (sample.codes >= 0))
        return self

    def transform(self, X: Any) -> Floats:
        """Remove those directions from rows."""
        check_is_fitted(self)
        return self.eraser_(dense(validate_data(self, X, reset=False, **_CHECKS)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
