"""What people try first gets an answer that leads the right way."""

import json

import numpy as np
import openpyxl
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from tables import SCORED, scored

import evenhand as eh
from evenhand.estimators import PolicyClassifier


@pytest.mark.parametrize(("flag", "hint"), [("--amount", "use explain"), ("--output", "can write")])
def test_an_option_of_another_command(cli, flag, hint):
    run = cli("audit", "people.csv", "--group", "g", flag, "x")
    assert (run.status, hint in run.err) == (2, True)


def test_fairlearns_names():
    with pytest.raises(eh.InputError, match="Outcomes are the `label`"):
        eh.audit(y_true=[0, 1])
    policy = eh.repair(scored(3000), **SCORED, criterion="true_positive_rate_parity")
    assert list(policy.criteria) == ["equal_opportunity"]


def test_a_metric_of_scores_is_never_given_decisions():
    rows = scored(3000)
    own = rows.filter(g="g0")
    found = eh.audit(rows, **SCORED, threshold=0.5, metrics=[roc_auc_score]).by_group()
    assert found["auc"][0] == pytest.approx(roc_auc_score(own["y"], own["s"]))
    with pytest.raises(eh.InputError, match="'log_loss' takes scores"):
        eh.audit(rows, **SCORED, threshold=0.5, metrics=[log_loss])


def test_a_column_of_yes_or_blank_is_not_to_be_dropped():
    with pytest.raises(eh.InputError, match="a blank probably means the other"):
        eh.audit({"g": ["a", "b"] * 3, "d": ["Yes", None, None] * 2}, groups="g", decision="d")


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


def test_a_workbook_opens_on_the_summary(tmp_path):
    eh.write_tables(eh.audit(scored(3000), **SCORED, threshold=0.5), path := tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames[:2] == ["summary", "summary table 1"]
    assert "Impact ratio" in next(book["summary table 1"].values)


def test_no_audit_is_lost_to_a_column_or_a_value_that_has_a_name_of_ours():
    rows = scored(600).with_columns(e="y", model=pl.Series(["a", "unknown", None] * 200))
    found = eh.audit(rows, groups="g", decision=["d", "e"], by="model", unknown=["?"])
    assert [found[name].rows for name in found] == [200] * 6


def test_a_rate_asked_for_by_name_may_be_undefined():
    rows = {"g": ["a", "b"] * 20, "y": [0, 0, 1, 1] * 10, "d": [1, 0] * 20}
    found = eh.audit(rows, groups="g", label="y", decision="d", metrics="precision")
    assert found.by_group()["precision"].to_list() == [0.5, None, 0.5]  # the last is everyone's


def test_a_table_in_a_commands_section_of_the_config_is_an_option(cli, tmp_path):
    scored(3000).write_csv(rows := tmp_path / "rows.csv")
    (config := tmp_path / "a.toml").write_text("[repair]\nfloor = {tpr = 0.9}\n")
    columns = ["--group=g", "--label=y", "--score=s", "--criterion=separation"]
    run = cli("repair", rows, *columns, "--config", config, "--json", "-")
    assert json.loads(run.out)["floors"] == {"tpr": 0.9}


def test_counted_rows_are_multicalibrated_as_people_are():
    cells = pl.DataFrame({"s": [0.4, 0.6] * 4, "job": [*"aabb"] * 2, "y": [1] * 4 + [0] * 4})
    cells = cells.with_columns(n=pl.Series([200, 400, 600, 800, 800, 600, 400, 200]))
    fixed = eh.calibrate(cells, label="y", score="s", count="n", features="job")
    assert fixed.transform(cells[:4]) == pytest.approx([0.2, 0.4, 0.6, 0.8], abs=0.05)


def test_a_forced_map_that_misses_its_tolerance_is_no_promise():
    options = {"groups": "g", "prediction": "s", "criterion": "independence"}
    said = str(eh.repair(scored(300), **options, tolerance=0.01, force=True))
    assert "as a promise" not in said
    assert "cannot support a gap of 0.01" in said


def test_identical_rows_void_the_promise_for_classes():
    random = np.random.default_rng(0)
    group = random.integers(2, size=6000)
    X = (random.random((6000, 2)) < 0.3 + 0.3 * group[:, None]).astype(float)
    y = np.where(random.random(6000) < 0.7, X.sum(axis=1), random.integers(3, size=6000))
    model = PolicyClassifier(LogisticRegression(), criterion="independence", tolerance=0.15)
    with pytest.warns(UserWarning, match="no gap can be vouched for"):
        assert np.isnan(model.fit(X, y, sensitive_features=group).bound_)
