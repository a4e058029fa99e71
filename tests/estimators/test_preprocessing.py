"""Each pre-processor's guarantee, beside a control that lacks it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.simulated import fit, gap, learner, people
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.stats import ks_2samp
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from evenhand import InputError
from evenhand.demos import adult
from evenhand.estimators import FairRepresentation, LinearEraser, QuantileRepair, Reweighing
from evenhand.estimators.comparing.features import encoder
from evenhand.estimators.learners import ask
from evenhand.stats.prototypes import PrototypeLoss

TRAIN, NEW = people(4000, 0, groups=3), people(4000, 1, groups=3)
TRANSFORMERS = [QuantileRepair, LinearEraser, lambda: FairRepresentation(max_iter=5)]


def transform(model, X, groups):
    return ask(model, "transform", X, sensitive_features=groups)


def test_reweighing_gives_the_published_weights():
    # Kamiran and Calders 2012, table 1: four of five men and two of five women are hired.
    sex, hired = list("MMMMMFFFFF"), [1, 1, 1, 1, 0, 0, 0, 1, 0, 1]
    model = Reweighing(learner()).fit(np.eye(10), hired, sensitive_features=sex)
    assert model.weights_["weight"].to_list() == pytest.approx([2 / 3, 1.5, 2, 0.75])
    assert model.row_weights([1, 0], sensitive_features=["f", "?"]) == pytest.approx([1.5, 1])


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(2, 6), st.integers(2, 4))
def test_reweighing_makes_the_label_independent_of_the_group(seed, groups, classes):
    random = np.random.default_rng(seed)
    group, given_weights = random.integers(0, groups, 900), random.random(900)
    y = np.where(random.random(900) < 0.4, group % classes, random.integers(0, classes, 900))
    model = Reweighing(learner()).fit(np.ones((900, 1)), y, given_weights, sensitive_features=group)

    def spread(weights):
        return np.ptp(
            pd.crosstab(group, y, weights, aggfunc="sum", normalize="index"), axis=0
        ).max()

    assert spread(given_weights) > 0.1
    assert spread(given_weights * model.row_weights(y, sensitive_features=group)) < 1e-12


def test_reweighing_narrows_the_selection_gap_of_new_people():
    plain = learner().fit(TRAIN.X, TRAIN.y).predict(NEW.X)
    repaired = fit(Reweighing(learner()), TRAIN).predict(NEW.X)
    assert gap("independence", repaired, *NEW[1:]) < gap("independence", plain, *NEW[1:]) - 0.1


def test_reweighing_shows_a_cell_that_no_weight_can_fill():
    model = fit(Reweighing(learner()), TRAIN._replace(y=TRAIN.y * (TRAIN.groups != "a")))
    assert model.weights_.filter(group="a", label=1).select("rows", "weight").row(0) == (0, None)


def test_quantile_repair_gives_new_rows_one_distribution_and_keeps_their_order():
    def distance(rows):
        return ks_2samp(rows[NEW.groups == "a"], rows[NEW.groups == "c"], method="asymp").statistic

    repaired = {
        amount: transform(fit(QuantileRepair(amount=amount), TRAIN), NEW.X, NEW.groups)
        for amount in (0, 0.5, 1)
    }
    assert (repaired[0] == NEW.X).all()
    assert distance(NEW.X).max() > 0.7 > distance(repaired[0.5]).max() > 0.3
    assert distance(repaired[1]).max() < 0.08
    own = NEW.groups == "b"
    assert (np.diff(repaired[1][own, 0][np.argsort(NEW.X[own, 0])]) >= 0).all()


def test_quantile_repair_with_ties_gaps_and_values_out_of_range():
    X = np.array([[1.0], [1], [2], [np.nan], [11], [11], [12], [5]])
    model = QuantileRepair().fit(X, sensitive_features=list("aaaabbb?"))
    new = np.array([[1], [11], [np.nan], [-1e9], [1e9], [7]])
    found = model.transform(new, sensitive_features=list("ababb?"))[:, 0]
    np.testing.assert_array_equal(found, [2, 2, np.nan, 2, 11, 7])


def test_no_linear_model_finds_the_group_after_erasure():
    def auc(train, new):
        model = learner().fit(train, TRAIN.groups)
        return roc_auc_score(NEW.groups, model.predict_proba(new), multi_class="ovr")

    eraser = fit(LinearEraser(), TRAIN)
    assert auc(TRAIN.X, NEW.X) > 0.8
    assert auc(eraser.transform(TRAIN.X), eraser.transform(NEW.X)) == pytest.approx(0.5, abs=0.02)
    eraser = fit(LinearEraser(confidence=None), TRAIN)
    assert np.abs(learner().fit(eraser.transform(TRAIN.X), TRAIN.groups).coef_).max() < 1e-3


def test_erasure_is_not_swayed_by_rows_of_unknown_group():
    X, groups = np.r_[TRAIN.X, TRAIN.X[:50] + 9], [*TRAIN.groups, *[None] * 50]
    found = LinearEraser().fit(X, sensitive_features=groups).transform(NEW.X)
    np.testing.assert_allclose(found, fit(LinearEraser(), TRAIN).transform(NEW.X))


def test_a_later_classifier_cannot_reopen_the_gap_of_a_fair_representation():
    def later(model):
        forest = RandomForestClassifier(10, min_samples_leaf=50, random_state=0)
        decided = forest.fit(model.transform(TRAIN.X), TRAIN.y).predict(model.transform(NEW.X))
        return gap("independence", decided, *NEW[1:]), np.mean(decided == NEW.y)

    assert later(fit(FairRepresentation(parity=0, max_iter=40), TRAIN))[0] > 0.25
    found, accuracy = later(fit(FairRepresentation(max_iter=40), TRAIN))
    assert found < 0.1
    assert accuracy > 0.75


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_analytic_gradient_is_the_numerical_one(container):
    random = np.random.default_rng(0)
    rows = container(random.normal(3, 2, (60, 4)) * (random.random((60, 4)) < 0.7))
    codes = random.integers(0, 3, 60), random.integers(-1, 3, 60)
    objective = PrototypeLoss(
        rows, *codes, random.random(60), parity=2, reconstruction=0.7, alpha=1
    )
    at = random.normal(size=1 + 3 * 4) / 2
    numerical = approx_fprime(at, lambda point: objective(point)[0], 1e-7)
    np.testing.assert_allclose(objective(at)[1], numerical, atol=1e-5)


def test_a_fair_representation_does_not_depend_on_units():
    model = fit(FairRepresentation(max_iter=5), TRAIN)
    moved = fit(FairRepresentation(max_iter=5), TRAIN._replace(X=TRAIN.X * [1e5, 1, 1e-3, 1] + 1e3))
    found = moved.transform(NEW.X * [1e5, 1, 1e-3, 1] + 1e3)
    np.testing.assert_allclose(found, model.transform(NEW.X), atol=1e-4)


def test_a_fair_representation_of_adult():
    train, test = adult("train").head(10_000), adult("test")
    others = ["person", "fnlwgt", "high_income", "sex"]
    prepare = encoder().fit(train.drop(others))
    X, X_test = (prepare.transform(part.drop(others)) for part in (train, test))
    model = FairRepresentation().fit(X, train["high_income"], sensitive_features=train["sex"])
    decided, y = model.predict(X_test), test["high_income"].to_numpy()
    assert np.mean(decided == y) >= 0.82
    assert gap("independence", decided, y, test["sex"].to_numpy()) <= 0.03


@pytest.mark.parametrize(
    ("file", "options", "label", "group"),
    [
        ("german/german.data", {"sep": " ", "header": None}, 20, 8),
        ("law_school/law_school.csv", {}, "pass_bar", "race"),
        ("bank/bank-full.csv", {"sep": ";", "skiprows": lambda row: row % 12}, "y", "marital"),
    ],
)
def test_a_fair_representation_does_not_collapse(real_data, file, options, label, group):
    rows = pd.read_csv(real_data / file, **options)
    y, groups = rows.pop(label).to_numpy(), rows.pop(group).to_numpy()
    X = encoder().fit_transform(rows.rename(columns=str))
    X, X_new, y, y_new, groups, _ = train_test_split(X, y, groups, random_state=0)
    model = FairRepresentation(budget=0.2, positive=y[0]).fit(X, y, sensitive_features=groups)
    assert np.mean(model.predict(X_new) == y[0]) == pytest.approx(0.2, abs=0.07)
    assert roc_auc_score(y_new, model.predict_proba(X_new)[:, 1]) > 0.65


@pytest.mark.parametrize("make", TRANSFORMERS)
def test_every_container_gives_the_same_rows(make):
    X, y, groups = people(300)
    expected = transform(make().fit(X, y, sensitive_features=groups), X, groups)
    names = list("wxyz")
    for rows, output in [
        (sparse.csr_matrix(X), "default"),
        (pd.DataFrame(X, columns=names, index=np.arange(300) + 7), "pandas"),
        (pl.DataFrame(X, names), "polars"),
    ]:
        model = make().set_output(transform=output)
        found = model.fit_transform(rows, y, sensitive_features=groups)
        np.testing.assert_allclose(np.asarray(found), expected, atol=1e-8)
        if output != "default":
            assert type(found) is type(rows)
            assert list(found.columns) == list(model.get_feature_names_out())
        if output == "pandas":
            assert found.index.equals(rows.index)


@pytest.mark.parametrize("make", TRANSFORMERS[:2])
def test_a_sparse_matrix_too_large_to_fill_in_is_refused(make):
    X = sparse.eye_array(100_000, 9000, format="csr")
    with pytest.raises(InputError, match="TruncatedSVD"):
        make().fit(X, sensitive_features=np.arange(100_000) % 2)
