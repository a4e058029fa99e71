"""scikit-learn's own checks. They pass no groups, so each class is given some made from X."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from evenhand import estimators


def groups_of(X):
    """Two groups that depend on a row's values alone."""
    try:
        rows = X.toarray() if sparse.issparse(X) else np.asarray(X)
        first = np.nan_to_num(rows.real.astype(np.float32).reshape(len(rows), -1)[:, 0])
    except (TypeError, ValueError, IndexError):
        return np.arange(np.shape(X)[0]) % 2
    return np.sin(first.astype(float) * 1234.5 + 4) > 0


class Grouped:
    def fit(self, X, y=None, sample_weight=None, sensitive_features=None):
        return super().fit(X, y, sample_weight, sensitive_features=groups_of(X))


class Reweighing(Grouped, estimators.Reweighing):
    pass


class LinearEraser(Grouped, estimators.LinearEraser):
    pass


class FairRepresentation(Grouped, estimators.FairRepresentation):
    pass


class ConstrainedClassifier(Grouped, estimators.ConstrainedClassifier):
    pass


class QuantileRepair(Grouped, estimators.QuantileRepair):
    def transform(self, X, sensitive_features=None):
        return super().transform(X, sensitive_features=groups_of(X))


class PolicyClassifier(Grouped, estimators.PolicyClassifier):
    def predict(self, X, sensitive_features=None, ids=None):
        return super().predict(X, sensitive_features=groups_of(X))


class GroupCalibratedClassifier(Grouped, estimators.GroupCalibratedClassifier):
    def predict_proba(self, X, sensitive_features=None):
        return super().predict_proba(X, sensitive_features=groups_of(X))


LEARNER = LogisticRegression(solver="newton-cholesky")
ESTIMATORS = [
    Reweighing(LEARNER),
    QuantileRepair(),
    LinearEraser(),
    FairRepresentation(max_iter=15),
    ConstrainedClassifier(
        LEARNER, criterion="independence", confidence=None, tolerance=0.2, force=True, max_iter=2
    ),
    PolicyClassifier(LEARNER, force=True),
    PolicyClassifier(LEARNER, force=True, blind=True),
    GroupCalibratedClassifier(LEARNER, cv=2),
]
