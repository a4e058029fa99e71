"""The search for a less discriminatory alternative."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.simulated import frozen, gap, learner, people
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from tables import one, said

import evenhand as eh
from evenhand.applying.additive import term_matrix
from evenhand.demos import mortgages
from evenhand.estimators import alternatives, alternatives_table
from evenhand.estimators.comparing.boosting import Boosting

NEW = people(60_000, 999)


def search(sample, model=None, **options):
    options = {"budget": 0.4, "drop_features": False, "sensitive_features": sample.groups} | options
    return alternatives(model or learner(), sample.X, sample.y, **options)


def ratio(favoured, groups):
    rates = [favoured[groups == each].mean() for each in np.unique(groups)]
    return min(rates) / max(rates)


def test_the_promise_holds_on_the_population_without_waste():
    ratios = [ratio(search(people(8000, seed)).predict(NEW.X), NEW.groups) for seed in range(25)]
    assert sum(each >= 0.8 for each in ratios) >= 23
    assert np.mean(ratios) < 0.93


def test_the_result_is_one_model_of_the_learners_class_with_a_calibrated_score():
    found = search(people(12_000), make_pipeline(StandardScaler(), learner()))
    assert [type(step) for _, step in found.estimator.steps] == [StandardScaler, LogisticRegression]
    decided = found.estimator.predict_proba(NEW.X)[:, 1] >= found.threshold
    assert (found.predict(NEW.X) == decided).all()
    assert decided.mean() == pytest.approx(0.4, abs=0.02)
    chance = found.predict_proba(NEW.X)[:, 1]
    assert chance[decided].mean() == pytest.approx(NEW.y[decided].mean(), abs=0.025)
    assert "never" in said(found)


def test_the_changes_cover_those_on_the_population():
    sample, covered = people(6000), []
    for seed in range(20):
        others = {"first": frozen(), "second": frozen()}
        others["second"].estimator.coef_[0, 1] -= 0.8
        found = search(people(6000, seed), others=others, refits=0)
        scores = others["second"].decision_function(NEW.X)
        truth = np.mean((scores > np.quantile(scores, 0.6)) == NEW.y)
        scores = learner().fit(sample.X, sample.y).decision_function(NEW.X)
        truth -= np.mean((scores > np.quantile(scores, 0.6)) == NEW.y)
        row = one(found.changes, candidate="second", measure="accuracy")
        covered.append(row["low"] <= truth <= row["high"])
    assert sum(covered) >= 17


def test_an_adverse_decision_is_judged_by_the_share_spared():
    found = search(people(12_000), budget=0.25, adverse=True, min_ratio=0.9)
    assert 0.9 <= ratio(1 - found.predict(NEW.X), NEW.groups) < 0.99


@pytest.mark.parametrize("criterion", ["equal_opportunity", "separation"])
def test_other_criteria(criterion):
    found = search(people(30_000), criterion=criterion, tolerance=0.07)
    assert gap(criterion, found.predict(NEW.X), NEW.y, NEW.groups) <= 0.07


def test_several_groups_and_attributes_are_each_held():
    sample, new = people(40_000, groups=3), people(60_000, 9, groups=3)
    found = search(
        sample,
        sensitive_features=pl.DataFrame(
            {"g": sample.groups, "old": sample.X[:, 2] + 6 * sample.X[:, 3] > 0}
        ),
        min_ratio=0.75,
    )
    decided = found.predict(new.X)
    assert (
        min(ratio(decided, new.groups), ratio(decided, new.X[:, 2] + 6 * new.X[:, 3] > 0)) >= 0.75
    )


def test_within_a_loss_it_takes_the_fairest():
    found = search(people(12_000), max_loss=0.01)
    chosen, baseline = one(found.table, chosen=True), one(found.table, kind="baseline")
    assert baseline["accuracy"] - chosen["accuracy"] <= 0.01
    assert chosen["bound"] == found.table.filter("keeps")["bound"].max() > baseline["bound"] + 0.1


def test_finding_nothing_is_a_result_with_no_model():
    found = search(people(1500), min_ratio=0.97)
    assert (found.chosen, found.estimator, found.table["keeps"].any()) == (None, None, False)
    with pytest.raises(eh.RefusalError, match="chose no model"):
        found.predict(NEW.X)


def test_a_model_that_ranks_at_random_is_no_alternative():
    noise = make_pipeline(make_column_transformer(("passthrough", [3])), learner())
    found = search(people(8000), others={"noise": noise}, refits=0)
    assert one(found.table, candidate="noise")["bound"] > 0.8
    assert (found.chosen, found.nearest) == (None, "Baseline")


def test_a_dropped_feature_is_ignored_also_by_a_pipeline_that_picks_columns():
    sample = people(12_000)
    X = pd.DataFrame(sample.X, columns=["merit", "proxy", "more", "noise"])
    picker = make_pipeline(make_column_transformer((StandardScaler(), list(X))), learner())
    for model in (learner(), picker):
        found = search(sample._replace(X=X), model, drop_features=True, refits=0, min_ratio=0.44)
        assert found.chosen == "Without proxy"
        assert (found.predict(X) == found.predict(X.assign(proxy=5.0))).all()


def test_candidates_that_fail_or_tie_are_listed_with_the_reason():
    others = {"broken": LogisticRegression(tol=-1), "stump": DecisionTreeClassifier(max_depth=1)}
    found = search(people(8000), LinearSVC(), others=others, budget=0.3)
    assert set(found.table.drop_nulls("reason")["candidate"]) == set(others)
    assert found.chosen.startswith("Refit")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_ratio": 0.8, "max_loss": 0.01}, "not both"),
        ({"drop_features": ["x"]}, "X lacks"),
        ({"reference": "z"}, "z"),
        ({"others": {"Baseline": learner()}}, "already called"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(eh.InputError, match=message):
        search(people(500), **options)


@pytest.mark.parametrize("name", ["logistic", "boosting"])
def test_a_tables_model_is_saved_as_it_was_fitted(name, tmp_path):
    rows = mortgages(6000).with_columns(
        credit_score=pl.when(pl.col("application") % 9 > 0).then("credit_score")
    )
    options = {
        "groups": "race",
        "label": "denied",
        "adverse": True,
        "features": ["credit_score", "purpose", "loan_to_value"],
    }
    found = alternatives_table(
        rows, **options, learner=name, max_loss=0.01, budget=0.15, drop_features=False, refits=2
    )
    fitted = found.estimator.predict_proba(
        term_matrix(found.rule.terms, rows.cast({"credit_score": float}))
    )[:, 1]
    found.save(tmp_path / "model.json")
    loaded = eh.load(tmp_path / "model.json")
    assert (
        loaded.apply(rows.drop("race"))["decision"].to_list()
        == (fitted >= found.threshold).tolist()
    )
    assert (
        loaded.apply(rows.lazy()).collect()["decision"].to_list() == loaded.predict(rows).tolist()
    )


def test_the_booster_loses_nothing_by_binning_beforehand():
    random = np.random.default_rng(0)
    X = np.column_stack([random.lognormal(size=8000), random.normal(size=8000)])
    y = random.logistic(size=8000) < 2 * np.log(X[:, 0]) + X[:, 1]
    X[::9, 1], weights = np.nan, random.uniform(0.5, 2, 4000)
    ours, theirs = (
        log_loss(
            y[4000:], kind(max_iter=30).fit(X[:4000], y[:4000], weights).predict_proba(X[4000:])
        )
        for kind in (Boosting, HistGradientBoostingClassifier)
    )
    assert ours == pytest.approx(theirs, abs=0.005)


def test_a_price_is_spent_on_a_smaller_gap_and_not_on_useless_refits():
    rows = mortgages()
    factors = ["credit_score", "debt_to_income", "loan_to_value", "purpose"]
    asked = {"groups": "race", "label": "denied", "adverse": True, "budget": 0.2}
    found = alternatives_table(
        rows, **asked, features=factors, learner="logistic", max_loss=0.01, drop_features=False
    )
    chosen, baseline = one(found.table, chosen=True), one(found.table, kind="baseline")
    assert 0.005 < baseline["accuracy"] - chosen["accuracy"] <= 0.01
    assert found.table["auc"].min() > 0.5
