"""Every documented format, from a real file of it. `samples` has those that nothing here writes."""

import gzip
import io
import os
import re
import sys
import threading
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pyreadstat
import pytest

import evenhand as eh
from evenhand.io.paths import KINDS

ROWS = [("F", 0.25), ("M", 0.75), ("F", 0.5)]
TABLE = pl.DataFrame(ROWS, ["sex", "score"], orient="row")
SAMPLES = Path(__file__).parent / "samples"


def write_macro_workbook(path):
    TABLE.write_excel(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            kind = (
                b"openxmlformats-officedocument.spreadsheetml.sheet.main",
                b"ms-excel.sheet.macroEnabled.main",
            )
            target.writestr(name, source.read(name).replace(*kind))


WRITERS = {
    ".csv": TABLE.write_csv,
    ".tsv": lambda path: TABLE.write_csv(path, separator="\t"),
    ".json": TABLE.write_json,
    ".csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.write_csv().encode())),
    **dict.fromkeys((".jsonl", ".ndjson"), TABLE.write_ndjson),
    **dict.fromkeys((".parquet", ".pq"), TABLE.write_parquet),
    **dict.fromkeys((".arrow", ".feather"), TABLE.write_ipc),
    ".xlsx": TABLE.write_excel,
    ".xlsm": write_macro_workbook,
    ".xpt": lambda path: pyreadstat.write_xport(TABLE, str(path)),
    ".dta": lambda path: pyreadstat.write_dta(TABLE, str(path)),
    ".sav": lambda path: pyreadstat.write_sav(TABLE, str(path)),
    ".zsav": lambda path: pyreadstat.write_sav(TABLE, str(path), compress=True),
    ".por": lambda path: pyreadstat.write_por(TABLE, str(path)),
}


@pytest.mark.parametrize("suffix", sorted({*KINDS, *WRITERS}))
def test_it_opens(suffix, read, tmp_path):
    path = SAMPLES / f"people{suffix}"
    if suffix in WRITERS:
        WRITERS[suffix](path := tmp_path / path.name)
    assert read(path) == ROWS


def test_labelled_codes_are_read_by_their_labels(tmp_path):
    rows = pl.DataFrame({"sex": [1.0, 2, 1, 2], "hired": [1.0, 0, 0, 0]})
    labels = {"sex": {1: "Female", 2: "Male"}, "hired": {0: "Rejected", 1: "Taken on"}}
    pyreadstat.write_sav(rows, str(path := tmp_path / "a.sav"), variable_value_labels=labels)
    rates = eh.audit(path, groups="sex", decision="hired").rates.filter(metric="selection_rate")
    assert rates.select("group", "value").rows() == [("Female", 0.5), ("Male", 0)]


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".jsonl", ".parquet", ".xlsx"])
def test_standard_input(suffix, cli, tmp_path, monkeypatch):
    WRITERS[suffix](path := tmp_path / f"a{suffix}")
    flags = ["--group", "sex", "--score", "score", "--threshold", "0.4", "--json", "-"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    piped = cli("audit", "-", *flags)
    assert (piped.status, piped.out) == (0, cli("audit", path, *flags).out)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
def test_a_pipe(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[TABLE.write_csv()], daemon=True).start()
    assert read(pipe) == ROWS


def test_a_named_encoding(read, save):
    path = save("sex,score\nŁódź,1\n".encode("cp1250"))
    assert read(path, encoding="cp1250") == [("Łódź", 1)]
    with pytest.raises(eh.InputError, match="no `encoding` called"):
        read(path, encoding="polish")


def test_one_stray_far_cell_is_refused_by_name(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [TABLE.columns, *ROWS]:
        book.active.append(row)
    book.active["CV1000000"] = " "
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(eh.InputError, match=re.escape("a stray cell such as CV1000000")):
        read(path)


def test_a_merged_number_belongs_to_each_row(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [("year", "sex"), (2023, "F"), (None, "M"), (2024, "F")]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(path := tmp_path / "a.xlsx")
    assert read(path, ["year"], ()) == [("2023",), ("2023",), ("2024",)]


def test_a_column_twice_with_equal_values(read, save):
    assert read(save("sex,score,score\nF,1,1\nM,2,2\n")) == [("F", 1), ("M", 2)]
    with pytest.raises(eh.InputError, match="score"):
        read(save("sex,score,score\nF,1,1\nM,2,3\n"))


def test_a_stray_quote_swallows_no_one(read, save):
    path = save('name\tsex\tscore\n"Al\tF\t1\nB\tM\t2\nC\tF\t3\nD"\tM\t4\nE\tF\t5\n', "a.tsv")
    with pytest.raises(eh.InputError, match="Line 2"):
        read(path)
