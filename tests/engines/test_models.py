"""Rules over features, classes and numbers give in SQL what they give in Python."""

from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tables import NEEDS

import evenhand as eh
from evenhand.demos import mortgages, triage
from evenhand.estimators import alternatives_table

FEATURES = ["credit_score", "purpose", "loan_to_value"]


def applications(seed, odd_purposes):
    at = pl.col("application")
    return mortgages(3000, seed).with_columns(
        credit_score=pl.when(at % 9 > 0).then("credit_score"),
        purpose=(at % 20).replace_strict(
            odd_purposes, default=pl.col("purpose"), return_dtype=pl.String
        ),
        score=pl.col("debt_to_income"),
    )


@cache
def model(name):
    rows = applications(0, {0: None})
    if name == "multicalibrated":
        return eh.calibrate(rows, label="denied", score="score", features=FEATURES)
    if name == "number":
        return eh.repair(rows, groups="race", prediction="rate", criterion="independence")
    options = {"max_loss": 0.01, "budget": 0.2, "drop_features": False, "refits": 1}
    return alternatives_table(
        rows, groups="race", label="denied", features=FEATURES, learner=name, **options
    )


@pytest.mark.parametrize("name", ["logistic", "boosting", "multicalibrated", "number"])
def test_missing_values_and_unseen_categories(database, name):
    rows = applications(1, {0: None, 1: "it's new", 2: " REFINANCE ", 3: ""})
    rows = rows.with_columns(pl.col("loan_to_value").replace(0.8, float("nan")))
    database.store(rows)
    found = database.run(model(name).to_sql("people", database.dialect)).sort("application")
    assert_frame_equal(found, model(name).apply(rows), rel_tol=1e-12)


def test_classes(database):
    rows = triage(300)
    policy = eh.repair(rows, groups="sex", score=NEEDS, criterion="independence", confidence=None)
    assert policy.groups["left_to_chance"].max() > 0
    database.store(rows)
    found = database.run(policy.to_sql("people", "patient", database.dialect)).sort("patient")
    assert_frame_equal(found, policy.apply(rows, "patient"), check_exact=True)


@cache
def insured(learner):
    rows = applications(0, {}).with_columns(
        insured=pl.when(pl.col("denied").cast(bool), pl.int_range(pl.len()) % 3 == 0)
        .then(pl.lit("yes"))
        .otherwise(pl.lit("no"))
    )
    options = {"max_loss": 0.01, "budget": 0.2, "drop_features": False, "refits": 1}
    features = ["insured", "debt_to_income"]
    return rows, alternatives_table(
        rows, groups="race", label="denied", features=features, learner=learner, **options
    )


@pytest.mark.parametrize("learner", ["logistic", "boosting"])
def test_yes_is_one_value_however_spelt_and_a_blank_is_the_commonest(database, learner):
    rows, found = insured(learner)
    is_blank = (pl.col("insured") == "no") & (pl.int_range(pl.len()) % 4 == 0)
    spelt = rows.with_columns(
        pl.when(~is_blank).then(pl.col("insured").replace({"yes": "Y", "no": "0"}))
    )
    database.store(spelt)
    in_sql = database.run(found.to_sql("people", database.dialect)).sort("application")["decision"]
    assert in_sql.to_list() == found.predict(spelt).tolist() == found.predict(rows).tolist()


@pytest.mark.parametrize("container", [pl.DataFrame.clone, pl.DataFrame.lazy])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (pl.col("debt_to_income") * 100, "on another scale"),
        (pl.col("debt_to_income") * None, "blank or new to the model"),
        (pl.col("insured") + "!", "blank or new to the model"),
    ],
)
def test_a_batch_unlike_the_fitted_rows_is_refused(container, change, said):
    rows, found = insured("logistic")
    with pytest.raises(eh.InputError, match=said):
        found.apply(container(rows.with_columns(change)))


def test_a_copy_of_the_outcome_and_a_row_number_are_no_features():
    rows = (
        applications(0, {})
        .select("race", "denied", "debt_to_income", copy=1 - pl.col("denied").cast(int))
        .with_row_index()
    )
    found = alternatives_table(
        rows, groups="race", label="denied", learner="logistic", max_loss=0.01, budget=0.2, refits=1
    )
    assert found.rule.columns == ["debt_to_income"]
    assert "Not used, since they give the outcome away: 'copy'." in found.notes
