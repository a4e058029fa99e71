"""`min_ratio` as a promise."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog
from tables import SCORED, outcome_of, scored

import evenhand as eh

ASKED = {**SCORED, "criterion": "independence"}


def ratio(policy, rows, adverse=False):
    rates = outcome_of(policy, rows)["rates"]["selection_rate"]
    rates = 1 - rates if adverse else rates
    return rates.min() / rates.max()


@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_is_that_of_a_programme_over_every_score(seed):
    rows = scored(600, (0.2, 0.4, 0.6), (2, 2, 2), seed=seed).with_columns(
        (pl.col("s") * 3).floor()
    )
    cells = rows.group_by("g", "s").agg(n=pl.len(), gain=(2 * pl.col("y") - 1).sum()).sort("g", "s")
    shares = [
        (cells["n"] * (cells["g"] == g) / (rows["g"] == g).sum()).to_numpy()
        for g in ("g0", "g1", "g2")
    ]
    limits = [0.8 * one - other for one in shares for other in shares]
    best = linprog(-cells["gain"].to_numpy(), limits, np.zeros(9), bounds=(0, 1))
    policy = eh.repair(rows, **ASKED, min_ratio=0.8, confidence=None)
    assert outcome_of(policy, rows)["accuracy"] == pytest.approx(
        1 - rows["y"].mean() - best.fun / 600, abs=1e-6
    )
    assert ratio(policy, rows) == pytest.approx(0.8, abs=1e-6)


@pytest.mark.parametrize("adverse", [False, True])
def test_the_promise_holds_on_the_population_without_waste(adverse):
    population, found = scored(100_000, seed=999), []
    for seed in range(40):
        policy = eh.repair(
            scored(5000, seed=seed), **ASKED, threshold=0.4, min_ratio=0.8, adverse=adverse
        )
        assert policy.ratio_bound >= 0.8
        found.append(ratio(policy, population, adverse))
    assert sum(each >= 0.8 for each in found) >= 37
    assert np.mean(found) < 0.9


def test_a_ratio_and_a_gap_are_both_held():
    rows = scored(8000)
    policy = eh.repair(rows, **ASKED, min_ratio=0.5, tolerance=0.06, threshold=0.5)
    assert policy.bound <= 0.06
    assert policy.ratio_bound >= 0.5


def test_too_few_rows_are_refused_with_a_ratio_that_they_support():
    with pytest.raises(eh.RefusalError, match=r"min_ratio=0\.\d"):
        eh.repair(scored(500), **ASKED, min_ratio=0.98, threshold=0.5)


def test_a_frontier_over_ratios_costs_more_as_they_rise():
    found = eh.frontier(
        scored(6000), **ASKED, min_ratio=[0.5, 0.7, 0.9], confidence=None, costs=(1, 1)
    )
    accuracy = found.table.sort("min_ratio")["accuracy"].to_list()
    assert accuracy == sorted(set(accuracy), reverse=True)


def test_the_command_saves_a_policy_that_states_it(cli, tmp_path):
    scored(6000).write_csv(path := tmp_path / "rows.csv")
    flags = "--group g --label y --score s --threshold 0.5 --criterion independence --min-ratio 0.8"
    assert "0.8" in cli("repair", path, *flags.split(), "--out", tmp_path / "policy.json").out
    assert eh.load(tmp_path / "policy.json").ratio_bound >= 0.8
