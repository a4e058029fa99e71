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
