"""A linear explanation is the same on every engine."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evenhand as eh
from evenhand.demos import payroll
from evenhand.explaining import engine_rows, explain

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
