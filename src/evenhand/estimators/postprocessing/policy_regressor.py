"""The repair of a predicted number, around a regressor."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import RegressorMixin, is_classifier
from sklearn.metrics import r2_score
from sklearn.utils import check_array, column_or_1d

from evenhand.errors import InputError
from evenhand.estimators.base import LearnerWrapper
from evenhand.estimators.deciding import counting_held_out
from evenhand.estimators.inputs import Sample, check_paired, read_sample
from evenhand.estimators.learners import steady
from evenhand.estimators.postprocessing.held_out_scores import (
    SCORE,
    held_out,
    on_own_scores,
    score_table,
)
from evenhand.estimators.splits import HELD_OUT
from evenhand.options import checks_option_names
from evenhand.repairing.repair import repair
from evenhand.stats.arrays import Floats


class PolicyRegressor(RegressorMixin, LearnerWrapper):
    """Move a regressor's predictions as little as it takes for groups to be distributed alike.

    It keeps the order within each group, and needs the group to predict. A promise assumes that new
    people are drawn as the rows held out were.

    Args:
        estimator: Or a FrozenEstimator, whose policy is fitted on every row given. They must be new
            to it.
        tolerance: A promise that no two groups differ by more than this in their shares at or under
            any value. None makes them as alike as it can.
        confidence: How sure the promise is. None meets the tolerance on the rows judged.
        cv: The share of rows held out to fit the policy on, or folds, as for `PolicyClassifier`.
        min_group: Groups with fewer rows among those judged are not moved.
        random_state: Fixes the rows held out, and the learner if it has no seed of its own.

    Attributes:
        estimator_: the fitted learner.
        policy_: the `evenhand.NumberPolicy`, to print, save or export.
        bound_: on new people the gap is at most this, at `confidence`.

    Examples:
        >>> from sklearn.linear_model import LinearRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import PolicyRegressor
        >>> X, _, sex = adult_arrays()
        >>> model = PolicyRegressor(LinearRegression(), tolerance=0.1)
        >>> model.fit(X[:, :-1], X[:, -1], sensitive_features=sex).bound_ <= 0.1
        True
    """

    __metadata_request__fit: ClassVar = {"ids": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    @checks_option_names
    def __init__(
        self,
        estimator: Any,
        *,
        tolerance: float | None = None,
        confidence: float | None = 0.95,
        cv: Any = HELD_OUT,
        min_group: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.tolerance = tolerance
        self.confidence = confidence
        self.cv = cv
        self.min_group = min_group
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit. Rows that share one of `ids` count as one person. `fit_params` reach the learner."""
        self._fitted = False
        if (
            isinstance(self.estimator, type)
            or not hasattr(self.estimator, "predict")
            or is_classifier(self.estimator)
        ):
            raise InputError(
                f"`estimator` is {self.estimator!r}. Give a regressor, such as LinearRegression()."
            )
        if y is None:
            raise InputError("This requires y to be passed, but the target y is None.")
        sample = read_sample(
            X, y, sensitive_features, sample_weight, ids, labelled=False, fit_params=fit_params
        )
        amounts = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y"
        )
        sample = self._begin(X, replace(sample, amounts=amounts[sample.positions]))
        self.estimator_, judged, predicted = held_out(
            self.estimator, sample, self.cv, _predicted, self.seed_
        )
        columns, named = judged.design_columns()
        table = score_table(judged.groups, judged.codes, predicted).with_columns(
            *columns, _label=pl.Series(judged.y)
        )
        asked: Any = {
            "tolerance": self.tolerance,
            "confidence": self.confidence,
            "min_group": self.min_group,
            **named,
        }
        with counting_held_out(judged, sample):
            self.policy_ = repair(
                table,
                groups=list(judged.groups.columns),
                label="_label",
                prediction=SCORE,
                criterion="independence",
                **asked,
            )
        self.bound_ = self.policy_.bound
        return self._done()

    def predict(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return the repaired predictions."""
        self._check_new(X, sensitive_features=sensitive_features)
        predicted = steady(np.ravel(self.estimator_.predict(X)))
        return on_own_scores(
            self.policy_.rule,
            score_table(self.groups_, self.groups_.codes(sensitive_features), predicted),
        )

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Return R²."""
        check_paired(X, y=y, sample_weight=sample_weight)
        return float(
            r2_score(
                y,
                self.predict(X, sensitive_features=sensitive_features),
                sample_weight=sample_weight,
            )
        )


def _predicted(model: Any, part: Sample) -> Floats:
    return steady(np.ravel(model.predict(part.X)))
