"""Audits from probabilities of groups, on simulated people whose groups are known."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from faults import probable_groups
from polars.testing import assert_frame_equal
from tables import DECIDED, one, said, verdict

import evenhand as eh

NAMED = {at: f"p{at}" for at in range(3)}
ROWS = pl.DataFrame(probable_groups(rows=60_000)).with_row_index("id")


def audit(rows=ROWS, **options):
    return eh.audit(rows, **{"group_probabilities": NAMED, "decision": "d", "label": "y"} | options)


def test_every_rate_is_recovered_where_weighting_shrinks_the_gap():
    found, true = audit(), eh.audit(ROWS, **DECIDED)
    np.testing.assert_allclose(found.rates["value"], true.rates["value"], atol=0.02)
    assert (
        (found.rates["low"] < true.rates["value"]) & (true.rates["value"] < found.rates["high"])
    ).all()
    weighted = found.weighted_rates.filter(metric="selection_rate")["value"]
    assert weighted[2] - weighted[0] < 0.07
    assert verdict(found) == "exceeds"
    assert "assuming that they are calibrated" in said(found)
    assert f"gives {weighted[0]:.1%} against {weighted[2]:.1%}" in said(found)


@pytest.mark.parametrize("design", [{}, {"weight": "w", "cluster": "c"}])
def test_it_is_a_regression_with_sandwich_errors(design):
    rows = ROWS[:5000].with_columns(w=1 + pl.col("id") % 4, c=pl.col("id") // 5)
    model = sm.WLS(
        rows["d"].to_numpy() * 1.0,
        rows[list(NAMED.values())].to_numpy(),
        rows["w"].to_numpy() if design else 1.0,
    )
    fit = (
        model.fit(cov_type="cluster", cov_kwds={"groups": rows["c"].to_numpy()})
        if design
        else model.fit(cov_type="HC1")
    )
    rates = audit(rows, **design).rates.filter(metric="selection_rate")
    np.testing.assert_allclose(rates["value"], fit.params)
    np.testing.assert_allclose(rates.select("low", "high"), fit.conf_int(), atol=1e-4)


def test_certain_probabilities_give_the_ordinary_rates():
    rows = (
        ROWS[:3000]
        .with_columns(**{name: pl.col("g") == at for at, name in NAMED.items()})
        .cast(pl.Float64)
    )
    np.testing.assert_allclose(audit(rows).rates["value"], eh.audit(rows, **DECIDED).rates["value"])


def test_probabilities_that_say_little_decide_nothing():
    rows = pl.DataFrame(probable_groups(rows=3000, sharpness=0.002))
    assert set(audit(rows).verdicts["verdict"]) <= {"undecided", "undefined"}


class TestKnownGroups:
    SOME = pl.when(pl.col("id") % 3 == 0).then("g")

    def test_sound_probabilities_pass(self):
        found = audit(ROWS.with_columns(g=self.SOME), groups="g")
        assert (len(found.probability_checks), found.probability_checks["fails"].any()) == (
            6,
            False,
        )
        assert verdict(found) == "exceeds"

    def test_overconfident_ones_leave_it_undecided(self):
        total = sum(pl.col(name) ** 3 for name in NAMED.values())
        found = audit(
            ROWS.with_columns(pl.col(NAMED.values()) ** 3 / total, g=self.SOME), groups="g"
        )
        assert one(found.probability_checks, group="0", check="slope")["high"] < 0.9
        assert verdict(found) == "undecided"
        assert "cannot be trusted" in said(found)

    def test_so_do_ones_that_bear_on_the_decision_themselves(self):
        found = audit(probable_groups(rows=60_000, leak=0.15), groups="g")
        assert one(found.probability_checks, group="0", check="bias")["fails"]
        assert not found.probability_checks.filter(check="slope")["fails"].any()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"p0": pl.col("p0") + 0.1}, {}, "do not add to 1, first at row 1"),
        ({name: pl.col(name) * 100 for name in NAMED.values()}, {}, "each from 0 to 1"),
        ({"p0": 0.2, "p1": 0.3, "p2": 0.5}, {}, "say too little"),
        ({"p0": pl.when(pl.col("id") > 1).then("p0")}, {}, "2 values that are missing"),
        ({"p0": pl.lit("high")}, {}, "does not hold numbers"),
        ({"g": 7}, {"groups": "g"}, "lacks"),
        ({}, {"group_probabilities": {"a": "p0"}}, "2 to 20 different groups"),
        ({}, {"by": "g"}, "`by` cannot be used"),
        ({}, {"decision": None, "score": "p0"}, "audits decisions"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(eh.InputError, match=message):
        audit(ROWS[:500].with_columns(**change), **options)


def test_arrays_thresholds_files_and_the_command_agree(cli, tmp_path):
    rows, options = ROWS[:4000].with_columns(s=pl.col("d") * 0.5), {"metrics": "precision"}
    expected = audit(rows, **options)
    arrays = {at: rows[name].to_numpy() for at, name in NAMED.items()}
    assert_frame_equal(
        eh.audit(group_probabilities=arrays, decision=rows["d"], label=rows["y"], **options).gaps,
        expected.gaps,
    )
    rows.write_csv(path := tmp_path / "rows.csv")
    flags = [
        "--group-probabilities",
        "0=p0,1=p1,2=p2",
        "--score",
        "s",
        "--threshold",
        "0.5",
        "--label",
        "y",
        "--metric",
        "precision",
    ]
    run = cli("audit", path, *flags, "--json", tmp_path / "audit.json", "--require", "independence")
    assert run.status == 1
    assert_frame_equal(eh.load(tmp_path / "audit.json").gaps, expected.gaps)


@pytest.mark.parametrize(("metric", "said"), [("f1", "only rates"), ("tpr", "needs outcomes")])
def test_a_metric_that_cannot_be_estimated_is_refused(metric, said):
    chances = {"a": "p0", "b": "p1"}
    with pytest.raises(eh.InputError, match=said):
        eh.audit(
            probable_groups(groups=2), group_probabilities=chances, decision="d", metrics=metric
        )
