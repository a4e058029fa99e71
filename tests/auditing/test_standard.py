"""The default standard: a difference and a ratio, on the rarer side of each rate."""

import faults
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import DECIDED, SCORED, counts, one, said, selected, verdict

import evenhand as eh

TABLES = st.lists(
    st.tuples(*[st.integers(0, 8) | st.integers(0, 3000)] * 4).filter(any), min_size=2, max_size=4
)
STANDARDS = st.sampled_from(
    [{}, {"tolerance": 0.1}, {"min_ratio": 0.8}, {"tolerance": 0.03, "min_ratio": 0.6}]
)


def test_a_fivefold_gap_in_rare_false_alarms_does_not_pass():
    rows = faults.rare_false_alarms()
    assert verdict(eh.audit(rows, **DECIDED, adverse=True), "separation") == "exceeds"
    lenient = eh.audit(rows, **DECIDED, adverse=True, tolerance=0.05)
    assert verdict(lenient, "separation") == "within"
    assert one(lenient.findings, criterion="separation", verdict="within")["ratio"] > 4


def test_the_ratio_is_taken_on_the_rarer_side():
    loans = {"a": (65, 2032), "b": (220, 15175)}
    assert verdict(audit := selected(loans, adverse=True)) == "exceeds"
    assert "2.2 times as often" in said(audit)
    assert verdict(selected({"a": (97_000, 100_000), "b": (99_000, 100_000)})) == "exceeds"


def test_a_given_ratio_is_the_impact_ratio_and_the_only_limit():
    denials = {"a": (1000, 100_000), "b": (15_000, 100_000)}
    audit = selected(denials, adverse=True, min_ratio=0.8)
    assert (verdict(audit), audit.tolerance) == ("within", None)
    assert "15 times as often" in said(audit)
    assert verdict(selected(denials, adverse=True, min_ratio=0.9)) == "exceeds"
    assert verdict(selected(denials, adverse=True, min_ratio=0.8, tolerance=0.1)) == "exceeds"
    assert verdict(selected(denials, min_ratio=0.8)) == "exceeds"


@pytest.mark.parametrize(
    ("kind", "where"),
    [
        ("rare", "across all scores"),
        ("tail", "At scores from 0."),
        ("cancelling", "At scores from 0."),
    ],
)
def test_a_score_that_means_different_things_fails_and_says_where(kind, where):
    found = one(eh.audit(faults.insufficient(kind), **SCORED).verdicts, criterion="sufficiency")
    assert found["verdict"] == "exceeds"
    assert where in found["reason"]


def test_groups_that_barely_share_scores_never_pass():
    found = one(
        eh.audit(faults.insufficient("apart"), **SCORED, tolerance=0.2).verdicts,
        criterion="sufficiency",
    )
    assert found["verdict"] == "undecided"
    assert "only 4% of" in found["reason"]


def test_a_score_that_understates_one_groups_risk_is_not_calibrated():
    random = np.random.default_rng(0)
    g, s = random.integers(2, size=40_000), random.beta(2, 20, 40_000)
    audit = eh.audit(groups=g, score=s, label=random.random(40_000) < s * np.where(g, 1.39, 1.04))
    assert audit.calibration_error["verdict"].to_list() == ["within", "exceeds"]
    assert audit.calibration_error["high"].max() < 0.05
    assert audit.by_group()["observed_expected"][:2].to_list() == pytest.approx(
        [1.04, 1.39], abs=0.05
    )
    assert "Calibration is not met" in said(audit)


def test_a_scores_thin_tail_can_fail_independence():
    random = np.random.default_rng(0)
    g, s = random.integers(2, size=100_000), random.random(100_000)
    s = np.where((s > 0.97) & (g == 1), s - 0.03, s)
    assert verdict(eh.audit(groups=g, score=s), "independence") == "exceeds"
    assert verdict(eh.audit(groups=g, score=s, tolerance=0.05), "independence") == "within"


def test_a_criterion_fails_with_its_part():
    audit = eh.audit(
        counts({"a": (150, 149, 56, 456), "b": (1038, 1090, 739, 5261), "c": (10, 12, 7, 32)}),
        **DECIDED,
        count="n",
    )
    assert verdict(audit, "equal_opportunity") == verdict(audit, "separation") == "exceeds"
    assert one(audit.verdicts, criterion="separation")["low"] > 0.05


def audited(fours, flipped=False, **options):
    table = counts({f"g{at}": four for at, four in enumerate(fours)})
    table = table.with_columns(d=1 - pl.col("d")) if flipped else table
    return eh.audit(table, **DECIDED, count="n", **options)


@given(TABLES, STANDARDS)
def test_a_criterion_exceeds_whenever_a_part_does(fours, standard):
    audit = audited(fours, **standard)
    failed = set(audit.verdicts.filter(verdict="exceeds")["criterion"])
    assert set(audit.comparisons.filter(verdict="exceeds")["criterion"]) <= failed
    assert ("separation" in failed) == bool(failed & {"equal_opportunity", "predictive_equality"})
    passed = set(audit.verdicts.filter(verdict="within")["criterion"])
    assert not passed & set(audit.comparisons.filter(pl.col("verdict") != "within")["criterion"])


@given(TABLES, STANDARDS, st.booleans())
def test_recoding_a_decision_changes_no_verdict(fours, standard, adverse):
    plain = audited(fours, adverse=adverse, **standard)
    recoded = audited(fours, True, adverse=not adverse, **standard)
    assert plain.verdicts["verdict"].equals(recoded.verdicts["verdict"])
    assert plain.impact["value"].to_numpy() == pytest.approx(
        recoded.impact["value"].to_numpy(), nan_ok=True
    )


@pytest.mark.parametrize("rate", [0.005, 0.05, 0.5])
def test_equal_groups_rarely_fail(rate):
    random, sizes = np.random.default_rng(0), [8, 60, 900, 20_000]
    draws = (
        {at: (random.binomial(size, rate), size) for at, size in enumerate(sizes)}
        for _ in range(100)
    )
    assert sum(verdict(selected(each)) == "exceeds" for each in draws) <= 5


def test_large_equal_groups_pass():
    random, rows = np.random.default_rng(0), 100_000
    draws = ({g: (random.binomial(rows, 0.02), rows) for g in "ab"} for _ in range(50))
    assert sum(verdict(selected(each)) == "within" for each in draws) >= 45
    s = random.beta(1, 40, 2 * rows)
    audit = eh.audit(groups=np.arange(2 * rows) % 2, score=s, label=random.random(2 * rows) < s)
    assert verdict(audit, "sufficiency") == verdict(audit) == "within"
