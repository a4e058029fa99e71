import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.simulated import gap, learner, people
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier

from evenhand import InputError
from evenhand.estimators import PolicyClassifier, compare, compare_table

X, Y, GROUPS = people(3000)
QUICK = ["--learner", "logistic", "--methods", "erasure,thresholds", "--criterion", "independence"]


def compared(estimator=None, features=X, **options):
    return compare(estimator or learner(), features, Y, **{"sensitive_features": GROUPS} | options)


@pytest.fixture(scope="module")
def result():
    return compared()


@pytest.fixture
def table():
    return pl.DataFrame(
        {
            "name": [f"person {row}" for row in range(900)],
            "sex": GROUPS[:900],
            "age": 20 + np.arange(900) % 50,
            "merit": [
                None if row % 9 == 0 else round(X[row, 0] + X[row, 2], 2) for row in range(900)
            ],
            "area": [None if row % 7 == 0 else "ns"[int(X[row, 1] > 0)] for row in range(900)],
            "result": np.array(["deny", "grant"])[Y[:900]],
        }
    )


def test_every_method_is_measured(result):
    table = result.table
    assert table["method"].n_unique() == 12
    assert table.drop("reason").null_count().sum_horizontal().item() == 0
    assert (result.fitted_rows, result.held_out_rows) == (2100, 900)
    assert set(table.filter("needs_group")["method"]) == {
        "Quantile repair",
        "Thresholds: independence",
        "Thresholds: separation",
        "Calibration by group",
    }
    gaps = dict(table.filter(criterion="independence").select("method", "gap").rows())
    assert gaps["Baseline"] > 0.25
    assert max(value for name, value in gaps.items() if name.endswith("independence")) < 0.1


def test_the_baselines_intervals_cover_the_truth(result):
    population = people(50_000, 1)
    decided = learner().fit(X, Y).predict(population.X)
    for criterion in ("independence", "separation"):
        row = result.table.filter(method="Baseline", criterion=criterion).row(0, named=True)
        assert row["gap_low"] < gap(criterion, decided, *population[1:]) < row["gap_high"]
        assert row["accuracy_low"] < np.mean(decided == population.y) < row["accuracy_high"]


def test_unbeaten_means_that_no_other_is_better_on_both(result):
    for rows in result.table.partition_by("criterion"):
        points = rows.select("accuracy", "gap").rows()
        expected = [
            not any(a >= own[0] and g <= own[1] and (a, g) != own for a, g in points)
            for own in points
        ]
        assert rows["unbeaten"].to_list() == expected


def test_the_summary_leads_with_the_answer(result):
    text = str(result)
    assert max(map(len, text.splitlines())) <= 80
    assert "With no repair, the independence gap is" in text.partition("Every method")[0]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["version"] == 1


def test_a_method_that_decides_everyone_alike_is_never_the_answer():
    summary = " ".join(
        str(compared(methods=["erasure"], others={"Constant": DummyClassifier()})).split()
    )
    assert "almost everyone one decision: Constant." in summary
    assert '"Constant" leaves' not in summary


def test_methods_are_judged_on_rows_they_have_not_seen():
    memoriser = compared(KNeighborsClassifier(1), methods=[])
    assert memoriser.table["accuracy"].max() < 0.8


def test_a_method_that_refuses_or_fails_is_a_row_with_its_reason():
    others = {"Broken": learner().set_params(tol=-1), "Own": PolicyClassifier(learner())}
    found = compared(tolerance=0.01, methods="thresholds", others=others)
    rows = {row["method"]: row for row in found.table.to_dicts()}
    assert "Only a lottery" in rows["Thresholds: separation"]["reason"]
    assert "'tol' parameter" in rows["Broken"]["reason"]
    assert (rows["Broken"]["gap"], rows["Broken"]["unbeaten"]) == (None, False)
    assert (rows["Own"]["needs_group"], rows["Own"]["reason"]) == (True, None)
    assert "Methods with no result" in str(found)


def test_a_learner_that_cannot_be_fitted_is_an_error():
    with pytest.raises(InputError, match=r"fails with no repair.*NaN"):
        compared(features=X * np.nan)


def test_an_undefined_gap_is_explained_and_never_marked_best():
    found = compared(
        methods=[], others={"No one": DummyClassifier(strategy="constant", constant=0)}
    )
    row = found.table.filter(method="No one", criterion="sufficiency").row(0, named=True)
    assert (row["gap"], row["unbeaten"]) == (None, False)
    assert "undefined" in found.notes[0]


def test_small_and_unknown_groups_are_counted():
    groups = ["rare", "?", "?", *GROUPS[3:]]
    found = compared(sensitive_features=groups, methods="thresholds", min_group=10)
    assert found.table["gap"].null_count() == 0
    assert "2 rows are of unknown group" in found.notes[0]
    assert "'rare'" in found.notes[1]
    alone = compared(sensitive_features=groups, methods="thresholds", criterion="independence")
    assert alone.table["reason"].null_count() == len(alone.table)
    assert any("'rare'" in note for note in alone.notes)


def test_raw_columns_are_encoded_for_the_methods_that_need_numbers(table):
    features = pd.DataFrame(table["merit", "area"].to_dict(as_series=False)).astype(
        {"area": "category"}
    )
    model = HistGradientBoostingClassifier(max_iter=3)
    found = compare(
        model, features, Y[:900], sensitive_features=GROUPS[:900], methods=["erasure", "quantiles"]
    )
    assert found.table["reason"].null_count() == len(found.table)


def test_jobs_change_nothing():
    one, two = (compared(methods="blind", n_jobs=jobs).table for jobs in (1, 2))
    assert one.drop("seconds").equals(two.drop("seconds"))


def test_a_comparison_can_be_read_without_scikit_learn():
    code = "import sys; from evenhand.estimators import Comparison; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_command_builds_its_own_pipeline(cli, table, tmp_path):
    table.write_csv(file := tmp_path / "people.csv")
    report, saved = tmp_path / "report.html", tmp_path / "saved.json"
    columns = ["--group", "sex", "--label", "result", "--positive", "grant"]
    run = cli("compare", file, *columns, *QUICK, "--html", report, "--json", saved)
    assert run.status == 0, run.err
    assert "numbers: 'age', 'merit'." in run.out
    assert "categories: 'area'." in run.out
    assert "everyone: 'name'." in run.out
    assert "<svg" in report.read_text()
    options = {
        "learner": "logistic",
        "methods": ["erasure", "thresholds"],
        "criterion": "independence",
    }
    direct = compare_table(table, groups="sex", label="result", positive="grant", **options)
    stored = pl.DataFrame(json.loads(saved.read_text())["results"])
    assert stored["gap"].to_list() == direct.table["gap"].to_list()
    assert stored["accuracy"].min() > 0.7


def test_a_slip_in_a_column_of_numbers_is_named(table):
    slipped = table.with_columns(table["age"].cast(str).scatter(4, "about 40"))
    options = {"groups": "sex", "label": "result", "positive": "grant", "methods": []}
    with pytest.raises(InputError, match=r"row 5 .'about 40'.*`categorical`"):
        compare_table(slipped, **options)
    found = compare_table(slipped, categorical="age", learner="logistic", **options)
    assert "categories: 'age', 'area'." in found.notes[1]


def test_groups_can_be_cut_and_crossed(table):
    found = compare_table(
        table.with_columns(w=pl.col("age") / 10),
        groups=["sex", "age"],
        bins={"age": [45]},
        label="result",
        positive="grant",
        weight="w",
        id="name",
        ignore="area",
        methods=[],
    )
    assert found.notes == ("Features read as numbers: 'merit'.",)
    assert found.attribute == ("sex", "age")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--label", "result"], "--positive"),
        (["--label", "results"], "result"),
        (["--label", "area", "--positive", "n"], "--drop-unlabelled"),
        (["--label", "result", "--positive", "grant", "--methods", "erasur"], "'erasure'"),
        (["--label", "result", "--positive", "grant", "--weight", "merit"], "at row 1"),
        (["--label", "result", "--positive", "grant", "--bins", "sex=1"], "not a number"),
        (["--label", "result", "--positive", "grant", "--jobs", "0"], "--jobs"),
        (
            ["--label", "result", "--positive", "grant", "--json", "people.csv"],
            "never written over",
        ),
    ],
)
def test_bad_input_gets_one_message(cli, table, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    table.write_csv("people.csv")
    run = cli("compare", "people.csv", "--group", "sex", *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
