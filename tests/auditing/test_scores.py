import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from tables import SCORED, one, scored

import evenhand as eh


def calibrated(random, rows, shift=0.0):
    """Two groups with very different scores, each calibrated but for `shift` in the second."""
    s = np.concatenate([random.beta(2, 6, rows), random.beta(4, 3, rows)]) * 0.88
    g = np.repeat([0, 1], rows)
    return {"g": g, "s": s, "y": random.random(2 * rows) < s + shift * g}


def sufficiency(rows, **options):
    return one(eh.audit(rows, **SCORED, **options).verdicts, criterion="sufficiency")


def test_a_calibrated_score_passes_and_a_shifted_one_does_not():
    random = np.random.default_rng(0)
    verdicts = [sufficiency(calibrated(random, 20_000))["verdict"] for _ in range(20)]
    assert verdicts.count("within") >= 16
    assert verdicts.count("exceeds") <= 1
    for _ in range(5):
        found = sufficiency(calibrated(random, 20_000, shift=0.1))
        assert found["verdict"] == "exceeds"
        assert found["low"] < 0.1 < found["high"]


def test_small_groups_are_not_blamed_for_noise():
    random = np.random.default_rng(1)
    audits = [eh.audit(calibrated(random, 60), **SCORED) for _ in range(60)]
    assert np.mean([audit.score_sufficiency["low"][0] == 0 for audit in audits]) >= 0.94
    assert np.mean([audit.calibration_error["low"].max() == 0 for audit in audits]) >= 0.94


def test_a_sufficient_but_miscalibrated_score_needs_only_a_shared_map():
    rows = calibrated(np.random.default_rng(2), 20_000)
    audit = eh.audit(rows | {"s": rows["s"] ** 2}, **SCORED)
    assert audit.score_sufficiency["verdict"][0] == "within"
    assert set(audit.calibration_error["verdict"]) == {"exceeds"}
    assert "`shared`" in audit.summary(full=True)


def test_groups_that_share_no_scores_are_undefined():
    rows = scored(4000).with_columns(s=pl.col("s") / 2 + (pl.col("g") == "g1") / 2)
    found = sufficiency(rows)
    assert (found["verdict"], found["value"]) == ("undefined", None)
    assert "share no scores" in found["reason"]


def test_gaps_are_the_largest_over_all_thresholds():
    rows = scored(3000)
    audit = eh.audit(rows, **SCORED)
    for criterion, part in (
        ("independence", rows),
        ("equal_opportunity", rows.filter(y=1)),
        ("predictive_equality", rows.filter(y=0)),
    ):
        expected = stats.ks_2samp(part.filter(g="g0")["s"], part.filter(g="g1")["s"]).statistic
        assert one(audit.gaps, criterion=criterion)["value"] == pytest.approx(expected)


def test_distribution_intervals_cover_when_groups_are_alike():
    random = np.random.default_rng(4)
    group = np.repeat([0, 1, 2, 3], [15, 80, 400, 400])
    lows = [
        eh.audit({"g": group, "s": random.random(len(group))}, groups="g", score="s").gaps["low"][0]
        for _ in range(100)
    ]
    assert np.mean(np.equal(lows, 0)) >= 0.94


def test_roc_points_are_exact_and_tied_scores_count_half():
    rows = scored(3000).with_columns(s=(pl.col("s") * 10).ceil())
    audit = eh.audit(rows, **SCORED)
    own = rows.filter(g="g1")
    fpr, tpr, _ = metrics.roc_curve(own["y"], own["s"], drop_intermediate=False)
    np.testing.assert_allclose(
        audit.roc.filter(group="g1").select("fpr", "tpr"), np.column_stack([fpr, tpr])
    )
    assert one(audit.auc, group="g1")["value"] == pytest.approx(
        metrics.roc_auc_score(own["y"], own["s"])
    )
    assert audit.calibration_error.is_empty()


def test_results_hold_no_ones_exact_score():
    rows = scored(40)
    results = eh.audit(rows, **SCORED), eh.calibrate(rows, method="isotonic", **SCORED)
    document = str([each.to_dict() for each in results])
    assert [score for score in rows["s"] if repr(score)[:9] in document] == []


def test_auc_intervals_cover():
    truth = stats.norm.cdf(np.array([1.2, 1.7]) / np.sqrt(2))
    tables = (eh.audit(scored(160, seed=seed), **SCORED).auc for seed in range(100))
    assert (
        np.mean([(t["low"].to_numpy() <= truth) & (truth <= t["high"].to_numpy()) for t in tables])
        >= 0.93
    )


def test_a_backward_score_is_pointed_out_and_can_be_reversed():
    rows = scored(2000)
    backward = rows.with_columns(s=-pl.col("s"))
    assert "`reverse`" in eh.audit(backward, **SCORED).notes[0]
    edge = rows["s"][0]
    forward = eh.audit(rows, threshold=edge, **SCORED)
    turned = eh.audit(backward, threshold=-edge, reverse=True, **SCORED)
    assert turned.rates.equals(forward.rates)
    assert turned.auc.equals(forward.auc)


def test_missing_outcomes_keep_a_score_from_passing():
    rows = scored(40_000, base_rates=(0.4, 0.4), skills=(1.5, 1.5))
    assert set(eh.audit(rows, **SCORED).verdicts["verdict"]) == {"within"}
    hidden = eh.audit(rows.with_columns(y=pl.when(pl.col("d") == 1).then("y")), **SCORED)
    assert hidden.verdicts["verdict"].to_list() == ["within", *["undecided"] * 4]
