"""What fairlearn's users look for: arrays, any metric, an overall row and a wide table."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from fairlearn.metrics import MetricFrame, selection_rate
from scipy.special import logit
from sklearn import metrics
from sklearn.metrics import log_loss, roc_auc_score
from tables import DECIDED, SCORED, counts, one, scored

import evenhand as eh

ROWS = scored(3000).with_columns(h=pl.col("id") % 3, w=1 + pl.col("id") % 4 / 3)
G, H, Y, D, S = (ROWS[name].to_numpy() for name in "ghyds")


def errors_over_hits(y_true, y_pred):
    return (y_true != y_pred).sum() / (y_true & y_pred).sum()


@pytest.mark.parametrize("container", [np.asarray, list, pd.Series, pl.Series])
def test_arrays_stand_for_columns_with_a_table_or_without(container):
    expected = eh.audit(ROWS, **DECIDED).rates.drop("attribute")
    g, y, d = (container(each.tolist()) for each in (G, Y, D))
    for audit in (
        eh.audit(groups=g, label=y, decision=d),
        eh.audit(ROWS, groups="g", label="y", decision=d),
        eh.audit(ROWS.to_pandas(), groups=g, label="y", decision="d"),
    ):
        assert audit.rates.drop("attribute").equals(expected)


@pytest.mark.parametrize(
    ("groups", "names"),
    [
        (pd.DataFrame({"g": G, "h": H}), ["g", "h"]),
        ({"g": G, "h": H}, ["g", "h"]),
        ([pd.Series(G, name="g"), H], ["g", "group"]),
        (np.column_stack([G, H]), ["group", "group 2"]),
        (pd.MultiIndex.from_arrays([G, H], names=["g", "h"]), ["g", "h"]),
    ],
)
def test_several_arrays_of_groups(groups, names):
    audit = eh.audit(groups=groups, decision=D)
    assert list(audit.attributes)[:2] == names
    assert len(audit.by_group(names)) == 7


def test_repairs_take_arrays_too():
    policy = eh.repair(groups=G, label=Y, score=S, criterion="independence")
    assert policy.probability({"group": G, "score": S}).tolist() == (
        eh.repair(ROWS, **SCORED, criterion="independence").probability(ROWS).tolist()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": G, "decision": D[1:]}, "differ in length"),
        ({"groups": pd.Series(G), "decision": pd.Series(D)[::-1]}, "different indexes"),
        ({"groups": "g", "decision": "d"}, "Give a table"),
        ({"data": ROWS.lazy(), "groups": "g", "decision": D}, "in memory"),
        ({"groups": G, "decision": D, "metrics": "f1"}, "outcomes in `label`"),
        ({"groups": G, "decision": D, "label": Y, "metrics": "f2"}, "must be one of"),
        (
            {"groups": G, "decision": D, "label": Y, "metrics": metrics.confusion_matrix},
            "one number",
        ),
        (
            {"groups": G, "decision": D, "label": Y, "metrics": {"tpr": errors_over_hits}},
            "new name",
        ),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(eh.InputError, match=message):
        eh.audit(**options)


def test_the_wide_table_is_fairlearns():
    functions = {
        "selection_rate": selection_rate,
        "accuracy": metrics.accuracy_score,
        "f_half": partial(metrics.fbeta_score, beta=0.5),
        "own": errors_over_hits,
    }
    named = {"f1": metrics.f1_score, "balanced_accuracy": metrics.balanced_accuracy_score}
    named |= {"mcc": metrics.matthews_corrcoef, "precision": metrics.precision_score}
    for asked, theirs in ((functions, functions), (list(named), named)):
        frame = MetricFrame(metrics=theirs, y_true=Y, y_pred=D, sensitive_features=G)
        wide = eh.audit(ROWS, **DECIDED, metrics=asked).by_group("g")
        assert wide["group"].to_list() == ["g0", "g1", "overall"]
        np.testing.assert_allclose(wide[list(theirs)], np.vstack([frame.by_group, frame.overall]))


def test_weights_reach_any_function():
    wide = eh.audit(
        ROWS, **DECIDED, weight="w", metrics=[metrics.f1_score, errors_over_hits]
    ).by_group()
    w = ROWS["w"].to_numpy()
    assert wide["f1_score"][-1] == pytest.approx(metrics.f1_score(Y, D, sample_weight=w))
    assert wide["errors_over_hits"][-1] == pytest.approx(w @ (Y != D) / (w @ (Y & D)), rel=1e-3)


@pytest.mark.parametrize("rows", [40, 2000])
def test_a_metrics_interval_covers(rows):
    shares, random = np.array([0.15, 0.1, 0.1, 0.65]), np.random.default_rng(0)
    table = counts({at: random.multinomial(rows, shares).tolist() for at in range(300)})
    found = eh.audit(table, **DECIDED, count="n", metrics="f1").rates.filter(metric="f1")
    assert 0.935 <= ((found["low"] <= 0.6) & (found["high"] >= 0.6)).mean() < 1


def test_a_metric_may_be_annotated_with_what_was_never_imported():
    def agreement(y_true: Labels, y_pred: Labels):  # noqa: F821
        return np.mean(y_true == y_pred)

    wide = eh.audit(ROWS, **DECIDED, metrics=[agreement, "accuracy"]).by_group("g")
    np.testing.assert_allclose(wide["agreement"], wide["accuracy"])


def test_a_gate_takes_any_metric(cli, tmp_path):
    audit = eh.audit(ROWS, **DECIDED, metrics=["f1", errors_over_hits], tolerance=0.1)
    assert "not met" in audit.unmet("errors_over_hits")[0]
    with pytest.raises(eh.InputError, match="must be one of"):
        audit.unmet("mcc")
    ROWS.write_csv(path := tmp_path / "rows.csv")
    flags = (
        "audit",
        path,
        "--group",
        "g",
        "--label",
        "y",
        "--decision",
        "d",
        "--metric",
        "f1",
        "--require",
        "f1",
    )
    assert (cli(*flags).status, cli(*flags, "--tolerance", 0.6).status) == (1, 0)


def test_observed_over_expected_and_the_slope_agree_with_statsmodels():
    rows = ROWS.with_columns(s=pl.col("s") ** 1.5)
    audit = eh.audit(rows, **SCORED)
    own = rows.filter(g="g1")
    fit = sm.Logit(own["y"].to_numpy(), sm.add_constant(logit(own["s"].to_numpy()))).fit(disp=0)
    slope = one(audit.calibration_fit, group="g1", metric="calibration_slope")
    assert slope["value"] == pytest.approx(fit.params[1], abs=1e-4)
    assert (slope["low"], slope["high"]) == pytest.approx(fit.conf_int()[1], abs=2e-3)
    wide = audit.by_group()
    assert wide["observed_expected"][1] == pytest.approx(own["y"].sum() / own["s"].sum())
    assert wide["auc"][-1] == pytest.approx(metrics.roc_auc_score(Y, S))


def test_a_metric_of_scores_is_never_given_decisions():
    rows = scored(3000)
    own = rows.filter(g="g0")
    found = eh.audit(rows, **SCORED, threshold=0.5, metrics=[roc_auc_score]).by_group()
    assert found["auc"][0] == pytest.approx(roc_auc_score(own["y"], own["s"]))
    with pytest.raises(eh.InputError, match="'log_loss' takes scores"):
        eh.audit(rows, **SCORED, threshold=0.5, metrics=[log_loss])


def test_a_rate_asked_for_by_name_may_be_undefined():
    rows = {"g": ["a", "b"] * 20, "y": [0, 0, 1, 1] * 10, "d": [1, 0] * 20}
    found = eh.audit(rows, groups="g", label="y", decision="d", metrics="precision")
    assert found.by_group()["precision"].to_list() == [0.5, None, 0.5]
