"""Figures that others have published, or that scikit-learn computes."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from tables import DECIDED, HIRING_1, HIRING_2, counts, one, people, selections

import evenhand as eh
from evenhand.demos import adult_scores


def rates(audit, metric):
    return audit.rates.filter(metric=metric)["value"].to_list()


def test_hiring_that_meets_separation_still_hires_fewer_women():
    audit = eh.audit(people(HIRING_1), **DECIDED)
    assert rates(audit, "tpr") == [0.5, 0.5]
    assert rates(audit, "fpr") == [0.2, 0.2]
    assert rates(audit, "selection_rate") == [0.23, 0.47]
    document = audit.to_dict()
    assert (document["format"], document["version"], document["rows"]) == ("evenhand.audit", 1, 200)
    tpr = next(row for row in document["rates"] if row["metric"] == "tpr")
    assert (tpr["attribute"], tpr["group"], tpr["count"], tpr["total"]) == (["g"], ["F"], 5, 10)
    assert (tpr["low"], tpr["high"]) == pytest.approx((0.237, 0.763), abs=5e-4)
    gap = one(audit.gaps, criterion="separation", metric="tpr")
    assert (gap["value"], gap["low"], gap["differs"]) == (0, 0, False)
    assert one(audit.verdicts, criterion="separation")["verdict"] == "undecided"


def test_hiring_that_is_often_called_sufficient_is_not():
    audit = eh.audit(people(HIRING_2), **DECIDED)
    assert rates(audit, "tpr") == [0.8, 0.8]
    gaps = audit.gaps.filter(criterion="sufficiency")["value"]
    assert gaps.to_list() == pytest.approx([0.2, 0.6206], abs=5e-5)
    assert one(audit.verdicts, criterion="sufficiency")["verdict"] == "exceeds"


def test_adult():
    rows = adult_scores()
    audit = eh.audit(rows, groups=["sex", "race"], label="high_income", score="score")
    sizes = dict(audit.groups.select("group", "people").rows())
    assert [sizes[each] for each in ("Female", "Male", "Black", "White")] == [
        5421,
        10860,
        1561,
        13946,
    ]
    errors = audit.calibration_error
    assert errors.filter(attribute="sex")["verdict"].to_list() == ["within", "within"]
    assert (
        errors.filter(attribute="race")["value"].max()
        > errors.filter(attribute="sex")["value"].max()
    )
    for (race,), own in rows.group_by("race"):
        expected = metrics.roc_auc_score(own["high_income"], own["score"])
        assert one(audit.auc, attribute="race", group=race)["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "rule",
    [
        {"decision": "score_text", "selected": ["Medium", "High"]},
        {"score": "decile_score", "threshold": 5},
    ],
)
def test_compas(real_data, rule):
    audit = eh.audit(
        real_data / "compas/compas.csv", groups="race", label="two_year_recid", adverse=True, **rule
    )

    def table(rows):
        fpr, tpr = (
            rows.filter(metric=m).select("count", "total").sum().row(0) for m in ("fpr", "tpr")
        )
        return fpr[1] - fpr[0], fpr[0], tpr[1] - tpr[0], tpr[0]

    assert table(audit.rates) == (2681, 1282, 1216, 2035)
    assert table(audit.rates.filter(group="African-American")) == (990, 805, 532, 1369)
    assert table(audit.rates.filter(group="Caucasian")) == (1139, 349, 461, 505)
    assert one(audit.rates, group="African-American", metric="fnr")["value"] == pytest.approx(
        0.2799, abs=5e-5
    )
    assert one(audit.impact, group="Caucasian")["rate"] == pytest.approx((1139 + 461) / 2454)


def test_local_law_144_example_ratios():
    sexes = eh.audit(
        selections({"men": (667, 1390), "women": (555, 1181)}), groups="g", decision="d", count="n"
    )
    assert one(sexes.impact, group="women")["value"] == pytest.approx(0.979, abs=5e-4)
    published = {
        "Hispanic": (204, 408, 0.97), "White": (412, 797, 1.00), "Black": (170, 390, 0.84),
        "Pacific Islander": (52, 119, 0.85), "Asian": (302, 616, 0.95),
        "Native American": (18, 41, 0.85), "two or more": (96, 213, 0.87),
    }  # fmt: skip
    summary = pl.DataFrame(
        [(g, *row[:2]) for g, row in published.items()], ["g", "hired", "applied"], orient="row"
    )
    audit = eh.audit(summary, groups="g", count="applied", selected_count="hired")
    ratios = dict(audit.impact.select("group", pl.col("value").round(2)).rows())
    assert ratios == {group: row[2] for group, row in published.items()}
    assert one(audit.impact, group="Black")["shortfall"] == pytest.approx(390 * 412 / 797 - 170)


def test_berkeleys_gap_reverses_within_departments():
    # Bickel, Hammel and O'Connell (1975): admitted and applied, for men and then for women.
    departments = {
        "A": (512, 825, 89, 108), "B": (353, 560, 17, 25), "C": (120, 325, 202, 593),
        "D": (138, 417, 131, 375), "E": (53, 191, 94, 393), "F": (22, 373, 24, 341),
    }  # fmt: skip
    table = pl.concat(
        selections({"men": row[:2], "women": row[2:]}).with_columns(department=pl.lit(name))
        for name, row in departments.items()
    )
    audit = eh.audit(table, groups="g", decision="d", count="n", control="department")
    assert audit.rates.select("count", "total").rows() == [(1198, 2691), (557, 1835)]
    men, of_men, women, of_women = np.array(list(departments.values())).T
    expected = np.average(women / of_women - men / of_men, weights=of_men + of_women)
    row = one(audit.standardised, group="women")
    assert row["crude"] < 0 < row["value"] == pytest.approx(expected)
    assert row["reversed"]
    assert audit.standardised_gaps["value"][0] == pytest.approx(expected)
    assert "reverses" in str(audit)
    assert one(audit.pooled, group="women")["p_value"] == pytest.approx(0.22, abs=0.005)


def test_classes_agree_with_scikit_learn(real_data):
    raw = pl.read_csv(
        real_data / "drugs/drug_consumption.data", has_header=False, infer_schema=False
    )
    # One drug's class stands in for a prediction of another's.
    rows = raw.select(g=pl.nth(2), y=pl.nth(18), d=pl.nth(22))
    audits = eh.audit(rows, multiclass=True, **DECIDED)
    assert list(audits) == [f"CL{each}" for each in range(7)]
    for (group,), own in rows.group_by("g"):
        scores = metrics.precision_recall_fscore_support(
            own["y"], own["d"], labels=list(audits), average=None, zero_division=np.nan
        )
        for metric, expected in zip(("ppv", "tpr"), scores, strict=False):
            found = audits.rates.filter(group=group, metric=metric)["value"].to_numpy()
            np.testing.assert_allclose(found, expected)
        assert one(audits.accuracy, group=group)["value"] == pytest.approx(
            metrics.accuracy_score(own["y"], own["d"])
        )


def test_numeric_errors_agree_with_scikit_learn(real_data):
    raw = pl.read_csv(real_data / "crime/communities.csv", infer_schema_length=None)
    rows = raw.select("racepctblack", y=pl.nth(-1), p=0.05 + 0.75 * pl.col("PctIlleg"))
    audit = eh.audit(
        rows, groups="racepctblack", bins={"racepctblack": [0.06]}, label="y", prediction="p"
    )
    for group, test in (
        ("under 0.06", pl.col("racepctblack") < 0.06),
        ("0.06 and over", pl.col("racepctblack") >= 0.06),
    ):
        y, p = rows.filter(test).select("y", "p")
        found = dict(audit.errors.filter(group=group).select("metric", "value").rows())
        assert found == pytest.approx(
            {
                "mean_prediction": p.mean(),
                "mean_error": (p - y).mean(),
                "mae": metrics.mean_absolute_error(y, p),
                "rmse": metrics.root_mean_squared_error(y, p),
            }
        )
    assert one(audit.error_gaps, metric="mae")["differs"]
    assert "differ in mean absolute error" in audit.summary(full=True)


def test_a_count_of_two_is_the_row_written_twice():
    counted = eh.audit(counts(HIRING_1), count="n", **DECIDED).to_dict()
    of_the_table = {"options": None, "balance": None}
    assert counted | of_the_table == eh.audit(people(HIRING_1), **DECIDED).to_dict() | of_the_table
