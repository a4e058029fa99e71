import json
import re
import subprocess
import sys

import polars as pl
import pytest
from tables import SCORED, scored

import evenhand as eh

COLUMNS = ["--group", "g", "--label", "y", "--score", "s", "--threshold", "0.5"]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scored(4000).with_columns(h=pl.col("id") % 2, age=pl.col("id") % 60).write_csv("rows.csv")
    return tmp_path / "rows.csv"


def test_the_json_is_the_librarys(cli, table):
    run = cli("audit", table, *COLUMNS, "--json", "-")
    assert (run.status, run.err) == (0, "")
    assert json.loads(run.out) == eh.audit(table, threshold=0.5, **SCORED).to_dict()


def test_the_summary_leads_with_the_answer_and_fits(cli, table):
    run = cli(
        "audit",
        table,
        *COLUMNS,
        "--group",
        "age",
        "--bins",
        "age=25,45",
        "--merge",
        "g:All but one=g0",
        "--json",
        "a.json",
    )
    assert run.out.startswith("By g\n- Group 'All but one' is selected 0.30 times as often")
    assert "25 to under 45" in run.out
    assert "All but one" in run.out
    assert max(map(len, run.out.splitlines())) <= 80
    assert eh.load("a.json").rows == 4000


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--group g --require independence", 1),
        ("--group g --require independence --tolerance 0.5", 0),
        ("--group h --require separation", 1),
        ("--group h --require separation --fail-on exceeds", 0),
        ("--group h --group g --require equalized_odds --fail-on exceeds", 1),
        ("--group h --require impact_ratio=0.8", 0),
        ("--group h --require impact_ratio=0.99", 1),
        ("--group g --require impact_ratio=0.8 --fail-on exceeds", 1),
        ("--group g --group h --require independence --tolerance 0.345", 0),
        ("--group g --group h --require independence --tolerance 0.345 --require-intersection", 1),
    ],
)
def test_the_gate(cli, table, arguments, status):
    run = cli("audit", table, *COLUMNS[2:], *arguments.split())
    assert run.status == status
    assert ("Required" in run.err) == bool(status)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("audit missing.csv --group g --decision d --json out.json", "no file"),
        ("audit rows.csv --group g --decision s --json out.json", "--score, with a --threshold"),
        ("audit rows.csv --group gg --decision d --json out.json", "Did you mean 'g'"),
        ("audit rows.csv --decision d", "--group"),
        ("audit rows.csv --group g --decision d --require separation --json out.json", "--label"),
        ("audit rows.csv --group g --decision d --require fairness", "--require must be one of"),
        ("audit rows.csv --group g --decision d --json rows.csv", "never written over"),
        ("audit . --group g --decision d --json rows.csv", "never written over"),
        ("audit rows.csv --group g --decision d --json nowhere/out.json", "no folder"),
        ("audit rows.csv --group g --decision d --tolerance much", "much"),
        ("audit rows.csv --group age --bins age --decision d", "age=25,45"),
        (
            "repair rows.csv --group g --label y --score s --criterion sufficiency --out out.json",
            "evenhand calibrate",
        ),
        (
            "repair rows.csv --group g --label y --score s --criterion separation "
            "--tolerance 0.01 --out out.json",
            "--tolerance 0.",
        ),
        (
            "repair rows.csv --group g --label y --score s --criterion separation "
            "--confidence sure",
            "--confidence",
        ),
        ("calibrate rows.csv --group g --score s --out out.json", "--label"),
        ("frontier rows.csv --group g --label y --score s --json out.json", "--criterion"),
        ("apply rows.csv rows.csv --out out.csv", "not JSON"),
        ("audi", "audi"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(cli, table, arguments, message):
    before = table.read_bytes()
    run = cli(*arguments.split())
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert list(table.parent.iterdir()) == [table]
    assert table.read_bytes() == before


def test_repair_then_apply_then_audit(cli, table):
    repair = cli(
        "repair",
        table,
        *COLUMNS,
        "--criterion",
        "separation",
        "--confidence",
        "none",
        "--costs",
        "1",
        "2",
        "--out",
        "policy.json",
    )
    assert "left to chance" in repair.out
    assert eh.load("policy.json").costs == (1, 2)
    assert cli("apply", "policy.json", table, "--id", "id", "--out", "decided.csv").status == 0
    gate = ["--group", "g", "--label", "y", "--require", "separation", "--tolerance", "0.1"]
    assert cli("audit", "decided.csv", "--decision", "d", *gate).status == 1
    assert cli("audit", "decided.csv", "--decision", "decision", *gate).status == 0


def test_calibrate_and_frontiers(cli, table):
    assert "Platt" in cli("calibrate", table, *COLUMNS[:-2], "--out", "calibrator.json").out
    assert eh.load("calibrator.json").method == "platt"
    run = cli(
        "frontier",
        table,
        *COLUMNS,
        "--criterion",
        "independence",
        "--tolerance",
        "0.1",
        "0.2",
        "--json",
        "-",
    )
    assert [row["tolerance"] for row in json.loads(run.out)["table"]] == [0.1, 0.2]
    assert "The current one is 0.5" in cli("frontier", table, *COLUMNS, "--one-cutoff").out


def test_daily_tallies_stand_in_for_the_rows(cli, table):
    for day, rows in enumerate(pl.read_csv(table).partition_by("h")):
        rows.write_parquet(f"{day}.parquet")
        assert cli("tally", f"{day}.parquet", *COLUMNS, "--out", f"{day}.json").status == 0
    assert (
        cli("audit", "0.json", "1.json", "--json", "-").out
        == cli("audit", table, *COLUMNS, "--json", "-").out
    )


def test_the_demo_shows_each_repair_working(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli("demo", "--scores", "adult.csv")
    lines = run.out.splitlines()
    rows = [line.rsplit(maxsplit=4) for line in lines if re.search(r"( +[01]\.\d{3}){4}$", line)]
    figures = {name: [float(each) for each in rest] for name, *rest in rows}
    assert figures["nothing"][1] < 0.4 < 0.8 < figures["one new model"][1]
    assert figures["cut-offs for independence"][1] > 0.95
    assert figures["cut-offs for separation"][2] < 0.05 < figures["nothing"][2]
    assert len(lines) <= 60
    assert {path.name for path in tmp_path.iterdir()} == {"adult.csv", "evenhand-demo.html"}


def test_an_audit_imports_nothing_heavy(table):
    code = (
        "import sys; from evenhand.cli.main import main; main(sys.argv[1:]); "
        "print({'sklearn', 'scipy', 'torch', 'pandas', 'altair', 'highspy'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, "audit", table, *COLUMNS],
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout.endswith("set()\n")


def test_a_table_in_a_commands_section_of_the_config_is_an_option(cli, tmp_path):
    scored(3000).write_csv(rows := tmp_path / "rows.csv")
    (config := tmp_path / "a.toml").write_text("[repair]\nfloor = {tpr = 0.9}\n")
    columns = ["--group=g", "--label=y", "--score=s", "--criterion=separation"]
    run = cli("repair", rows, *columns, "--config", config, "--json", "-")
    assert json.loads(run.out)["floors"] == {"tpr": 0.9}
