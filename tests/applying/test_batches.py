"""Each person gets exactly one decision, from a rule that was made for rows like theirs."""

import json
import logging
import uuid
import zipfile
from functools import cache

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import SCORED, said, scored

import evenhand as eh

ROWS = scored(3000)


@cache
def policy():
    found = eh.repair(ROWS, **SCORED, criterion="separation", confidence=None, tolerance=0)
    assert found.rule.needs_draws
    return found


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policy().save("policy.json")


def workbook(path):
    """A formula, a hidden column and a second sheet."""
    book = openpyxl.Workbook()
    book.active.append(["id", "g", "s", "twice", "salary"])
    for at in range(2, 6):
        book.active.append([at, "g0", at / 10, f"=C{at}*2", 1000 * at])
    book.active.column_dimensions["E"].hidden = True
    book.create_sheet("Notes")["A1"] = "kept"
    book.save(path)
    return path


class TestNoOneIsDropped:
    @pytest.mark.parametrize("name", ["Sum", "Total", "Summe", "All"])
    def test_a_surname_is_no_total(self, name, tmp_path):
        (path := tmp_path / "in.csv").write_text(
            f"name,id,g,s\nA,1,g0,0.1\nB,2,g1,0.2\n{name},3,g0,0.3\n"
        )
        assert len(policy().decide(path, "id")) == policy().apply(path, "id", out="out.csv") == 3

    def test_every_output_says_what_was_left_out(self, cli, tmp_path, caplog):
        (path := tmp_path / "in.csv").write_text(
            "Report\n\n" + ROWS.write_csv() + "\nSource: our own records.\n"
        )
        columns = ["--group", "g", "--label", "y", "--score", "s"]
        runs = [
            cli("apply", "policy.json", path, "--id", "id", "--out", "out.csv"),
            cli("tally", path, *columns, "--out", "tally.json"),
            cli("audit", "tally.json", "--json", "audit.json"),
            cli("repair", path, *columns, "--criterion", "independence", "--out", "repair.json"),
            cli("calibrate", path, *columns, "--out", "calibrate.json"),
            cli(
                "frontier", path, *columns, "--criterion", "independence", "--json", "frontier.json"
            ),
        ]
        with caplog.at_level(logging.WARNING):
            policy().decide(path, "id")
        for text in [caplog.text, *(" ".join(run.out.split()) for run in runs)]:
            assert "used 3,000" in text or "counted 3,000" in text
            assert "1 of footnotes" in text
        for name in ("tally", "audit", "repair", "calibrate", "frontier"):
            balance = eh.load(f"{name}.json").balance
            assert balance["read"] - sum(balance["left_out"].values()) == balance["used"] == 3000
            assert balance["left_out"]["title_row"] == 1

    def test_files_that_a_folder_holds_are_read_or_named(self, tmp_path):
        (folder := tmp_path / "batch").mkdir()
        for at, name in enumerate(["a.csv", "b.txt", "c.csv.zip"]):
            ROWS[at::3].write_csv(folder / name)
        audit = eh.audit(folder, **SCORED)
        assert audit.balance["files_skipped"] == 2
        assert all(name in said(audit) for name in ("b.txt", "c.csv.zip"))

    @pytest.mark.parametrize("marker", ["_delta_log/0.json", "metadata/v1.metadata.json"])
    @pytest.mark.parametrize("given", ["table", "table/data/*.parquet"])
    def test_files_that_also_hold_deleted_rows_are_refused(self, marker, given, tmp_path):
        for name in (marker, "data/a.parquet"):
            (tmp_path / "table" / name).parent.mkdir(parents=True)
            ROWS.write_parquet(tmp_path / "table" / name)
        with pytest.raises(eh.InputError, match="deleted rows"):
            eh.audit(given, **SCORED)


class TestNothingIsLost:
    def test_a_workbook_keeps_its_formulas_sheets_and_hidden_columns(self):
        policy().apply(workbook("in.xlsx"), "id", out="out.xlsx")
        book = openpyxl.load_workbook("out.xlsx")
        assert (book.active["D2"].value, book["Notes"]["A1"].value) == ("=C2*2", "kept")
        assert book.active.column_dimensions["E"].hidden
        assert [cell.value for cell in book.active[1]][5:] == ["probability", "decision"]

    def test_a_hidden_column_is_not_shown_in_another_format(self):
        written = policy().apply(workbook("in.xlsx"), "id", out="out.csv")
        assert "salary" not in pl.read_csv("out.csv").columns
        assert "Hidden columns were left out: 'salary'" in " ".join(written.notes)

    def test_a_strict_workbook(self):
        with (
            zipfile.ZipFile(workbook("in.xlsx")) as source,
            zipfile.ZipFile("strict.xlsx", "w") as target,
        ):
            for name in source.namelist():
                part = source.read(name)
                for kind in (b"spreadsheetml/%smain", b"officeDocument/%srelationships"):
                    part = part.replace(
                        b"schemas.openxmlformats.org/" + kind % b"2006/",
                        b"purl.oclc.org/ooxml/" + kind % b"",
                    )
                target.writestr(name, part)
        assert policy().apply("strict.xlsx", "id", out="out.xlsx") == 4
        assert eh.audit("out.xlsx", groups="id", decision="decision").balance["used"] == 4

    def test_pandas_reads_back_what_it_wrote(self):
        rows = ROWS.to_pandas().set_index(pd.Index(np.arange(3000) * 2, name="key"))
        rows["g"] = pd.Categorical(rows["g"], ["g1", "g0"], ordered=True)
        rows.to_parquet("in.parquet")
        policy().apply("in.parquet", "id", out="out.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), policy().apply(rows, "id"))

    def test_a_conversion_says_which_encoding_it_assumed(self, tmp_path):
        (tmp_path / "in.csv").write_bytes("id,g,s,city\n1,g0,0.5,Łódź\n".encode("cp1250"))
        assert "`encoding`" in " ".join(policy().apply("in.csv", "id", out="a.jsonl").notes)
        policy().apply("in.csv", "id", out="b.jsonl", encoding="cp1250")
        assert pl.read_ndjson("b.jsonl")["city"].item() == "Łódź"

    @pytest.mark.parametrize(
        ("flag", "name"), [("--html", "jan.csv"), ("--json", "jan.xlsx"), ("--json", "locked.json")]
    )
    def test_an_output_never_replaces_data(self, cli, tmp_path, flag, name):
        ROWS.write_csv("feb.csv")
        (path := tmp_path / name).write_text("precious")
        path.chmod(0o444 if "locked" in name else 0o644)
        assert cli("audit", flag, name, "feb.csv", "--group", "g", "--decision", "d").status == 2
        assert path.read_text() == "precious"


CONTAINERS = {
    "frame": lambda rows: rows,
    "lazy": lambda rows: rows.lazy(),
    "duckdb": lambda rows: duckdb.from_arrow(rows.to_arrow()),
    "file": lambda rows: rows.write_csv("in.csv") or "in.csv",
}


@pytest.mark.parametrize("held_in", CONTAINERS.values(), ids=CONTAINERS)
class TestABatchThatIsNotLikeTheRowsFitted:
    def test_another_scale_is_refused(self, held_in):
        with pytest.raises(eh.InputError, match="another scale"):
            policy().apply(held_in(ROWS.with_columns(pl.col("s") * 100)), "id")

    def test_in_either_direction(self, held_in):
        percent = eh.calibrate(ROWS.with_columns(pl.col("s") * 100), **SCORED)
        with pytest.raises(eh.InputError, match="another scale"):
            percent.apply(held_in(ROWS))

    def test_one_score_a_little_outside_is_taken(self, held_in):
        assert policy().decide(
            held_in(pl.DataFrame({"id": [1], "g": ["g0"], "s": [1.02]})), "id"
        ).shape == (1,)

    @pytest.mark.parametrize(
        ("ids", "why"),
        [
            (pl.lit("NA"), "missing"),
            (pl.lit("1.23457E+11"), "exponent"),
            (pl.lit("1.2345678E7"), "exponent"),
            (pl.col("id") % 3, "no `id`"),
        ],
    )
    def test_ids_that_are_no_ids_are_refused(self, held_in, ids, why):
        with pytest.raises(eh.InputError, match=why):
            policy().apply(held_in(ROWS.with_columns(id=ids)), "id")


def test_exported_sql_fails_on_another_scale():
    engine = duckdb.connect()
    engine.register("people", ROWS.with_columns(pl.col("s") * 100))
    with pytest.raises(duckdb.Error, match="is for scores from 0 to 1"):
        engine.sql(policy().to_sql("people", id="id", dialect="duckdb")).fetchall()


class TestIds:
    def test_whole_and_double_ids_in_one_folder_draw_alike(self, tmp_path):
        (tmp_path / "batch").mkdir()
        rows = ROWS.with_columns(pl.col("id") + 12_345_678)
        rows[:1500].write_parquet("batch/a.parquet")
        rows[1500:].cast({"id": pl.Float64}).write_parquet("batch/b.parquet")
        np.testing.assert_array_equal(policy().decide("batch", "id"), policy().decide(rows, "id"))

    def test_numbers_that_a_workbook_has_rounded_are_refused(self):
        ROWS[:10].with_columns(pl.col("id") + 2**54).write_excel("in.xlsx")
        with pytest.raises(eh.InputError, match="digits may be lost"):
            policy().decide("in.xlsx", "id")

    def test_uuids_draw_as_their_text_does(self):
        ids = [uuid.UUID(int=at * 7**40) for at in range(3000)]
        column = pa.array([each.bytes for each in ids], pa.binary(16)).cast(pa.uuid())
        pq.write_table(ROWS.drop("id").to_arrow().append_column("id", column), "in.parquet")
        expected = policy().decide(ROWS.with_columns(id=pl.Series(map(str, ids))), "id")
        np.testing.assert_array_equal(policy().decide("in.parquet", "id"), expected)


def test_no_edge_lies_on_a_score_that_single_precision_moves():
    dump = ROWS.with_columns(pl.col("s").round(1))
    fitted = eh.repair(dump, **SCORED, threshold=0.7, criterion="independence", tolerance=0.5)
    stored = dump.with_columns(pl.col("s").cast(pl.Float32).cast(pl.Float64))
    np.testing.assert_array_equal(fitted.decide(stored, "id"), fitted.decide(dump, "id"))


def test_an_edited_policy_works_and_claims_nothing(tmp_path):
    document = json.loads((path := tmp_path / "policy.json").read_text())
    document["rules"][0]["bands"] = [
        {"from": None, "probability": 0},
        {"from": 0.99, "probability": 1},
    ]
    path.write_text(json.dumps(document))
    edited = eh.load(path)
    assert edited.probability({"g": ["g0"], "s": [0.9]}) == 0
    assert edited.edited
    assert np.isnan(edited.bound)
    assert "at most" in said(policy())
    assert "at most" not in said(edited)
    edited.save(path)
    assert eh.load(path).edited
