"""The textbook solution, against brute force, a peer and published figures."""

import itertools

import numpy as np
import polars as pl
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.base import BaseEstimator
from tables import DECIDED, HIRING_2, SCORED, one, outcome_of, people, scored

import evenhand as eh

METRICS = {
    "independence": ["selection_rate"],
    "separation": ["tpr", "fpr"],
    "equal_opportunity": ["tpr"],
    "predictive_equality": ["fpr"],
}
TEXTBOOK = {"confidence": None, "force": True, **SCORED}


def among(rows, metric):
    return {"selection_rate": rows["y"] >= 0, "tpr": rows["y"] == 1, "fpr": rows["y"] == 0}[
        metric
    ].to_numpy()


def per_person_optimum(rows, tolerances, costs, budget):
    """Give every person their own probability, rising with the score within their group."""
    g, y, s = (rows[name].to_numpy() for name in "gys")
    below = [
        np.eye(len(g))[a] - np.eye(len(g))[b]
        for a, b in itertools.permutations(range(len(g)), 2)
        if g[a] == g[b] and s[a] <= s[b]
    ]
    limits = [0.0] * len(below)
    for metric, tolerance in tolerances.items():
        means = [(mask := among(rows, metric) & (g == name)) / mask.sum() for name in set(g)]
        below += [first - second for first, second in itertools.permutations(means, 2)]
        limits += [tolerance] * (len(below) - len(limits))
    share = {} if budget is None else {"A_eq": [np.ones(len(g)) / len(g)], "b_eq": [budget]}
    best = linprog(np.where(y, -costs[1], costs[0]), below, limits, bounds=(0, 1), **share)
    return (best.fun + costs[1] * y.sum()) / len(g)


def cost(chances, rows, costs):
    y = rows["y"].to_numpy()
    return np.mean(costs[0] * chances * (1 - y) + costs[1] * (1 - chances) * y)


def small_tables(most_groups):
    group = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6)), min_size=2, max_size=8)
    both = group.map(lambda rows: [(0, rows[0][1]), (1, rows[1][1]), *rows[2:]])
    return st.lists(both, min_size=2, max_size=most_groups).map(
        lambda groups: pl.DataFrame(
            [(f"g{at}", *row) for at, rows in enumerate(groups) for row in rows],
            ["g", "y", "s"],
            orient="row",
        )
    )


tolerances = st.sampled_from([0, 0.05, 0.3])
prices = st.sampled_from([(1, 1), (0.82, 0.18), (1, 5)])


@given(
    small_tables(4),
    st.dictionaries(st.sampled_from(list(METRICS)), tolerances, min_size=1, max_size=2),
    prices,
    st.none() | st.floats(0, 1),
)
def test_matches_a_programme_over_every_person(rows, criteria, costs, budget):
    policy = eh.repair(rows, criterion=criteria, costs=costs, budget=budget, **TEXTBOOK)
    tightest = {
        m: min(t for name, t in criteria.items() if m in METRICS[name])
        for name in criteria
        for m in METRICS[name]
    }
    assert cost(policy.probability(rows), rows, costs) == pytest.approx(
        per_person_optimum(rows, tightest, costs, budget), abs=1e-6
    )
    found = outcome_of(policy, rows)
    assert all(found[metric] <= tolerance + 1e-6 for metric, tolerance in tightest.items())


@given(small_tables(2), st.sampled_from(list(METRICS)), tolerances, prices)
def test_plain_thresholds_match_trying_them_all(rows, criterion, tolerance, costs):
    first, s = (rows["g"] == "g0").to_numpy(), rows["s"].to_numpy()
    rules = [(s >= np.where(first, a, b)) * 1.0 for a in range(8) for b in range(8)]
    masks = [among(rows, metric) for metric in METRICS[criterion]]
    fair = [
        d
        for d in rules
        if all(abs(d[m & first].mean() - d[m & ~first].mean()) <= tolerance + 1e-12 for m in masks)
    ]
    assume(fair)
    policy = eh.repair(
        rows, criterion=criterion, tolerance=tolerance, costs=costs, deterministic=True, **TEXTBOOK
    )
    assert cost(policy.decide(rows) * 1.0, rows, costs) == pytest.approx(
        min(cost(d, rows, costs) for d in fair)
    )


class Given(BaseEstimator):
    """A fitted model whose score is its one feature."""

    def __sklearn_is_fitted__(self):
        return True

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


@pytest.mark.parametrize(
    ("criterion", "constraints"),
    [
        ("demographic_parity", "demographic_parity"),
        ("equalized_odds", "equalized_odds"),
        ("equal_opportunity", "true_positive_rate_parity"),
        ("predictive_equality", "false_positive_rate_parity"),
    ],
)
def test_matches_fairlearn(criterion, constraints):
    rows = scored(3000, base_rates=(0.2, 0.35, 0.5), skills=(1.0, 1.4, 1.8))
    X, g = rows.select("s").to_numpy(), rows["g"].to_numpy()
    peer = ThresholdOptimizer(
        estimator=Given(),
        constraints=constraints,
        prefit=True,
        predict_method="predict",
        grid_size=10_000,
    )
    chances = peer.fit(X, rows["y"].to_numpy(), sensitive_features=g)._pmf_predict(
        X, sensitive_features=g
    )[:, 1]
    ours = outcome_of(eh.repair(rows, criterion=criterion, **TEXTBOOK), rows)["accuracy"]
    assert ours == pytest.approx(1 - cost(chances, rows, (1, 1)), abs=2e-4)


def test_fico_profits(real_data):
    path = real_data / "fico/fico_counts.csv"
    options = {
        "groups": "race",
        "label": "repaid",
        "score": "score",
        "count": "people",
        "costs": (0.82, 0.18),
        "confidence": None,
    }
    table = pl.read_csv(path)
    ceiling = 0.18 * table.filter(repaid=1)["people"].sum() / table["people"].sum()

    def profit(criterion, tolerance=0, stage="fitted"):
        policy = eh.repair(path, criterion=criterion, tolerance=tolerance, **options)
        return ceiling - one(policy.overall, measure="cost")[stage]

    found = [
        profit("independence", stage="before"),
        *map(profit, ["equal_opportunity", "separation", "independence"]),
    ]
    assert 100 * np.array(found) / profit("independence", 1) == pytest.approx(
        [99.350, 92.898, 80.423, 70.474], abs=0.01
    )


def test_hard_decisions_are_repaired_by_flipping_some():
    rows = people(HIRING_2)
    policy = eh.repair(rows, criterion="separation", confidence=None, costs=(1, 1), **DECIDED)
    found = outcome_of(policy, rows)
    assert max(found["tpr"], found["fpr"]) < 1e-7
    assert cost(policy.probability(rows), rows, (1, 1)) == pytest.approx(
        22 / 200 + (2 / 90 * 10) / 200, abs=0.002
    )
