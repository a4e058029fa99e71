"""A linear explanation is the same on every engine."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evenhand as eh
from evenhand.demos import payroll
from evenhand.explaining import explain
from evenhand.regression import engine_rows

ROWS = payroll(2000).with_columns(
    years=pl.when(pl.col("employee") % 9 > 0).then("years").otherwise(np.nan),
    team=pl.col("employee") % 200,
    w=1 + pl.col("employee") % 3 / 2,
)
ASKED = {"groups": "sex", "amount": "pay", "log": True, "controls": ["grade", "years", "family"]}


@pytest.mark.parametrize("design", [{}, {"weight": "w", "cluster": "team"}])
def test_only_sums_and_a_sample_come_back(engine, returned, design, monkeypatch):
    monkeypatch.setattr(explain, "SAMPLED", 200)
    monkeypatch.setattr(engine_rows, "_MOST_CELLS", 50_000 if design else 1)
    found = eh.explain(engine.frame(ROWS), **ASKED, **design)
    largest, expected = max(returned), eh.explain(ROWS, **ASKED, **design)
    assert_frame_equal(found.gaps.drop("overlap"), expected.gaps.drop("overlap"))
    assert_frame_equal(found.drivers, expected.drivers)
    assert_frame_equal(
        found.amounts.select("mean", "median"),
        expected.amounts.select("mean", "median"),
        rel_tol=1e-3,
    )
    np.testing.assert_allclose(found.proxies["auc"], expected.proxies["auc"], atol=0.15)
    assert largest < len(ROWS) or not hasattr(engine, "dialect")


def test_subgroups_and_probabilities_are_the_same(engine):
    rows = ROWS.with_columns(
        d=pl.col("pay") > 50_000, p=pl.col("team") / 199, q=1 - pl.col("team") / 199
    )
    asked = {"features": ["sex", "years"], "decision": "d", "top": 1, "weight": "w"}
    found, expected = (
        eh.subgroups(each, **asked).table.select("rule", "people", "observed", "rest")
        for each in (engine.frame(rows), rows)
    )
    assert len(found) == 1
    assert_frame_equal(found, expected)
    asked = {"group_probabilities": ["p", "q"], "decision": "d", "cluster": "team"}
    assert_frame_equal(eh.audit(engine.frame(rows), **asked).rates, eh.audit(rows, **asked).rates)


@pytest.mark.parametrize("model", ["linear", "logit"])
def test_a_summary_table_is_explained_as_its_people_are(engine, model):
    people = ROWS.with_columns(d=pl.col("team") < 40 + 50 * (pl.col("pay") > 50_000))
    summary = people.group_by("sex", "family").agg(n=pl.len(), yes=pl.col("d").sum())
    summary = summary.cast({pl.UInt32: pl.Int64})  # Spark has no unsigned integers
    asked = {"groups": "sex", "controls": "family", "model": model}
    found = eh.explain(engine.frame(summary), **asked, count="n", selected_count="yes")
    expected = eh.explain(people, **asked, decision="d")
    assert_frame_equal(found.gaps.drop("overlap"), expected.gaps.drop("overlap"), abs_tol=1e-6)
    assert found.balance["used"] == len(summary)
