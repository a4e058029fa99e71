"""The repair of a predicted number."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize
from tables import scored

import evenhand as eh

ASKED = {"groups": "g", "prediction": "p", "criterion": "independence"}


def predictions(count, seed=0, shift=1.0, spread=1.5):
    random = np.random.default_rng(seed)
    group = np.arange(count) % 2
    p = random.normal(shift * group, spread**group)
    return pl.DataFrame({"g": group, "p": p, "y": random.normal(p)})


def gap(policy, rows):
    moved = policy.transform(rows)
    return stats.ks_2samp(moved[::2], moved[1::2], method="asymp").statistic


def test_a_full_repair_of_normal_groups_gives_their_barycentre():
    rows = predictions(40_000)
    policy = eh.repair(rows, **ASKED)
    moved = policy.transform({"g": [0, 0, 1, 1], "p": [0.0, 1.0, 1.0, 2.5]})
    assert moved == pytest.approx([0.5, 1.75, 0.5, 1.75], abs=0.03)


def test_the_movement_is_that_of_a_programme_over_every_person():
    rows, reach = predictions(400), 30
    low, high = (np.sort(rows.filter(g=each)["p"]) for each in (0, 1))
    start, eye = np.append(low, high), np.eye(400)
    # No one in the higher group may be above the person `reach` places up in the lower.
    limits = np.vstack(
        [eye[reach:200] - eye[200 : 400 - reach], np.delete(np.diff(eye, axis=0), 199, 0)]
    )
    best = minimize(
        lambda x: np.mean((x - start) ** 2),
        start,
        jac=lambda x: (x - start) / 200,
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda x: limits @ x, "jac": lambda _: limits},
    )
    # A line has a point for every five people, so that it can have one for each of these values.
    policy = eh.repair(
        rows.with_columns(n=5), **ASKED, count="n", tolerance=reach / 200, confidence=None
    )
    assert gap(policy, rows) <= reach / 200 + 1e-9
    assert (
        best.fun <= np.mean((policy.transform(rows) - rows["p"].to_numpy()) ** 2) <= 1.1 * best.fun
    )


@given(st.integers(0, 999), st.floats(-3, 3), st.floats(0.2, 5), st.sampled_from([None, 0.1, 0.3]))
def test_the_order_within_a_group_is_kept(seed, shift, spread, tolerance):
    policy = eh.repair(
        predictions(600, seed, shift, spread), **ASKED, tolerance=tolerance, confidence=None
    )
    for group in (0, 1):
        assert (
            np.diff(policy.transform({"g": [group] * 200, "p": np.linspace(-4, 4, 200)})) >= 0
        ).all()


def test_the_promise_holds_on_the_population_without_waste():
    population = predictions(100_000, 999)
    gaps = [
        gap(eh.repair(predictions(5000, seed), **ASKED, tolerance=0.1), population)
        for seed in range(30)
    ]
    assert sum(each <= 0.1 for each in gaps) >= 28
    assert np.mean(gaps) > 0.06


def test_groups_that_are_close_enough_are_not_moved():
    rows = predictions(5000, shift=0.05, spread=1)
    assert eh.repair(rows, **ASKED, tolerance=0.2).transform(rows).tolist() == rows["p"].to_list()


def test_the_cost_in_error_is_that_of_the_new_predictions():
    rows = predictions(3000)
    policy = eh.repair(rows, **ASKED, label="y")
    errors = [
        np.mean((each - rows["y"].to_numpy()) ** 2)
        for each in (rows["p"].to_numpy(), policy.transform(rows))
    ]
    assert policy.overall.filter(measure="mse").select("before", "fitted").row(0) == pytest.approx(
        errors, rel=1e-3
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (predictions(200), "gather about"),
        (predictions(9000).with_columns(pl.col("p").sign()), "Tied predictions"),
    ],
)
def test_refusals_name_the_cause(rows, message):
    with pytest.raises(eh.RefusalError, match=message):
        eh.repair(rows, **ASKED, tolerance=0.06)


def test_a_forced_map_that_misses_its_tolerance_is_no_promise():
    options = {"groups": "g", "prediction": "s", "criterion": "independence"}
    said = str(eh.repair(scored(300), **options, tolerance=0.01, force=True))
    assert "as a promise" not in said
    assert "cannot support a gap of 0.01" in said
