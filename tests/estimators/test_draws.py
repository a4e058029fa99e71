"""A person's decision depends on the person, never on who else is in the batch."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.simulated import DECIDERS, People, fit, gap, learner, people, predict
from scipy import sparse

from evenhand import InputError
from evenhand.estimators import ConstrainedClassifier, gap_scorer
from evenhand.estimators.draws import row_keys

NEW = people(600, 1)


@pytest.fixture(scope="module", params=DECIDERS)
def lottery(request):
    model = DECIDERS[request.param](learner(), tolerance=0.04, force=True)
    assert min(fit(model, people(900)).left_to_chance_.values()) > 0.1
    return model


@pytest.mark.parametrize("with_ids", [False, True])
def test_order_and_batches_change_nothing(lottery, with_ids):
    def decide(rows):
        ids = [f"p{row}" for row in rows] if with_ids else None
        return predict(lottery, NEW.X[rows], NEW.groups[rows], ids=ids)

    everyone, shuffled = decide(np.arange(600)), np.random.default_rng(0).permutation(600)
    assert (decide(shuffled) == everyone[shuffled]).all()
    assert [decide([row])[0] for row in range(25)] == everyone[:25].tolist()


def test_ids_tell_identical_rows_apart(lottery):
    X, groups = NEW.X[:1].repeat(3000, axis=0), NEW.groups[:1].repeat(3000)
    options = {"sensitive_features": groups} if hasattr(lottery, "blind") else {}
    chance = lottery.decision_probability(X, **options)[0]
    assert 0 < chance < 1
    assert len(set(predict(lottery, X, groups))) == 1
    assert predict(lottery, X, groups, ids=range(3000)).mean() == pytest.approx(chance, abs=0.03)


def test_a_missing_id_is_an_error(lottery):
    with pytest.raises(InputError, match="1 value that is missing, first at row 2"):
        predict(lottery, NEW.X[:2], NEW.groups[:2], ids=["x", None])


def test_the_reported_gap_is_that_of_the_decisions_really_made():
    X, y, groups = people(4000)
    sample = People((X[:, :2] > 0).astype(float), y, groups)
    model = ConstrainedClassifier(
        learner(), criterion="independence", tolerance=0.01, confidence=None
    )
    with pytest.warns(UserWarning, match="identical.*`ids`"):
        fit(model, sample)
    real = gap("independence", model.predict(sample.X), y, groups)
    assert real > 0.02 > gap("independence", model.decision_probability(sample.X), y, groups)
    assert model.gap_ == pytest.approx(real)
    scored = gap_scorer("independence")(model, sample.X, y, sensitive_features=groups)
    assert scored == pytest.approx(-real)
    assert fit(model, sample, ids=np.arange(4000)).gap_ < 0.025


def test_a_rows_key_is_the_same_in_every_container():
    X = np.array([[1, 0, 2.5], [0, 1, 2.5], [0, -0.0, np.nan], [1, 0, 2.5]])
    keys = row_keys(X)
    assert len(set(keys)) == 3
    for same in (sparse.csr_matrix(X), X.tolist(), pd.DataFrame(X), pl.DataFrame(X), X + 1e-12 * X):
        assert (row_keys(same) == keys).all()
    mixed = {"age": [30, None, 30], "job": ["a", None, "b"]}
    assert (row_keys(pd.DataFrame(mixed)) == row_keys(pl.DataFrame(mixed))).all()
    assert row_keys(pl.DataFrame(mixed)[:1])[0] == row_keys([[30.0, "a"]])[0]


def test_a_rows_key_never_changes():
    assert row_keys([[1.5, "a", 0]])[0] == 2836037281273663385
