"""Reweighing (Kamiran and Calders 2012)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evenhand.errors import InputError
from evenhand.estimators.base import Wrapper
from evenhand.estimators.inputs import check_paired
from evenhand.estimators.learners import check_refittable, fit_learner, fresh
from evenhand.messages import listing
from evenhand.stats.arrays import Floats, share, totals


def _learner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class Reweighing(Wrapper):
    """Train a learner on rows weighted so that the label is independent of the group.

    A row of group a and label y weighs P(a)·P(y) / P(a, y), and a row of unknown group weighs 1.
    This narrows the selection gap, and promises nothing about it. No group is needed to predict.

    Args:
        estimator: One that takes no `sample_weight` is given rows repeated in proportion to their
            weights.
        random_state: Seeds that repetition, and the learner if it has no seed of its own.

    Attributes:
        estimator_: the fitted learner.
        weights_: Polars table of `group`, `label`, `rows` and `weight`. Where a group has no rows
            with a label, no weight can balance it, and `weight` is null.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import Reweighing
        >>> X, y, sex = adult_arrays()
        >>> model = Reweighing(LogisticRegression()).fit(X, y, sensitive_features=sex)
        >>> model.weights_["weight"].round(1).to_list()
        [0.9, 2.0, 1.1, 0.8]
    """

    def __init__(self, estimator: Any, *, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Work the weights out, multiply `sample_weight` by them, and fit the learner."""
        check_refittable(self.estimator)
        sample = self._read(X, y, sensitive_features, sample_weight, None, fit_params)
        shape = len(sample.groups) + 1, len(sample.classes)
        joint = totals(sample.cells, sample.weights, *shape)[:-1]
        factors = share(np.outer(joint.sum(axis=1), joint.sum(axis=0)) / joint.sum(), joint)
        self._factors = np.vstack([np.nan_to_num(factors, nan=1.0), np.ones(shape[1])])
        self.weights_ = pl.DataFrame(
            {
                "group": np.repeat(sample.groups.names, shape[1]),
                "label": sample.classes.tolist() * len(sample.groups),
                "rows": joint.ravel(),
                "weight": pl.Series(factors.ravel(), nan_to_null=True),
            }
        )
        weights = sample.weights * self._factors[sample.codes, sample.labels]
        learner = fresh(self.estimator, self.seed_)
        self.estimator_ = fit_learner(learner, replace(sample, weights=weights), self.seed_)
        return self._done()

    def row_weights(self, y: Any, *, sensitive_features: Any) -> Floats:
        """Return each row's weight, for the fitted rows or new ones, to use in other training."""
        check_is_fitted(self)
        check_paired(y, sensitive_features=sensitive_features)
        values, index = np.unique(column_or_1d(y), return_inverse=True)
        known = self.classes_.tolist()
        if unseen := [value for value in values.tolist() if value not in known]:
            raise InputError(f"`fit` never saw the label {listing(unseen)}: only {listing(known)}.")
        labels = np.array([known.index(value) for value in values.tolist()], dtype=np.int64)
        return np.asarray(self._factors[self.groups_.codes(sensitive_features), labels[index]])

    def predict(self, X: Any) -> Any:
        """Return the learner's decisions."""
        self._check_new(X)
        return self.estimator_.predict(X)

    @available_if(_learner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability in the reweighted population."""
        self._check_new(X)
        return self.estimator_.predict_proba(X)

    @available_if(_learner_has("decision_function"))
    def decision_function(self, X: Any) -> Any:
        """Return the learner's margins."""
        self._check_new(X)
        return self.estimator_.decision_function(X)
