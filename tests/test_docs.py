"""Each page's `python` and `sh` examples run in order, in a folder that holds adult.csv."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import evenhand as eh
from evenhand.demos import adult_scores

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    adult_scores().write_csv("adult.csv")
    namespace = {"__name__": "__docs__"}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            run = subprocess.run(
                ["bash", "-euc", code], capture_output=True, text=True, check=False
            )
            assert run.returncode == 0, f"{code}\n{run.stderr}"


def test_links_lead_somewhere_and_every_page_is_listed():
    links = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    }
    assert [link for link in links if not link.exists()] == []
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")
    ] == []


def test_the_reference_names_every_option():
    calls = (eh.audit, eh.repair, eh.calibrate, eh.frontier)
    options = {name for call in calls for name in inspect.signature(call).parameters} - {"options"}
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in options if f"`{name}`" not in reference] == []
