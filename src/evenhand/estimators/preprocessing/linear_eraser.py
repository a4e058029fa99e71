"""Linear erasure as a transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from evenhand.errors import InputError, RefusalError
from evenhand.estimators.base import GroupEstimator
from evenhand.estimators.inputs import check_paired, dense, read_weights
from evenhand.estimators.sensitive_features import group_columns, read_groups
from evenhand.groups.encoding import UNKNOWN
from evenhand.io.numbers import parse_numbers
from evenhand.io.validation import refuse_cells
from evenhand.messages import message
from evenhand.options import confidence_level
from evenhand.stats.arrays import Floats
from evenhand.stats.erasure import fit_eraser

MOST_FEATURES = 10_000
_MOST_CODES = 20
_CHECKS = {"accept_sparse": "csr", "dtype": np.float64}


class LinearEraser(OneToOneFeatureMixin, TransformerMixin, GroupEstimator):
    """Make the least change to the features after which no linear model can predict the group.

    This is LEACE (Belrose et al. 2023). Afterwards the groups' means differ by chance at most, and
    so do those of any linear score. A learner that is not linear, such as a forest, can
    still find the group. `transform` needs no group. Rows of unknown group take no part in `fit`.

    Args:
        confidence: Only differences that are this sure not to be chance are erased, since each
            costs a direction. None erases every difference among the rows fitted.
        continuous: Whether the attribute is an amount, such as age, and not a group. One direction
            is then erased for each of its columns. Unless told, columns of numbers with more than
            20 values each are amounts.

    Attributes:
        eraser_: the affine map. `eraser_.affine()` gives it as a matrix and an offset, and
            `eraser_.rank` is the number of directions erased.
        continuous_: whether the attribute was taken as an amount.

    Examples:
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import LinearEraser
        >>> X, y, sex = adult_arrays()
        >>> erased = LinearEraser().fit_transform(X, sensitive_features=sex)
        >>> bool(abs(erased[sex == "Male"].mean(axis=0) - erased.mean(axis=0)).max() < 1e-9)
        True
    """

    def __init__(self, *, confidence: float | None = 0.95, continuous: bool | None = None) -> None:
        self.confidence = confidence
        self.continuous = continuous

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
        confidence = None if self.confidence is None else confidence_level(self.confidence)
        attribute, weights = self._attribute(
            sensitive_features, read_weights(sample_weight, rows.shape[0])
        )
        eraser = fit_eraser(dense(rows), attribute, weights, confidence)
        if eraser.rank and not eraser.left:
            text = (
                f"The attribute shows in all {eraser.rank} directions in which X varies, so "
                "erasing it would leave every column constant. Give more features, merge groups, "
                "or use QuantileRepair."
            )
            raise RefusalError(message("nothing_left", text, directions=eraser.rank))
        self.eraser_ = eraser
        return self

    def transform(self, X: Any) -> Floats:
        """Remove those directions from rows."""
        check_is_fitted(self)
        return self.eraser_(dense(validate_data(self, X, reset=False, **_CHECKS)))

    def _attribute(self, sensitive_features: Any, weights: Floats) -> tuple[Floats, Floats]:
        """The attribute as columns of numbers, and weights that are 0 where it is unknown."""
        table = group_columns(sensitive_features)
        are_amounts = all(
            each.dtype.is_numeric() and each.n_unique() > _MOST_CODES for each in table
        )
        self.continuous_ = are_amounts if self.continuous is None else bool(self.continuous)
        if not self.continuous_:
            kept, codes = np.flatnonzero(weights), np.full(len(table), UNKNOWN)
            self.groups_, codes[kept] = read_groups(table, kept)
            return np.eye(len(self.groups_) + 1)[codes, :-1], weights * (codes >= 0)
        columns = [parse_numbers(each) for each in table]
        for cells, numbers in zip(table, columns, strict=True):
            refuse_cells(cells, numbers.is_infinite(), "not a finite number")
        amounts = np.column_stack(columns)
        return np.nan_to_num(amounts), weights * ~np.isnan(amounts).any(axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
