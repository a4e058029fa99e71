"""What scikit-learn's users expect, and ordinary inputs that other tools get wrong."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.simulated import (
    CLASSIFIERS,
    DECIDERS,
    WRAPPERS,
    fit,
    frozen,
    gap,
    learner,
    people,
    predict,
)
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from evenhand import InputError
from evenhand.estimators import (
    ConstrainedClassifier,
    LinearEraser,
    PolicyClassifier,
    QuantileRepair,
    Reweighing,
    accuracy_scorer,
    gap_scorer,
    scorers,
)

SAMPLE = X, Y, GROUPS = people(900)
classifiers = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)
wrappers = pytest.mark.parametrize("make", WRAPPERS.values(), ids=WRAPPERS)
deciders = pytest.mark.parametrize("make", DECIDERS.values(), ids=DECIDERS)


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@classifiers
def test_containers_labels_clones_and_pickles_give_the_same_decisions(make):
    model = fit(make(learner()), SAMPLE)
    expected, words = predict(model, X, GROUPS), np.array(["deny", "grant"])
    assert (predict(pickle.loads(pickle.dumps(model)), X, GROUPS) == expected).all()
    for rows, labels, groups in [
        (sparse.csr_matrix(X), words[Y].tolist(), GROUPS.tolist()),
        (pd.DataFrame(X).add_prefix("x"), pd.Series(words[Y]), pd.Series(GROUPS, dtype="category")),
        (pl.DataFrame(X), pl.Series(words[Y]), pl.DataFrame({"sex": GROUPS})),
    ]:
        again = clone(model).fit(rows, labels, sensitive_features=groups)
        assert (predict(again, rows, groups) == words[expected]).all()


@wrappers
@pytest.mark.parametrize(
    "inner",
    [
        LinearDiscriminantAnalysis(),  # takes no weights
        LinearSVC(),  # gives no probabilities
        AdaBoostClassifier(n_estimators=4),  # routes nothing
        GridSearchCV(learner(), {"tol": [1e-4]}, cv=2),
        make_pipeline(StandardScaler(), LinearEraser(), learner()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_any_learner_will_do(make, inner, routing):
    model = fit(make(inner), SAMPLE, sample_weight=1 + np.arange(900) % 3 / 2)
    assert np.mean(predict(model, X, GROUPS) == Y) > 0.65


def test_weights_reach_a_learner_that_takes_none():
    plain = LinearDiscriminantAnalysis().fit(X, Y).predict(X)
    repaired = fit(Reweighing(LinearDiscriminantAnalysis()), SAMPLE).predict(X)
    assert gap("independence", repaired, Y, GROUPS) < gap("independence", plain, Y, GROUPS) - 0.1


@wrappers
def test_a_pipeline_on_mixed_columns_or_text(make):
    rows = pl.DataFrame({"merit": X[:, 0] + X[:, 2], "area": np.where(X[:, 1] > 0, "n", "s")})
    prepare = make_column_transformer((OneHotEncoder(), ["area"]), remainder="passthrough")
    texts = [" ".join(f"c{at}v{int(2 * v + 20)}" for at, v in enumerate(row)) for row in X]
    for head, features in ((prepare, rows), (CountVectorizer(), texts)):
        model = make(make_pipeline(head, learner())).fit(features, Y, sensitive_features=GROUPS)
        assert np.mean(predict(model, features, GROUPS) == Y) > 0.7


@pytest.mark.parametrize(
    "model",
    [
        ConstrainedClassifier(learner().set_params(tol=1e-10), tolerance=0.03, confidence=None),
        PolicyClassifier(frozen(), tolerance=0.03, confidence=None),
    ],
)
def test_a_weight_of_two_is_the_row_written_twice(model):
    weights = np.random.default_rng(0).integers(0, 4, 900)
    repeated = type(SAMPLE)(*(each.repeat(weights, axis=0) for each in SAMPLE))
    weighted = predict(fit(clone(model), SAMPLE, sample_weight=weights), X, GROUPS)
    assert (weighted == predict(fit(clone(model), repeated), X, GROUPS)).all()
    assert (weighted != predict(fit(clone(model), SAMPLE), X, GROUPS)).any()


@classifiers
def test_cross_validation_carries_the_groups(make, routing):
    model = make_pipeline(StandardScaler(), QuantileRepair(amount=0.5), make(learner()))
    options = {"cv": KFold(2), "params": {"sensitive_features": GROUPS}, "error_score": "raise"}
    found = cross_validate(model, X, Y, scoring=scorers(), return_estimator=True, **options)
    decided = predict(found["estimator"][0], X[:450], GROUPS[:450])
    assert found["test_accuracy"][0] == np.mean(decided == Y[:450])
    for criterion in ("independence", "separation", "equal_opportunity", "predictive_equality"):
        expected = gap(criterion, decided, Y[:450], GROUPS[:450])
        assert found[f"test_neg_{criterion}_gap"][0] == pytest.approx(-expected)
    assert (cross_val_score(model, X, Y, **options) == found["test_accuracy"]).all()


def test_a_search_picks_the_smaller_gap(routing):
    model = PolicyClassifier(learner(), criterion="independence", confidence=None)
    search = GridSearchCV(
        model, {"tolerance": [0.9, 0.01]}, scoring=gap_scorer("independence"), cv=2
    )
    search.fit(X, Y, sensitive_features=GROUPS, ids=np.arange(900))
    assert search.best_params_ == {"tolerance": 0.01}
    assert accuracy_scorer()(search, X, Y, sensitive_features=GROUPS) > 0.7


def test_scorers_serve_a_plain_learner_with_weights(routing):
    weights, model = 1 + np.arange(900) % 2, learner().fit(X, Y)
    repeated = [each.repeat(weights, axis=0) for each in SAMPLE]
    for scorer in scorers().values():
        expected = scorer(model, *repeated[:2], sensitive_features=repeated[2])
        found = scorer(model, X, Y, sensitive_features=GROUPS, sample_weight=weights)
        assert found == pytest.approx(expected)


def test_an_undefined_gap_is_never_a_good_score():
    groups = np.where((np.arange(900) < 20) & (Y == 0), "none", GROUPS)
    model = learner().fit(X, Y)
    assert np.isnan(gap_scorer("separation")(model, X, Y, sensitive_features=groups))
    assert gap_scorer("separation", min_group=30)(model, X, Y, sensitive_features=groups) < -0.1


@classifiers
def test_arguments_that_cannot_be_paired_or_compared(make):
    for options, message in [
        ({"sensitive_features": None}, "pass `sensitive_features`.*enable_metadata_routing"),
        ({"sensitive_features": "sex"}, "one value a row"),
        ({"sensitive_features": GROUPS[1:]}, "`sensitive_features` has 899"),
        ({"sensitive_features": pd.Series(GROUPS)[::-1]}, "different indexes"),
        ({"sensitive_features": ["a", "?", None] * 300}, "nothing to compare"),
        ({"sensitive_features": X[:, 0]}, "into bands"),
        ({"y": np.where(np.arange(900) == 4, np.nan, Y)}, "missing.*first at row 5"),
        ({"y": np.ones(900)}, "one class"),
        ({"sample_weight": -np.ones(900)}, "none negative"),
    ]:
        with pytest.raises(InputError, match=message):
            make(learner()).fit(X, **{"y": pd.Series(Y), "sensitive_features": GROUPS} | options)


@deciders
def test_the_positive_label_must_be_named_when_it_matters(make):
    words = SAMPLE._replace(y=np.array(["deny", "approve"])[Y])
    with pytest.raises(InputError, match=r"'approve', 'deny'.*`positive`"):
        fit(make(learner(), criterion="equal_opportunity"), words)
    model = fit(make(learner(), criterion="independence", budget=0.2, positive="approve"), words)
    assert np.mean(predict(model, X, GROUPS) == "approve") == pytest.approx(0.2, abs=0.06)


@deciders
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "seperation"}, "Did you mean 'separation'"),
        ({"criterion": "sufficiency"}, "calibrat"),
        ({"tolerance": 5}, "give 0.05"),
        ({"cv": 1.0}, "`cv`"),
        ({"cv": ShuffleSplit(5)}, "at most once"),
        ({"cv": [(np.arange(900), np.arange(900))]}, "never train on a row"),
        ({"positive": "yes please"}, "Set `positive`"),
        ({"min_group": 10_000}, "min_group|two groups"),
    ],
)
def test_bad_options(make, options, message):
    with pytest.raises(InputError, match=message):
        fit(make(learner(), **options), SAMPLE)


def test_learners_that_cannot_serve():
    for model, message in [
        (ConstrainedClassifier(frozen()), "use PolicyClassifier"),
        (Reweighing(frozen()), "cannot be refitted"),
        (PolicyClassifier(LinearRegression()), "Give a classifier"),
        (PolicyClassifier(make_pipeline(StandardScaler(), frozen())), "whole fitted Pipeline"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(model, SAMPLE)


def test_groups_are_read_as_an_audit_reads_them():
    spelt = np.where(GROUPS == "a", ["Female", "female ", "Female"] * 300, "NA").astype(object)
    spelt[:30] = ["?", None, "Unknown"] * 10
    model = fit(PolicyClassifier(learner()), SAMPLE._replace(groups=spelt))
    assert model.groups_.names == ["Female", "NA"]
    assert len(model.predict(X[:3], sensitive_features=["FEMALE", "NA", np.nan])) == 3
    with pytest.raises(InputError, match="never saw the group 'Other'"):
        model.predict(X[:1], sensitive_features=["Other"])


def test_several_group_columns_are_crossed_and_matched_by_name():
    columns = {"sex": GROUPS, "code": np.arange(900) % 2}
    model = fit(PolicyClassifier(learner()), SAMPLE._replace(groups=pd.DataFrame(columns)))
    assert model.groups_.names == ["a × 0", "a × 1", "b × 0", "b × 1"]
    expected = model.predict(X, sensitive_features=np.c_[GROUPS, columns["code"]])
    from_a_file = pl.DataFrame({"code": columns["code"].astype(float).astype(str), "sex": GROUPS})
    assert (model.predict(X, sensitive_features=from_a_file) == expected).all()


@deciders
def test_scores_far_outside_the_fitted_range(make):
    model = fit(make(learner()), SAMPLE)
    options = {"sensitive_features": ["a", "b"]} if hasattr(model, "blind") else {}
    found = model.decision_probability([[1e9, 0, 1e9, 0], [-1e9, 0, -1e9, 0]], **options)
    assert ((found >= 0) & (found <= 1)).all()
