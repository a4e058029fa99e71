import numpy as np
import polars as pl
import pytest
from tables import SCORED, one, scored

import evenhand as eh

ROWS = scored(6000)


def test_each_point_is_the_repair_at_that_tolerance():
    options = {"criterion": "separation", "confidence": None, **SCORED}
    table = eh.frontier(ROWS, **options).table
    assert table["tolerance"][0] == 0
    assert (table["accuracy_fitted"].diff()[1:] >= -1e-9).all()
    for row in table[::7].iter_rows(named=True):
        policy = eh.repair(ROWS, tolerance=row["tolerance"], **options)
        assert row["accuracy_fitted"] == pytest.approx(
            one(policy.overall, measure="accuracy")["fitted"]
        )


def test_promises_that_would_be_refused_are_marked(tmp_path):
    options = {"criterion": "separation", **SCORED}
    frontier = eh.frontier(ROWS, tolerance=[0.2, 0.005], **options)
    assert frontier.table["supported"].to_list() == [False, True]
    assert (frontier.table["bound"] <= frontier.table["tolerance"] + 1e-9).all()
    with pytest.raises(eh.RefusalError):
        eh.repair(ROWS, tolerance=0.005, **options)
    frontier.save(tmp_path / "frontier.json")
    assert "0.005 (refused)" in str(eh.load(tmp_path / "frontier.json"))


@pytest.mark.parametrize("options", [{}, {"adverse": True}, {"label": None}])
def test_one_cutoff_agrees_with_an_audit_at_each_threshold(options):
    options = SCORED | options
    sweep = eh.frontier(ROWS, one_cutoff=True, threshold=0.5, **options)
    assert sweep.table.filter(pl.col("current"))["threshold"].to_list() == [0.5]
    for row in sweep.table[3::12].iter_rows(named=True):
        audit = eh.audit(ROWS, threshold=row["threshold"], **options)
        gaps = sweep.gaps.filter(threshold=row["threshold"])
        np.testing.assert_allclose(
            *(each.select("value", "low", "high") for each in (gaps, audit.verdicts)), atol=1e-9
        )
        assert (row["impact_ratio"], row["impact_low"]) == pytest.approx(
            audit.impact.select("value", "low").min().row(0)
        )
    assert "(now)" in str(sweep)


def test_a_rare_outcome_needs_costs_or_a_budget():
    rare = scored(20_000, base_rates=(0.01, 0.02), skills=(0.6, 0.6))
    with pytest.raises(eh.RefusalError, match="nearly constant"):
        eh.frontier(rare, criterion="independence", **SCORED)
