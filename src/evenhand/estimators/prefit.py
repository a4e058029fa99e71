"""Fitted models that are not scikit-learn's, such as a wrapper around a scoring service."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator

from evenhand.stats.arrays import Floats


class Prefit(ClassifierMixin, BaseEstimator):
    """Gives a model with only `predict_proba` what scikit-learn expects of a classifier."""

    def __init__(self, model: Any, classes: Any) -> None:
        self.model, self.classes = model, classes

    @property
    def classes_(self) -> Any:
        return getattr(self.model, "classes_", self.classes)

    def predict_proba(self, X: Any) -> Floats:
        """One column is taken as the chance of the later class."""
        chances = np.asarray(self.model.predict_proba(X), dtype=np.float64)
        chances = chances.reshape(len(chances), -1)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances


def is_foreign(learner: Any) -> bool:
    """Whether this is such a model, frozen or not."""
    if isinstance(learner, FrozenEstimator):
        model = learner.estimator
        return hasattr(model, "predict_proba") and not hasattr(model, "__sklearn_tags__")
    return hasattr(learner, "predict_proba") and not hasattr(learner, "fit")


def adopted(learner: Any, classes: Any) -> Any:
    """The learner itself, unless it is such a model."""
    if not is_foreign(learner):
        return learner
    model = learner.estimator if isinstance(learner, FrozenEstimator) else learner
    return FrozenEstimator(Prefit(model, classes))
