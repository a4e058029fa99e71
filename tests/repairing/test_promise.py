"""Repairs on samples, judged on the population. benchmarks/promise.py is the full study."""

import re

import polars as pl
import pytest
from promise import COLUMNS, cases, simulated, study

import evenhand as eh

POPULATION = simulated([6, 3, 1], [0.4, 0.25, 0.3], [1.5, 1.3, 1.4], size=300_000)


def by_mode(*arguments):
    return {row["mode"]: row for row in study(*arguments).iter_rows(named=True)}


@pytest.mark.parametrize(("criterion", "tolerance"), [("independence", 0.06), ("separation", 0.12)])
def test_a_promise_holds_where_the_textbook_solution_does_not(criterion, tolerance):
    modes = by_mode(POPULATION, 10_000, criterion, tolerance, {}, range(40))
    assert modes["promise"]["refused"] <= 0.05
    assert modes["promise"]["held"] >= 0.925
    assert modes["textbook"]["held"] <= 0.7
    for found in modes.values():
        assert found["bound held"] >= 0.9
        assert found["gap forecast"] == pytest.approx(found["gap"], rel=0.3)
        assert found["accuracy forecast"] == pytest.approx(found["accuracy"], abs=0.003)


def test_the_forecast_allows_for_the_luck_of_the_fit():
    many = simulated([1] * 10, [0.4] * 10, [1.0] * 10, size=200_000)
    fitted, forecast, real = 0, 0, 0
    for seed in range(30):
        policy = eh.repair(
            many.sample(1000, seed),
            criterion="independence",
            tolerance=0.3,
            confidence=None,
            **COLUMNS,
        )
        row = policy.overall.filter(measure="accuracy")
        fitted, forecast = fitted + row["fitted"][0] / 30, forecast + row["after"][0] / 30
        real += many.measure(policy, "independence")[1] / 30
    assert fitted - real > 0.025
    assert abs(forecast - real) < 0.012


def test_on_census_data(real_data):
    population = cases(real_data / "acs/acs_income.parquet")
    promise = by_mode(*population["sex-independence"](), range(25))["promise"]
    assert promise["held"] >= 0.88
    assert promise["best"] - promise["accuracy"] <= 0.004
    small = by_mode(*population["race6-small"](), range(40))
    assert small["best effort"]["accuracy"] >= 0.78
    assert small["best effort"]["gap"] < small["textbook"]["gap"]


def test_the_advice_in_a_refusal_works():
    population = simulated([50, 48, 2], [0.4, 0.3, 0.3], [1.5, 1.4, 1.4], size=300_000)
    rows = population.sample(10_000, 0)
    options = {"criterion": "separation", "tolerance": 0.07, **COLUMNS}
    with pytest.raises(eh.RefusalError, match="limiting group is '2'") as refusal:
        eh.repair(rows, **options)

    def advised(pattern):
        return float(re.search(pattern, str(refusal.value))[1].replace(",", ""))

    looser = advised("tolerance=([0-9.]+)")
    assert eh.repair(rows, **options | {"tolerance": looser}).bound <= looser
    fewer = eh.repair(rows, min_group=advised(r"min_group=(\d+)"), **options)
    assert fewer.bound <= 0.07
    assert "left out of the repair" in " ".join(fewer.notes)
    assert "That leaves out 2." in " ".join(str(fewer).split())
    for seed in range(5):
        assert (
            eh.repair(
                population.sample(int(advised("gather about ([0-9,]+) rows")), seed), **options
            ).bound
            <= 0.07
        )
    forced = eh.repair(rows, force=True, **options)
    assert forced.bound <= 0.07
    assert "mostly by chance" in forced.notes[0]


def test_repeated_people_buy_no_tighter_promise():
    rows = POPULATION.sample(6000, 0).with_row_index("person")
    options = {"criterion": "independence", "tolerance": 0.1, **COLUMNS}
    repeated = pl.concat([rows] * 4)
    once = eh.repair(rows, **options)
    clustered = eh.repair(repeated, cluster="person", **options)
    naive = eh.repair(repeated, **options)
    assert clustered.gaps["fitted"][0] == pytest.approx(once.gaps["fitted"][0])
    assert naive.gaps["fitted"][0] > once.gaps["fitted"][0] + 0.01
