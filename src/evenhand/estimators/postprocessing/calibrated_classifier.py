"""Calibration by group, around a learner."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import accuracy_score

from evenhand.estimators.base import Wrapper
from evenhand.estimators.inputs import check_paired, positive_class
from evenhand.estimators.learners import score
from evenhand.estimators.postprocessing.held_out_scores import (
    fitting_table,
    held_out_scores,
    on_own_scores,
    score_table,
)
from evenhand.estimators.prefit import adopted
from evenhand.options import choice
from evenhand.repairing.calibration.calibrate import METHODS, calibrate
from evenhand.stats.arrays import Floats


class GroupCalibratedClassifier(Wrapper):
    """Make a learner's probabilities mean the same in every group: the repair for sufficiency.

    It estimates P(Y = 1 | score, group), and assumes that this rises with the score. Predicting
    needs the group.

    Args:
        estimator: Or a FrozenEstimator, which is calibrated on every row given. Those rows must be
            new to it.
        method: A sigmoid, or rising steps, which suit large groups. Small groups lean on the pooled
            curve.
        cv: A number of folds, after which the learner is refitted on every row; or a share to hold
            out.
        min_group: Groups with fewer rows to calibrate on get the pooled curve.
        random_state: Fixes the folds, and the learner if it has no seed of its own.

    Attributes:
        estimator_: the fitted learner.
        calibrator_: an `evenhand.Calibrator` for the learner's score of `positive_`.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import GroupCalibratedClassifier
        >>> X, y, sex = adult_arrays()
        >>> model = GroupCalibratedClassifier(LogisticRegression())
        >>> model = model.fit(X, y, sensitive_features=sex)
        >>> model.predict_proba(X, sensitive_features=sex).shape
        (6000, 2)
    """

    __metadata_request__fit: ClassVar = {"ids": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    def __init__(
        self,
        estimator: Any,
        *,
        method: str = "platt",
        cv: Any = 5,
        min_group: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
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
        """Fit the learner, and a curve for each group on scores that it was not trained on.

        Rows that share one of `ids` stay in one fold. `fit_params` reach the learner.
        """
        choice("method", self.method, METHODS)
        sample = self._read(X, y, sensitive_features, sample_weight, ids, fit_params)
        self._positive = positive_class(sample.classes, None, matters=False)
        self.positive_ = sample.classes.tolist()[self._positive]
        self.estimator_, judged, scores = held_out_scores(
            adopted(self.estimator, sample.classes), sample, self.cv, self.positive_, self.seed_
        )
        table, columns = fitting_table(judged, self._positive, scores)
        self.calibrator_ = calibrate(table, method=self.method, min_group=self.min_group, **columns)
        return self._done()

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return the chance of each outcome, in the order of `classes_`."""
        self._check_new(X, sensitive_features=sensitive_features)
        codes = self.groups_.codes(sensitive_features)
        scores = score(self.estimator_, X, self.positive_, sensitive_features=sensitive_features)
        chance = on_own_scores(self.calibrator_.rule, score_table(self.groups_, codes, scores))
        return np.column_stack([1 - chance, chance] if self._positive else [chance, 1 - chance])

    def predict(self, X: Any, *, sensitive_features: Any = None) -> Any:
        """Return the likelier outcome."""
        chances = self.predict_proba(X, sensitive_features=sensitive_features)
        return self.classes_[chances.argmax(axis=1)]

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Return the accuracy."""
        check_paired(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X, sensitive_features=sensitive_features)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
