"""Multicalibration, on scores whose faults are known."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

import evenhand as eh
from evenhand.applying.additive import AdditiveRule, Term
from evenhand.repairing.trees import trees_of
from evenhand.stats.curves import Sigmoid

COLUMNS = {"label": "y", "score": "s", "features": ["age", "region"]}


def scores(count, seed=0, fault=1.5):
    """The score is too low for older people in the north, and right for everyone else."""
    random = np.random.default_rng(seed)
    odds, age = random.normal(-0.5, 1.5, count), random.integers(18, 80, count)
    region = random.choice(["north", "south", "east"], count)
    truth = expit(odds + fault * ((age > 55) & (region == "north")))
    return pl.DataFrame(
        {
            "age": age,
            "region": region,
            "s": expit(odds),
            "truth": truth,
            "y": random.random(count) < truth,
        }
    )


def test_it_mends_what_the_search_for_subgroups_finds():
    new = scores(20_000, 1)
    new = eh.calibrate(scores(30_000), **COLUMNS).apply(new)
    before, after = (
        eh.subgroups(new, **COLUMNS | {"score": each}, metric="miscalibration")
        for each in ("s", "calibrated")
    )
    assert "north" in before.table["rule"][0]
    assert after.table.is_empty()
    assert log_loss(new["y"], new["calibrated"]) < log_loss(new["y"], new["truth"]) + 0.002


@pytest.mark.parametrize("seed", range(4))
def test_a_calibrated_score_is_left_no_worse(seed):
    new = scores(50_000, 99, fault=0)
    after = eh.calibrate(scores(20_000, seed, fault=0), **COLUMNS).transform(new)
    assert log_loss(new["y"], after) < log_loss(new["y"], new["s"]) + 0.0005


def test_a_score_in_points_becomes_a_chance_and_survives_saving(tmp_path):
    rows = scores(8000).with_columns(s=600 - 40 * (pl.col("s") / (1 - pl.col("s"))).log())
    fixed = eh.calibrate(rows, **COLUMNS, reverse=True)
    assert np.abs(fixed.transform(rows) - rows["truth"].to_numpy()).mean() < 0.025
    fixed.save(tmp_path / "fixed.json")
    assert (
        eh.load(tmp_path / "fixed.json").transform(rows).tolist() == fixed.transform(rows).tolist()
    )


def test_the_trees_read_from_scikit_learn_give_its_own_margins():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    y = random.logistic(size=3000) < X[:, 0] * X[:, 1]
    X[(random.random(X.shape) < 0.2) & y[:, None]] = np.nan
    model = HistGradientBoostingClassifier(max_iter=20).fit(X, y)
    intercept, trees = trees_of(model)
    rule = AdditiveRule(tuple(map(Term, "abc")), intercept, (), trees, Sigmoid(1.0, 0.0))
    assert rule.margins(pl.DataFrame(X, list("abc"))) == pytest.approx(
        model.decision_function(X), abs=1e-6
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "region"}, "no part in multicalibration"),
        ({"method": "platt"}, "method=multi"),
        ({}, "50 people with each outcome"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(eh.InputError, match=message):
        eh.calibrate(scores(80), **COLUMNS, **options)


def test_counted_rows_are_multicalibrated_as_people_are():
    cells = pl.DataFrame({"s": [0.4, 0.6] * 4, "job": [*"aabb"] * 2, "y": [1] * 4 + [0] * 4})
    cells = cells.with_columns(n=pl.Series([200, 400, 600, 800, 800, 600, 400, 200]))
    fixed = eh.calibrate(cells, label="y", score="s", count="n", features="job")
    assert fixed.transform(cells[:4]) == pytest.approx([0.2, 0.4, 0.6, 0.8], abs=0.05)
