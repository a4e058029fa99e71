"""The Local Law 144 summary, exported tables, and options in a file."""

import re

import openpyxl
import polars as pl
import pytest
from reporting.samples import MAKERS, Page, result
from tables import SCORED, said, scored

import evenhand as eh

HIRING = pl.DataFrame(
    [
        ("F", "Asian", 300, 140), ("F", "Black", 200, 60), ("F", "=1+1", 3, 1),
        ("F", "Declined", 40, 9),        ("M", "Asian", 316, 162), ("M", "Black", 190, 110),
    ],
    ["sex", "race", "applied", "hired"],
    orient="row",
)  # fmt: skip
COUNTED = {"groups": ["sex", "race"], "count": "applied", "selected_count": "hired"}
CONFIG = """
groups = ["sex", "race"]
count = "applied"
selected-count = "hired"

[audit]
preset = "nyc-ll144"
min_share = 0.02
intersection = false
employer = "Example & <Co>"
tool = "Screener 2"
audit_date = 2026-11-30
distribution_date = 2025-01-06
data_source = "All applications in 2025."
exclusion_reason = "Under 2% of applicants"

[repair]
criterion = "independence"
merge = { race = { Other = ["=1+1", "Asian"] } }
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HIRING.write_csv("hiring.csv")
    (tmp_path / "audit.toml").write_text(CONFIG, "utf-8-sig")
    return tmp_path


def test_the_summary_can_be_posted(cli, folder):
    run = cli(
        "audit", "hiring.csv", "--config", "audit.toml", "--html", "a.html", "--tables", "a.xlsx"
    )
    assert run.out.startswith("Before you publish\n- These cells have fewer than 5 people")
    assert "F × =1+1 (3)" in " ".join(run.out.split())
    page = Page((folder / "a.html").read_text("utf-8"))
    assert page.tags.count("table") == 3
    for stated in (
        "Example & <Co>",
        "Screener 2",
        "2026-11-30",
        "2025-01-06",
        "All applications",
        "Reason: Under 2% of applicants",
        "unknown race, who are not in this table: 40",
    ):
        assert stated in page.text
    assert not re.search(
        r"(?i)\b(met|verdict|undecided|next|four-fifths|publish|hiring.csv|--\w+)\b", page.text
    )
    rows = list(openpyxl.load_workbook("a.xlsx")["by sex × race"].values)
    assert len(rows) == 7
    assert ("M", "=1+1", 0, 0, None, None) in rows
    assert ("F", "Black", 200, 60, 0.3, pytest.approx(0.3 / (110 / 190))) in rows


def test_what_the_summary_lacks_is_said_to_the_auditor():
    text = said(eh.audit(HIRING, **COUNTED, preset="nyc-ll144", min_group=195))
    assert "still lacks `employer`" in text
    assert "only categories under 2%, and these are not: M × Black" in text
    with pytest.raises(eh.InputError, match="Did you mean 'employer'"):
        eh.audit(HIRING, **COUNTED, preset="nyc-ll144", disclosure={"employr": "x"})


def test_flags_override_the_file_and_each_command_takes_its_own_section(cli, folder):
    assert (
        "Employer: Other Co"
        in cli("audit", "hiring.csv", "--config=audit.toml", "--employer", "Other Co").out
    )
    assert "F × Other" in cli("--config", "audit.toml", "repair", "hiring.csv").out
    assert cli("audit", "hiring.csv").status == 2  # nothing lingers


@pytest.mark.parametrize(
    ("text", "message"),
    [("grups = 'sex'", "grups"), ("group = sex", "as TOML"), ("tolerance = 'x'", "tolerance")],
)
def test_a_mistake_in_the_file_is_named(text, message, cli, folder):
    (folder / "bad.toml").write_text(text)
    run = cli("audit", "hiring.csv", "--config", "bad.toml")
    assert run.status == 2
    assert message in run.err


@pytest.mark.parametrize("name", MAKERS)
def test_every_result_has_tables(name, tmp_path):
    for path in ("tables.xlsx", "tables.csv", "tables"):
        eh.write_tables(result(name), tmp_path / path)
    sheets = openpyxl.load_workbook(tmp_path / "tables.xlsx").worksheets
    stacked = pl.read_csv(tmp_path / "tables.csv", infer_schema=False)
    if not name.startswith("law"):  # whose summary is one of its tables
        sheets = [each for each in sheets if not each.title.startswith("summary")]
    assert len(sheets) == stacked["table"].n_unique() == len(list((tmp_path / "tables").iterdir()))
    assert sum(sheet.max_row - 1 for sheet in sheets) == len(stacked) > 0


def test_names_stay_text_and_an_input_is_kept(folder):
    audit = eh.audit("hiring.csv", **COUNTED)
    eh.write_tables(audit, "tables.xlsx")
    cells = [cell for row in openpyxl.load_workbook("tables.xlsx")["groups"] for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    eh.write_tables(audit, "tables.csv")
    assert ",=1+1" not in (folder / "tables.csv").read_text("utf-8")
    for path, message in (("hiring.csv", "is an input"), ("tables.pdf", "Name an .xlsx")):
        with pytest.raises(eh.InputError, match=message):
            eh.write_tables(audit, path)


def test_a_workbook_opens_on_the_summary(tmp_path):
    eh.write_tables(eh.audit(scored(3000), **SCORED, threshold=0.5), path := tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames[:2] == ["summary", "summary table 1"]
    assert "Impact ratio" in next(book["summary table 1"].values)
