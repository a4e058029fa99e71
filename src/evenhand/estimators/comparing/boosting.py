"""scikit-learn's booster, with its numbers binned beforehand."""

from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from evenhand.stats.arrays import Floats


class Boosting(HistGradientBoostingClassifier):
    """Given weights, the booster takes longer to find its bins than to grow its trees.

    It does not look for them in a column that has no more values than bins. It then splits halfway
    between those values, so a number that was not rounded goes where its nearest one went.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if sample_weight is not None:
            X = np.array([_rounded(column, self.max_bins) for column in np.asarray(X).T]).T
        super().fit(X, y, sample_weight=sample_weight)
        return self


def _rounded(column: Floats, bins: int) -> Floats:
    """Each number as the nearest of the column's quantiles."""
    ordered = np.sort(column[~np.isnan(column)])
    if np.count_nonzero(np.diff(ordered)) < bins:
        return column
    points = np.unique(ordered[((np.arange(bins) + 0.5) / bins * len(ordered)).astype(int)])
    nearest = points[np.searchsorted((points[:-1] + points[1:]) / 2, column)]
    return np.where(np.isnan(column), column, nearest)
