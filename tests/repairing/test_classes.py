"""Repairs for several classes."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog
from tables import NEEDS

import evenhand as eh
from evenhand.demos import triage

ASKED = {"groups": "sex", "label": "need", "score": NEEDS}
CRITERIA = ["independence", "equal_opportunity"]


def contrasts(rows, criterion):
    """For each class, what each person's chance of it adds to women's rate less men's."""
    women = (rows["sex"] == "Female").to_numpy()
    weight = rows["w"].to_numpy() if "w" in rows else 1
    for name in NEEDS:
        among = weight * ((rows["need"] == name).to_numpy() | (criterion == "independence"))
        yield among * (women / (among * women).sum() - ~women / (among * ~women).sum())


def gap(policy, rows, criterion):
    return max(
        abs(each @ own)
        for each, own in zip(contrasts(rows, criterion), policy.probability(rows).T, strict=True)
    )


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_is_that_of_a_programme_over_every_person(criterion, seed):
    # Each person has every outcome, at its probability, so the programme cannot peek at one.
    rows = triage(200, seed)
    spread = pl.concat(
        rows.with_columns(need=pl.lit(name), w=column) for name, column in NEEDS.items()
    )
    chances = rows.select(NEEDS.values()).to_numpy()
    limits = np.array(
        [
            np.outer(each.reshape(3, -1).sum(0), np.eye(3)[at]).ravel()
            for at, each in enumerate(contrasts(spread, criterion))
        ]
    )
    best = linprog(
        -chances.ravel(),
        np.vstack([limits, -limits]),
        [0.02] * 6,
        np.kron(np.eye(200), np.ones(3)),
        np.ones(200),
    )
    policy = eh.repair(
        spread, **ASKED, weight="w", criterion=criterion, tolerance=0.02, confidence=None
    )
    assert gap(policy, spread, criterion) <= 0.02 + 1e-6
    assert (policy.probability(rows) * chances).sum() == pytest.approx(-best.fun, abs=0.05)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_promise_and_the_bound_hold_on_the_population(criterion):
    population = triage(60_000, 999)
    policies = [
        eh.repair(triage(4000, seed), **ASKED, criterion=criterion, tolerance=0.1)
        for seed in range(20)
    ]
    assert max(each.bound for each in policies) <= 0.1
    assert sum(gap(each, population, criterion) <= each.bound for each in policies) >= 19


def test_decisions_follow_the_chances_in_any_order_and_after_saving(tmp_path):
    rows = triage(3000)
    policy = eh.repair(rows, **ASKED, criterion="independence")
    decided = policy.decide(rows, "patient")
    assert [np.mean(decided == each) for each in policy.classes] == pytest.approx(
        policy.probability(rows).mean(axis=0), abs=0.01
    )
    policy.save(tmp_path / "policy.json")
    assert (
        eh.load(tmp_path / "policy.json").decide(rows.reverse(), "patient").tolist()
        == decided[::-1].tolist()
    )


def test_counts_give_what_the_rows_written_out_do():
    rows = triage(500).with_columns(n=pl.col("patient") % 3 + 1)
    asked = {**ASKED, "criterion": "independence", "tolerance": 0.02, "confidence": None}
    counted = eh.repair(rows, **asked, count="n")
    whole = eh.repair(rows[np.repeat(np.arange(500), rows["n"])], **asked)
    assert counted.bound == pytest.approx(whole.bound, abs=0.002)
    assert counted.overall["fitted"][0] == pytest.approx(whole.overall["fitted"][0], abs=0.005)


def test_a_promise_on_too_few_rows_is_refused():
    with pytest.raises(eh.RefusalError, match="tolerance="):
        eh.repair(triage(300), **ASKED, criterion="equal_opportunity", tolerance=0.02)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"need": pl.lit("urgent")}, {}, "Give a probability for every class"),
        ({"p_low": pl.col("p_low") + 0.3}, {}, "p_low"),
        ({}, {"criterion": "separation"}, "independence or equal_opportunity"),
        ({}, {"threshold": 0.5}, "not for several classes"),
        ({}, {"label": None, "criterion": "equal_opportunity"}, "needs the true classes"),
    ],
)
def test_bad_requests(change, options, message):
    with pytest.raises(eh.InputError, match=message):
        eh.repair(
            triage(300).with_columns(**change), **{**ASKED, "criterion": "independence", **options}
        )


def test_the_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    triage(2000).write_csv("rows.csv")
    scores = [word for name, column in NEEDS.items() for word in ("--score", f"{name}={column}")]
    assert (
        cli(
            "repair",
            "rows.csv",
            "--group",
            "sex",
            *scores,
            "--criterion",
            "independence",
            "--out",
            "policy.json",
        ).status
        == 0
    )
    assert (
        cli("apply", "policy.json", "rows.csv", "--id", "patient", "--out", "out.csv").status == 0
    )
    assert (
        pl.read_csv("out.csv")["decision"].to_list()
        == eh.load("policy.json").decide(triage(2000), "patient").tolist()
    )
