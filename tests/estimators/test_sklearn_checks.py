"""scikit-learn's own checks. They pass no groups, so each class is given some made from X."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils import estimator_checks as checks

from evenhand import estimators


def groups_of(X):
    """Two groups that depend on a row's values alone."""
    try:
        rows = X.toarray() if sparse.issparse(X) else np.asarray(X)
        first = np.nan_to_num(rows.real.astype(np.float32).reshape(len(rows), -1)).max(axis=1)
    except TypeError, ValueError, IndexError:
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
    FairRepresentation(max_iter=8, force=True),
    ConstrainedClassifier(
        LEARNER, criterion="independence", confidence=None, tolerance=0.2, force=True, max_iter=2
    ),
    PolicyClassifier(LEARNER, force=True, cv=2),
    PolicyClassifier(LEARNER, force=True, blind=True),
    GroupCalibratedClassifier(LEARNER, cv=2),
]

WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
EXPECTED_FAILURES = {
    ConstrainedClassifier: "the check sets `cv` to several folds, and this takes one split",
    GroupCalibratedClassifier: (
        "a weighted row is still one observation, so its group leans on the pooled curve more "
        "than if the row were repeated"
    ),
}


def name(estimator):
    return type(estimator).__name__ + "-blind" * getattr(estimator, "blind", False)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_check_estimator(estimator):
    reason = EXPECTED_FAILURES.get(type(estimator))
    expected = dict.fromkeys(WEIGHT_CHECKS, reason) if reason else {}
    results = checks.check_estimator(estimator, expected_failed_checks=expected, on_skip=None)
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(expected)
    assert sum(each["status"] == "passed" for each in results) > 45


@pytest.mark.parametrize("estimator", ESTIMATORS[1:4], ids=name)
@pytest.mark.parametrize(
    "check",
    [
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_dataframe_column_names_consistency,
    ],
)
def test_feature_names(estimator, check):
    check(name(estimator), estimator)
