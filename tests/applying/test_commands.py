"""Fit, save, then apply and export from the command line."""

import duckdb
import numpy as np
import polars as pl
import pytest

import evenhand as eh

RANDOM = np.random.default_rng(3)
CODES = RANDOM.integers(1, 3, 2_000)
SCORES = RANDOM.beta(1 + CODES, 3).round(2)
ROWS = pl.DataFrame(
    {"person": range(2_000), "code": CODES, "score": SCORES, "y": RANDOM.random(2_000) < SCORES}
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.write_csv("rows.csv")
    return tmp_path


@pytest.fixture
def policy():
    fitted = eh.repair(ROWS, groups="code", label="y", score="score", criterion="separation")
    assert fitted.rule.needs_draws
    fitted.save("policy.json")
    return fitted


def test_a_policy_fitted_on_integer_codes_decides_the_same_codes_in_a_file(cli, policy, folder):
    run = cli("apply", "policy.json", "rows.csv", "--id", "person", "--out", "out.csv")
    assert (run.status, run.out) == (
        0,
        "Wrote 2,000 rows to out.csv.\nRead 2,000 rows, and used every one.\n",
    )
    assert pl.read_csv("out.csv").equals(policy.apply(ROWS, "person"))
    before, after = ((folder / name).read_text().splitlines() for name in ("rows.csv", "out.csv"))
    assert [line.rsplit(",", 2)[0] for line in after] == before


def test_several_files_go_into_one(cli, policy):
    ROWS[:700].write_parquet("a.parquet")
    ROWS[700:].write_parquet("b.parquet")
    assert cli("apply", "policy.json", "*.parquet", "--id", "person", "--out", "o.csv").status == 0
    assert pl.read_csv("o.csv").equals(policy.apply(ROWS, "person"))


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_a_calibrator_is_applied_and_exported(cli, method):
    calibrator = eh.calibrate(ROWS, groups="code", label="y", score="score", method=method)
    calibrator.save("calibrator.json")
    assert cli("apply", "calibrator.json", "rows.csv", "--out", "out.csv").status == 0
    assert pl.read_csv("out.csv").equals(calibrator.apply(ROWS))
    query = cli("export", "calibrator.json", "--table", "people").out
    with duckdb.connect() as connection:
        found = connection.register("people", ROWS).sql(query).pl().sort("person")
    assert found["calibrated"].to_numpy() == pytest.approx(calibrator.transform(ROWS), rel=1e-14)


def test_a_repair_of_a_column_called_decision_needs_a_prefix(cli, folder):
    rows = ROWS.with_columns(
        decision=pl.when(pl.col("score") > 0.4).then(pl.lit("hire")).otherwise(pl.lit("no"))
    )
    rows.write_csv("rows.csv")
    policy = eh.repair(
        rows, groups="code", decision="decision", selected="hire", criterion="independence"
    )
    policy.save("policy.json")
    apply = ("apply", "policy.json", "rows.csv", "--id", "person", "--out", "out.csv")
    export = ("export", "policy.json", "--table", "main.people", "--id", "person", "--out", "q.sql")
    for command in (apply, export):
        refused = cli(*command)
        assert refused.status == 2
        assert "prefix" in refused.err
        assert not (folder / command[-1]).exists()
        assert cli(*command, "--prefix", "fair_").status == 0
    expected = policy.apply(rows, "person", prefix="fair_")
    assert pl.read_csv("out.csv").equals(expected)
    with duckdb.connect() as connection:
        connection.read_csv("rows.csv").create("people")
        assert connection.sql((folder / "q.sql").read_text()).pl().sort("person").equals(expected)


def test_a_bad_row_is_named_by_its_line_and_nothing_is_written(cli, policy, folder):
    with (folder / "rows.csv").open("a") as file:
        file.write("2000,3,0.5,true\n")
    run = cli("apply", "policy.json", "rows.csv", "--id", "person", "--out", "out.csv")
    assert run.status == 2
    assert "group '3'" in run.err
    assert "line 2002" in run.err.replace(",", "")
    assert {path.name for path in folder.iterdir()} == {"rows.csv", "policy.json"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("apply policy.json rows.csv --out out.csv", "Name the column of ids"),
        ("apply policy.json rows.csv --id person --out rows.csv", "never written over"),
        ("apply policy.json rows.csv --id person --out policy.json", "never written over"),
        ("apply rows.csv policy.json --id person --out out.csv", "not JSON"),
        ("export policy.json --table t --id person --dialect postgress", "mean 'postgres'"),
        ("export policy.json --table t. --id person", "not the name of a table"),
        ("export policy.json --table t", "Name the column of ids"),
        ("export policy.json --table t --id person --out policy.json", "never written over"),
    ],
)
def test_bad_requests_change_nothing(cli, policy, folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
