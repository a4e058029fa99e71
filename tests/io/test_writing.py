import gzip
import json
from datetime import UTC, date, datetime

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from evenhand.errors import InputError
from evenhand.io.files import Files
from evenhand.io.formats.reader import Wanted
from evenhand.io.sources import read_table
from evenhand.io.writing import excel as spreadsheets
from evenhand.io.writing.tables import extend_file, write_table

pytestmark = pytest.mark.usefixtures("either_way")


def halve(batch):
    return batch.select(half=pl.col("score") / 2)


def extend(source, out, compute=halve):
    extend_file(Files(source, Wanted(["score"], ["score"])), out, compute)
    return out


def cells(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.iter_rows()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_goes_back_byte_for_byte(encoding, save, tmp_path):
    lines = [
        ("Report", ""),
        ("id; Score ;name", ";half"),
        *[('007;0,50;" Zoë ""Z"";\nx"', ";0,25"), ("", ""), ("008; 25% ;=A1", ";0,125")] * 20,
        ("009;;", ";"),
        ("Total;15;", ";"),
    ]
    source = save("".join(f"{own}\r\n" for own, _ in lines).encode(encoding))
    expected = "".join(f"{own}{new}\r\n" for own, new in lines).encode(encoding)
    assert extend(source, tmp_path / "out.csv").read_bytes() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,score\nx,"0,5"', 'a,score,half\nx,"0,5","0,25"\n'),
        ("a,score\nx,1,\n", "a,score,,half\nx,1,,0.5\n"),
        ("a,score,\nx,1\n", "a,score,half\nx,1,0.5\n"),
        ("a,score\n", "a,score,half\n"),
        ("a\tscore\nx,y\t1\n", 'a,score,half\n"x,y",1,0.5\n'),
    ],
)
def test_new_cells_line_up_with_their_heading(text, expected, save, tmp_path):
    out = extend(save(text, "in.tsv" if "\t" in text else "in.csv"), tmp_path / "out.csv.gz")
    assert gzip.decompress(out.read_bytes()).decode() == expected


def test_several_files_become_one(save, tmp_path):
    parts = [save("id;score\n01;0,5\n", "1.csv"), save("SCORE;id;x\n1,5;02;y\n", "2.csv")]
    assert extend(parts, tmp_path / "out.csv").read_text() == (
        "id;score;x;half\n01;0,5;;0,25\n02;1,5;y;0,75\n"
    )


def test_parquet_keeps_its_types(tmp_path):
    table = pl.DataFrame({"score": [1, 2], "day": [date(2024, 1, 2), None], "tags": [["a"], None]})
    table.write_parquet(tmp_path / "in.parquet")
    out = pl.read_parquet(extend(tmp_path / "in.parquet", tmp_path / "out.parquet"))
    assert out.equals(table.with_columns(half=pl.Series([0.5, 1])))
    assert out.schema["score"] == pl.Int64
    assert extend(tmp_path / "in.parquet", tmp_path / "out.csv").read_text() == (
        'score,day,tags,half\n1,2024-01-02,"[""a""]",0.5\n2,,,1.0\n'
    )


def test_json_lines_keep_keys_that_come_late(save, tmp_path):
    rows = [{"score": 1}] * 1200 + [{"score": 2, "late": {"a": "é"}}]
    source = save("\n".join(map(json.dumps, rows)), "in.jsonl")
    lines = extend(source, tmp_path / "out.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [{**row, "half": row["score"] / 2} for row in rows]
    assert pl.read_parquet(extend(source, tmp_path / "out.parquet")).row(-1) == (2, {"a": "é"}, 1)


def test_a_sheet_keeps_its_places_types_and_number_formats(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet("May")
        sheet.write("A1", "Report")
        sheet.write_row("B3", ["zip", "score", "day", "text"])
        for column, (value, shown) in enumerate(
            [(123, "00000"), (0.5, "0%"), (date(2024, 1, 2), "dd/mm/yyyy")], 1
        ):
            sheet.write(3, column, value, book.add_format({"num_format": shown}))
        sheet.write_string("E4", "=1+1")
    title, _, header, row = cells(extend(tmp_path / "in.xlsx", tmp_path / "out.xlsx"))
    assert (title[0].value, header[-1].value) == ("Report", "half")
    assert [cell.value for cell in row] == [None, 123, 0.5, datetime(2024, 1, 2), "=1+1", 0.25]
    assert [cell.number_format for cell in row[1:4]] == ["00000", "0%", "dd/mm/yyyy"]
    assert row[4].data_type == "s"


def test_text_never_becomes_a_formula(tmp_path):
    texts = ["=1+1", "{=A1}", "@SUM(A1)", "-2+cmd|' /c calc'!A0", "-3", "+1 (555) 0100"]
    table = pl.DataFrame({"=name": texts})
    write_table(table, tmp_path / "out.xlsx")
    assert [(c.value, c.data_type) for (c,) in cells(tmp_path / "out.xlsx")] == [
        (text, "s") for text in ["=name", *texts]
    ]
    write_table(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        *("'=name", "'=1+1", "{=A1}", "'@SUM(A1)", "'-2+cmd|' /c calc'!A0", "-3", "+1 (555) 0100")
    ]


def test_a_spreadsheet_gets_numbers_only_where_nothing_is_lost(tmp_path):
    when = datetime(2024, 1, 2, tzinfo=UTC)
    row = {"a": "12", "b": "012", "c": "0.50", "d": 2**60 + 1, "e": when, "f": float("nan")}
    write_table(pl.DataFrame([row]), tmp_path / "out.xlsx")
    values = [cell.value for cell in cells(tmp_path / "out.xlsx")[1]]
    assert values == [12, "012", "0.50", str(2**60 + 1), str(when), None]


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.jsonl.gz", "a.parquet", "a.xlsx"])
def test_a_written_table_reads_back(name, tmp_path):
    table = pl.DataFrame({"id": ["01", "2"], "name": ['a,"b"\n', None]})
    write_table(table.lazy(), tmp_path / name)
    assert read_table(tmp_path / name).equals(table)


class Stop(Exception):
    pass


def stop_late(batch):
    if (batch["score"] == 2).any():
        raise Stop
    return halve(batch)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
@pytest.mark.parametrize(
    ("last", "compute", "error", "message"),
    [
        ("x,2", stop_late, Stop, None),
        ("x,1,1", halve, InputError, "line 502"),
        ("x,1", lambda batch: batch.select(A="score"), InputError, "already has a column 'A'"),
    ],
)
def test_a_failure_leaves_the_old_output(name, last, compute, error, message, save, tmp_path):
    source, out = save("a,score\n" + "x,1\n" * 500 + last), save("old", name)
    with pytest.raises(error, match=message):
        extend(source, out, compute)
    assert out.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == sorted([source, out])


def test_unusable_destinations(save, tmp_path, monkeypatch):
    source = save("score\n1\n2\n3\n")
    monkeypatch.setattr(spreadsheets, "MOST_ROWS", 3)
    for name, message in {
        "people.csv": "input",
        "out.pdf": "format",
        "out.xlsx": "at most",
    }.items():
        with pytest.raises(InputError, match=message):
            extend(source, tmp_path / name)
    assert list(tmp_path.iterdir()) == [source]
