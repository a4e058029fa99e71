import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression
from tables import SCORED, scored, written_out

import evenhand as eh


def skewed(rows, seed=0):
    """The first group's scores are too low."""
    return scored(rows, seed=seed).with_columns(
        true="s", s=pl.when(g="g0").then(pl.col("s") ** 2).otherwise("s")
    )


@pytest.mark.parametrize("rows", [20_000, 60_000])
@pytest.mark.parametrize("scale", ["probability", "points"])
def test_platt_matches_logistic_regression(rows, scale):
    table = skewed(rows)
    if scale == "points":
        table = table.with_columns(s=300 + 550 * pl.col("s"))
    calibrator = eh.calibrate(table, **SCORED)
    for _, own in table.group_by("g"):
        x = (logit(own["s"].to_numpy()) if scale == "probability" else own["s"].to_numpy() / 100)[
            :, None
        ]
        expected = sm.Logit(own["y"].to_numpy(), sm.add_constant(x)).fit(disp=False).predict()
        np.testing.assert_allclose(calibrator.transform(own), expected, atol=2e-3)


def test_isotonic_matches_scikit_learn():
    table = skewed(20_000)
    expected = IsotonicRegression().fit_transform(table["s"], table["y"])
    shared = eh.calibrate(table, method="isotonic", shared=True, **SCORED)
    np.testing.assert_allclose(shared.transform(table.drop("g")), expected, atol=1e-7)
    own = table.filter(g="g0")
    expected = IsotonicRegression().fit_transform(own["s"], own["y"])
    np.testing.assert_allclose(
        eh.calibrate(table, method="isotonic", **SCORED).transform(own), expected, atol=2e-3
    )


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_calibration_by_group_repairs_sufficiency_on_new_people(method, tmp_path):
    fresh = skewed(40_000, seed=1)
    eh.calibrate(skewed(40_000), method=method, **SCORED).save(tmp_path / "calibrator.json")
    calibrator = eh.load(tmp_path / "calibrator.json")
    mended = fresh.with_columns(s=calibrator.transform(fresh))
    assert [
        eh.audit(each, **SCORED).score_sufficiency["verdict"][0] for each in (fresh, mended)
    ] == ["exceeds", "within"]
    assert calibrator.groups["error_fitted"][0] < calibrator.groups["error_before"][0] / 5
    assert "g0" in str(calibrator)


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_a_tiny_group_leans_on_the_pool(method):
    tiny = pl.DataFrame({"g": "tiny", "y": [1, 1, 1], "s": [0.4, 0.5, 0.6]})
    calibrator = eh.calibrate(
        pl.concat([scored(4000).select("g", "y", "s"), tiny]), method=method, **SCORED
    )
    low, middle = calibrator.transform({"g": ["tiny"] * 2, "s": [0.05, 0.5]})
    assert low < 0.3 < middle < 0.85


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_separable_and_extreme_scores_stay_finite(method):
    table = {"g": list("aaaabbbb"), "y": [0, 0, 1, 1] * 2, "s": [0, 0.2, 0.8, 1] * 2}
    values = eh.calibrate(table, method=method, **SCORED).transform(
        {"g": ["a"] * 13, "s": [-1e300, *np.linspace(0, 1, 11), 1e300]}
    )
    assert ((values >= 0) & (values <= 1)).all()
    assert (np.diff(values) >= 0).all()


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_counts_and_direction(method):
    table = scored(3000).with_columns((pl.col("s") * 10).ceil()).group_by("g", "y", "s").len("n")
    expected = eh.calibrate(written_out(table), method=method, **SCORED).transform(table)
    backward = table.with_columns(s=-pl.col("s"))
    calibrator = eh.calibrate(backward, count="n", reverse=True, method=method, **SCORED)
    np.testing.assert_allclose(calibrator.transform(backward), expected, atol=0.002)


def test_it_needs_outcomes_and_a_known_method():
    with pytest.raises(eh.InputError, match="`label`"):
        eh.calibrate(scored(100), groups="g", score="s")
    with pytest.raises(eh.InputError, match="Did you mean 'isotonic'"):
        eh.calibrate(scored(100), method="isotnic", **SCORED)
