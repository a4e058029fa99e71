"""Comparing groups within strata."""

import faults
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from tables import one, said, selections

import evenhand as eh
from evenhand.stats.intervals import chi_square_p

WITHIN = {"groups": "g", "decision": "d", "control": "k"}


def stratified(strata, **options):
    """From each stratum's (selected, total) for a, and then for b."""
    table = pl.concat(
        selections({"a": row[:2], "b": row[2:]}).with_columns(k=at) for at, row in enumerate(strata)
    )
    return eh.audit(table, **WITHIN, count="n", reference="b", **options)


@given(st.lists(st.tuples(*[st.integers(10, 200)] * 4), min_size=2, max_size=6))
def test_the_pooled_figures_are_those_of_statsmodels(cells):
    row = one(stratified([(a, a + b, c, c + d) for a, b, c, d in cells]).pooled)
    theirs = StratifiedTable([np.reshape(each, (2, 2)) for each in cells])
    assert row["odds_ratio"] == pytest.approx(theirs.oddsratio_pooled)
    assert (row["low"], row["high"]) == pytest.approx(theirs.oddsratio_pooled_confint())
    assert row["p_value"] == pytest.approx(theirs.test_null_odds().pvalue, abs=1e-9)
    if row["odds_ratio"] != pytest.approx(1):  # where statsmodels divides by 0
        assert row["agreement_p"] == pytest.approx(
            theirs.test_equal_odds(adjust=True).pvalue, abs=1e-7
        )
    expected = sum((a + b) * (a + c) / (a + b + c + d) - a for a, b, c, d in cells)
    assert row["shortfall"] == pytest.approx(max(expected, 0), abs=1e-9)


@given(st.floats(0, 3000), st.integers(1, 2000))
def test_the_chi_square_tail_is_scipys(statistic, freedom):
    assert chi_square_p(statistic, freedom) == pytest.approx(
        stats.chi2.sf(statistic, freedom), abs=1e-9
    )


def test_a_random_control_changes_no_verdict():
    audit = stratified([(100, 10_000, 400, 10_000)] * 3)
    assert audit.verdicts["verdict"][0] == audit.standardised_gaps["verdict"][0] == "exceeds"


def test_strata_that_cancel_do_not_pass():
    audit = stratified([(1000, 10_000, 6000, 10_000), (6000, 10_000, 1000, 10_000)])
    assert audit.standardised_gaps["verdict"][0] == "undecided"
    assert one(audit.pooled)["strata_agree"] is False
    assert "the strata disagree" in said(audit)
    assert "Where k is '0'" in said(audit)


def test_one_hire_for_each_requisition():
    audit = eh.audit(
        faults.requisitions(1500), groups="g", decision="d", control="req", reference=0
    )
    row = one(audit.pooled)
    assert row["low"] < 0.58 < row["high"] < 0.8
    assert row["p_value"] < 1e-6
    assert "Independence within req is not met" in said(audit)
    assert audit.strata["stratum"].n_unique() == 1000


def test_limits_stay_in_range_with_seven_groups():
    audit = eh.audit(faults.requisitions(groups=7), groups="g", decision="d", control="req")
    for table in (audit.standardised, audit.standardised_gaps):
        assert table["low"].min() >= -1
        assert table["high"].max() <= 1


def test_fair_requisitions_rarely_differ():
    audits = [
        eh.audit(
            faults.requisitions(100, edge=1, seed=seed), groups="g", decision="d", control="req"
        )
        for seed in range(60)
    ]
    assert sum(audit.standardised["differs"][0] for audit in audits) <= 6


def test_several_controls_are_their_combinations(tmp_path):
    random = np.random.default_rng(0)
    rows = pl.DataFrame({name: random.integers(2 + (name == "k"), size=3000) for name in "gdkm"})
    crossed = eh.audit(rows.with_columns(k=pl.col("k") * 2 + pl.col("m")), **WITHIN)
    eh.tally(rows, **WITHIN | {"control": ["k", "m"]}).save(tmp_path / "tally.json")
    both = eh.audit(tmp_path / "tally.json")
    assert one(both.pooled) == pytest.approx(one(crossed.pooled))
    assert "Within k and m" in said(both)


def test_strata_that_agree_are_not_said_to_disagree():
    counts = {
        "g": ["a", "b"] * 2,
        "job": [1, 1, 2, 2],
        "all": [700, 700, 150, 150],
        "yes": [36, 66, 12, 15],
    }
    found = eh.audit(counts, groups="g", count="all", selected_count="yes", control="job")
    assert found.pooled["strata_agree"].all()
    assert "disagree" not in found.summary(full=True)
