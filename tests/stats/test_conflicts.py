"""The impossibility results, over random joint distributions, measured by the audit itself."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from tables import DECIDED, SCORED, counts, one

import evenhand as eh

inside = st.floats(0.05, 0.95)
SIZE = 1e9  # so that sampling error plays no part


def audited(*groups):
    """Each group is its (TP, FP, FN, TN) shares."""
    table = counts({str(at): tuple(SIZE * np.array(four)) for at, four in enumerate(groups)})
    audit = eh.audit(table, count="n", **DECIDED)
    return audit, dict(audit.verdicts.select("criterion", "value").rows())


def from_errors(base, tpr, fpr):
    return base * tpr, (1 - base) * fpr, base * (1 - tpr), (1 - base) * (1 - fpr)


def from_values(selected, ppv, npv):
    return selected * ppv, selected * (1 - ppv), (1 - selected) * (1 - npv), (1 - selected) * npv


@given(inside, inside, inside, inside)
def test_separation_rules_out_independence_and_sufficiency(base, other_base, tpr, fpr):
    assume(abs(base - other_base) > 0.02 and abs(tpr - fpr) > 0.02)
    audit, gaps = audited(from_errors(base, tpr, fpr), from_errors(other_base, tpr, fpr))
    assert gaps["separation"] == pytest.approx(0, abs=1e-9)
    assert gaps["independence"] == pytest.approx(abs(tpr - fpr) * abs(base - other_base))
    assert gaps["sufficiency"] > 1e-4
    for broken in ("independence", "sufficiency"):
        conflict = one(audit.conflicts, met="separation", broken=broken)
        assert conflict["established"]
        assert conflict["forced_gap"] == pytest.approx(gaps[broken])


@given(inside, inside, inside, inside, inside)
def test_independence_rules_out_sufficiency(selected, ppv, npv, other_ppv, other_npv):
    audit, gaps = audited(
        from_values(selected, ppv, npv), from_values(selected, other_ppv, other_npv)
    )
    assert gaps["independence"] == pytest.approx(0, abs=1e-9)
    forced = one(audit.conflicts, met="independence", broken="sufficiency")["forced_gap"]
    assert forced == pytest.approx(audit.base_rate_gaps["value"][0])
    assert gaps["sufficiency"] >= forced - 1e-9


@pytest.mark.parametrize(("tpr", "fpr"), [(1, 0), (0, 1)])
def test_a_decision_that_is_always_right_or_always_wrong_meets_both(tpr, fpr):
    audit, gaps = audited(from_errors(0.2, tpr, fpr), from_errors(0.6, tpr, fpr))
    assert gaps["separation"] == gaps["sufficiency"] == 0
    assert not one(audit.conflicts, met="separation", broken="sufficiency")["established"]


def test_a_decision_that_says_nothing_meets_independence_and_separation():
    audit, gaps = audited(from_errors(0.2, 0.3, 0.3), from_errors(0.6, 0.3, 0.3))
    assert gaps["separation"] + gaps["independence"] == pytest.approx(0, abs=1e-9)
    assert not one(audit.conflicts, met="separation", broken="independence")["established"]


def test_equal_base_rates_show_no_conflict():
    audit, _ = audited(from_errors(0.3, 0.8, 0.1), from_errors(0.3, 0.6, 0.2))
    assert not audit.conflicts["established"].any()
    assert "no conflict" in " ".join(audit.summary(full=True).split())


@given(
    st.lists(
        st.tuples(inside.map(lambda score: round(score, 6)), inside, inside),
        min_size=2,
        max_size=12,
        unique_by=lambda row: row[0],
    )
)
def test_calibration_by_group_implies_sufficiency(levels):
    def sufficiency(shift):
        rows = [
            (group, y, score, SIZE * mass * (rate if y else 1 - rate))
            for score, *masses in levels
            for group, mass, rate in zip("ab", masses, (score, score + shift), strict=True)
            for y in (0, 1)
        ]
        audit = eh.audit(
            pl.DataFrame(rows, ["g", "y", "s", "n"], orient="row"), count="n", **SCORED
        )
        return one(audit.verdicts, criterion="sufficiency")["value"]

    assert sufficiency(0) == pytest.approx(0, abs=1e-6)
    assert sufficiency(0.04) == pytest.approx(0.04, abs=1e-6)
