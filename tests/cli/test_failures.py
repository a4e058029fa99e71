"""A failure is one clear message, never the gate's status, and leaves nothing half written."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from tables import scored

from evenhand.cli import audit
from evenhand.io import destinations

AUDIT = ["audit", "rows.csv", "--group", "g", "--decision", "d"]


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scored(300).write_csv("rows.csv")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device here")
@pytest.mark.parametrize(
    ("redirection", "cause"), [(">/dev/full", "No space left"), (">&-", "is closed")]
)
def test_standard_output_that_cannot_be_written(redirection, cause):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "evenhand", *AUDIT]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert cause in run.stderr


def test_a_full_disk(cli, monkeypatch):
    def fail(path, *_, **__):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(destinations.Path, "write_text", fail)
    run = cli(*AUDIT, "--json", "audit.json")
    assert (run.status, run.err) == (
        2,
        "evenhand: Cannot write audit.json: No space left on device.\n",
    )
    assert list(Path().iterdir()) == [Path("rows.csv")]


def test_termination_leaves_no_partial_file(cli, monkeypatch):
    monkeypatch.setattr(
        destinations.Path, "replace", lambda *_: os.kill(os.getpid(), signal.SIGTERM)
    )
    assert cli(*AUDIT, "--json", "audit.json").status == 143
    assert list(Path().iterdir()) == [Path("rows.csv")]


def test_an_unexpected_failure_has_a_status_of_its_own(cli, monkeypatch):
    monkeypatch.setattr(audit.OutputFlags, "emit", lambda *_, **__: 1 / 0)
    assert cli(*AUDIT).status == 70


def test_compare_names_only_flags_that_it_has(cli):
    run = cli(
        "compare",
        "rows.csv",
        "--group",
        "id",
        "--label",
        "y",
        "--merge",
        "id:All=" + ",".join(map(str, range(300))),
    )
    assert run.status == 2
    assert "--sensitive" not in run.err
