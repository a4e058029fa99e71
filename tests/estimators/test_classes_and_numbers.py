"""The estimators for several classes and for a number; and `min_ratio` in those for two."""

import numpy as np
import pytest
from estimators.simulated import DECIDERS, fit, gap, learner, people, predict
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

from evenhand.estimators import PolicyClassifier, PolicyRegressor

NEW = people(60_000, 999)


def amounts(sample):
    return sample.X[:, 0] + sample.X[:, 2] + sample.y


def test_a_policy_classifier_takes_several_classes():
    sample = people(20_000)
    sample = sample._replace(
        y=np.array(["low", "mid", "top"])[np.digitize(amounts(sample), [-0.5, 1.5])]
    )
    model = fit(PolicyClassifier(learner(), criterion="independence", tolerance=0.06), sample)
    decided = predict(model, NEW.X, NEW.groups)
    assert (
        max(gap("independence", decided == each, NEW.y, NEW.groups) for each in model.classes_)
        <= model.bound_
        <= 0.06
    )
    assert np.mean(decided == model.classes_[np.digitize(amounts(NEW), [-0.5, 1.5])]) > 0.7


def test_a_policy_regressor_keeps_its_promise():
    sample = people(20_000)
    model = fit(
        PolicyRegressor(LinearRegression(), tolerance=0.08), sample._replace(y=amounts(sample))
    )
    moved = predict(model, NEW.X, NEW.groups)
    assert (
        0.02 < stats.ks_2samp(moved[NEW.groups == "a"], moved[NEW.groups == "b"]).statistic <= 0.08
    )
    assert model.score(NEW.X, amounts(NEW), sensitive_features=NEW.groups) > 0.8


@pytest.mark.parametrize("name", DECIDERS)
def test_a_least_ratio(name):
    model = fit(DECIDERS[name](learner(), criterion="independence", min_ratio=0.8), people(20_000))
    decided = predict(model, NEW.X, NEW.groups)
    assert model.ratio_bound_ >= 0.8
    assert 0.8 <= decided[NEW.groups == "a"].mean() / decided[NEW.groups == "b"].mean() < 0.95


def test_identical_rows_void_the_promise_for_classes():
    random = np.random.default_rng(0)
    group = random.integers(2, size=6000)
    X = (random.random((6000, 2)) < 0.3 + 0.3 * group[:, None]).astype(float)
    y = np.where(random.random(6000) < 0.7, X.sum(axis=1), random.integers(3, size=6000))
    model = PolicyClassifier(LogisticRegression(), criterion="independence", tolerance=0.15)
    with pytest.warns(UserWarning, match="no gap can be vouched for"):
        assert np.isnan(model.fit(X, y, sensitive_features=group).bound_)
