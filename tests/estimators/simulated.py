"""Simulated people whose features betray their group, and gaps worked out from first principles."""

from typing import NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from evenhand.estimators import (
    ConstrainedClassifier,
    FairRepresentation,
    GroupCalibratedClassifier,
    PolicyClassifier,
    Reweighing,
)
from evenhand.estimators.learners import ask

OUTCOMES = {
    "independence": [(0, 1)],
    "separation": [(0,), (1,)],
    "equal_opportunity": [(1,)],
    "predictive_equality": [(0,)],
}


class People(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray


def people(count, seed=0, groups=2):
    """Columns: merit, which differs by group; a proxy for the group; more merit; noise."""
    random = np.random.default_rng(seed)
    group = random.integers(0, groups, count)
    side = group / (groups - 1) - 0.5
    X = random.normal(size=(count, 4))
    X[:, 0] += side
    X[:, 1] += 2.5 * side
    y = random.logistic(size=count) < 1.5 * X[:, 0] + 1.5 * X[:, 2] + 0.6 * side
    return People(X, y.astype(int), np.array(list("abcdefgh"))[group])


def learner():
    return LogisticRegression()


def frozen(seed=99):
    X, y, _ = people(2000, seed)
    return FrozenEstimator(learner().fit(X, y))


def gap(criterion, decided, y, groups):
    return max(
        np.ptp([decided[(groups == g) & np.isin(y, among)].mean() for g in np.unique(groups)])
        for among in OUTCOMES[criterion]
    )


def fit(model, sample, **options):
    return model.fit(sample.X, sample.y, sensitive_features=sample.groups, **options)


def predict(model, X, groups, **options):
    return ask(model, "predict", X, sensitive_features=groups, **options)


DECIDERS = {
    "constrained": ConstrainedClassifier,
    "thresholds": PolicyClassifier,
    "blind": lambda estimator, **options: PolicyClassifier(estimator, blind=True, **options),
}
BLIND = {name: DECIDERS[name] for name in ("constrained", "blind")}
WRAPPERS = DECIDERS | {
    "reweighing": Reweighing,
    "calibrated": lambda estimator: GroupCalibratedClassifier(estimator, cv=2),
}
CLASSIFIERS = WRAPPERS | {"representation": lambda _: FairRepresentation(max_iter=20)}
