"""Parquet, JSON, workbooks, and several files as one table."""

import gzip
import math
from datetime import date

import narwhals as nw
import polars as pl
import pytest
import xlsxwriter

from evenhand.errors import InputError
from evenhand.io.sources import open_source, read_table

pytestmark = pytest.mark.usefixtures("either_way")

PEOPLE = pl.DataFrame({"sex": ["F", "M"] * 20, "score": [0.5, 0.25] * 20})


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


@pytest.mark.parametrize(
    "write", ["write_parquet", "write_ipc", "write_ndjson", "write_json", "write_excel"]
)
def test_formats_are_read_whatever_the_file_is_called(write, tmp_path, read):
    path = tmp_path / ("people [1].json" if "json" in write else "people [1].csv")
    getattr(PEOPLE, write)(path)
    assert read(path) == read_table(path).rows() == PEOPLE.rows()


def test_json_lines_as_python_writes_them(save, read):
    lines = '{"sex": 1, "score": NaN}\r\n\n{"score": "0,5", "sex": "01"}\n{"score": 2, "sex": ""}'
    path = save(gzip.compress(lines.encode()), "log.jsonl.gz")
    assert read(path) == [("1", None), ("01", 0.5), (None, 2)]
    assert open_source(path, ["sex"]).locate("sex", nw.col("sex").is_null()) == "first at line 4"


def test_a_broken_json_line_is_named(save, read):
    with pytest.raises(InputError, match=r"line 2,001 of .* not a JSON object"):
        read(save('{"sex": "F", "score": 1}\n' * 2000 + '{"sex": "F", "sc', "log.jsonl"))


def test_a_sheet_keeps_digits_codes_and_errors(tmp_path, read):
    rows = [
        ["Report"],
        [],
        ["Sex", "Score"],
        ["01", 0.123456789012345],
        [1, "0,5"],
        [],
        ["NA", 1.234],
    ]
    path = workbook(tmp_path / "a.xlsx", data=[*rows, ["F", "x"], ["Total", None]])
    assert read(path) == [("01", 0.123456789012345), ("1", 0.5), ("NA", 1.234), ("F", math.inf)]
    source = open_source(path, ["sex"], numbers=["score"])
    assert source.locate("score", nw.col("score") > 9) == "first at row 8 ('x')"


def test_a_merged_label_belongs_to_all_its_rows(tmp_path, read):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["sex", "score"])
        sheet.merge_range("A2:A3", "F")
        sheet.write(1, 1, 1)
        sheet.write_formula(2, 1, "=1/0", None, "#DIV/0!")
    assert read(tmp_path / "a.xlsx") == [("F", 1), ("F", math.inf)]


def test_the_sheet_is_found_or_named_but_never_guessed(tmp_path, read):
    header = ["sex", "score"]
    one = workbook(tmp_path / "a.xlsx", Notes=[["About sex"]], May=[header, ["F", 1]])
    two = workbook(tmp_path / "b.xlsx", May=[header, ["F", 1]], June=[header, ["M", 2]])
    assert read(one) == [("F", 1)]
    assert read(two, sheet="june") == [("M", 2)]
    with pytest.raises(InputError, match=r"'May', 'June'. Choose one with `sheet`"):
        read(two)
    with pytest.raises(InputError, match="Did you mean 'June'"):
        read(two, sheet="Jume")


def test_a_whole_sheet_keeps_its_types(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[list("abcd"), [1, 0.5, True, date(2024, 1, 2)]])
    assert read_table(path).dtypes == [pl.Int64, pl.Float64, pl.Boolean, pl.Date]


def test_a_folder_a_pattern_and_a_list_give_each_file_once(save, tmp_path, read):
    first = save("sex,score\nF,0.5\n", "logs/1.csv")
    second = save("Title\nSCORE;Sex\n0,25;M\n", "logs/deeper/2.CSV.gz")
    for name in ("_SUCCESS", ".1.csv", "README.md"):
        save("x", f"logs/{name}")
    for data in (tmp_path / "logs", tmp_path / "logs/**/[12].*", [first, second, str(first)]):
        assert read(data) == read(read_table(data)) == [("F", 0.5), ("M", 0.25)]
    source = open_source(tmp_path / "logs", ["sex"])
    assert source.locate("sex", nw.col("sex") == "M") == f"first at line 3 of {second} ('M')"


def test_partition_folders_are_columns(tmp_path, read):
    PEOPLE.write_parquet(tmp_path / "logs", partition_by="sex")
    for path in tmp_path.rglob("*.parquet"):
        pl.read_parquet(path.read_bytes()).drop("sex").write_parquet(path)
    assert read(tmp_path / "logs") == sorted(PEOPLE.rows())


def test_a_damaged_parquet_file_is_named(tmp_path, read):
    for name in "ab":
        PEOPLE.write_parquet(tmp_path / f"{name}.parquet")
    saved = (tmp_path / "b.parquet").read_bytes()
    (tmp_path / "b.parquet").write_bytes(saved[:4] + b"\xff" * 60 + saved[64:])
    with pytest.raises(InputError, match=r"b\.parquet: .* damaged"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("peple.csv", "Did you mean 'people.csv'"),
        ("*.xlsx", "No file matches"),
        ("", r"several kinds \(.csv, .parquet\)"),
        ("delta", "deleted rows"),
    ],
)
def test_unusable_paths(name, message, save, tmp_path, read):
    save("sex,score\nF,1\n")
    PEOPLE.write_parquet(tmp_path / "people.parquet")
    if name == "delta":
        save("{}", "delta/_delta_log/0.json")
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)
