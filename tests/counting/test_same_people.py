"""The same people give the same counts and decisions, however they are held; and count once."""

import shutil
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from faults import dated_log, single_precision_ties
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from tables import DECIDED, SCORED, one, scored

import evenhand as eh
from evenhand.estimators import Reweighing

HOLDERS = {
    "polars": lambda rows, path: rows,
    "lazy": lambda rows, path: rows.lazy(),
    "pandas": lambda rows, path: rows.to_pandas(),
    "arrow": lambda rows, path: rows.to_arrow(),
    "arrays": lambda rows, path: {each.name: each.to_numpy() for each in rows},
    "duckdb": lambda rows, path: duckdb.from_arrow(rows.to_arrow()),
    "csv": lambda rows, path: rows.write_csv(path / "a.csv") or path / "a.csv",
    "parquet": lambda rows, path: rows.write_parquet(path / "a.parquet") or path / "a.parquet",
}


def selected(audit):
    return audit.rates.filter(metric="selection_rate").select("group", "count", "total")


@settings(max_examples=40)
@given(
    st.sampled_from([700, 50_000, 50_001]),
    st.sampled_from(list(HOLDERS)),
    st.sampled_from([pl.Float32, pl.Float64]),
    st.sampled_from([2, 5]),
    st.integers(1, 3),
    st.integers(0, 1000),
)
def test_container_order_batches_and_precision_change_nothing(
    tmp_path_factory, count, holder, precision, digits, batches, seed
):
    rows = scored(count, seed=seed).with_columns(pl.col("s").round(digits))
    policy = eh.repair(
        rows, **SCORED, threshold=0.7, criterion="independence", confidence=None, tolerance=0.01
    )
    shuffled = rows.sample(fraction=1, shuffle=True, seed=seed).cast({"s": precision})
    parts = [shuffled[at::batches] for at in range(batches)]
    held = [HOLDERS[holder](part, tmp_path_factory.mktemp("rows")) for part in parts]

    first, *others = (eh.tally(each, **SCORED, threshold=0.7) for each in held)
    expected = rows.group_by("g").agg((pl.col("s") >= 0.7).sum(), pl.len()).sort("g")
    assert selected(eh.audit(sum(others, first))).rows() == expected.rows()
    decided = np.concatenate([policy.decide(each, "id") for each in held])
    np.testing.assert_array_equal(decided, policy.decide(rows, "id")[pl.concat(parts)["id"]])


@pytest.mark.parametrize("count", [50_000, 50_001])
def test_ties_count_in_single_precision(count):
    rows = single_precision_ties(count)
    audit = eh.audit(rows, groups="g", score="s", threshold=0.7)
    assert selected(audit)["count"].sum() == np.count_nonzero(rows["s"] >= 0.7)


class TestABatchCountsOnce:
    @pytest.fixture
    def tallies(self, tmp_path, monkeypatch, cli):
        monkeypatch.chdir(tmp_path)
        for month in (1, 2):
            scored(5000, seed=month).write_csv(f"{month}.csv")
            cli(
                "tally",
                f"{month}.csv",
                "--group",
                "g",
                "--label",
                "y",
                "--decision",
                "d",
                "--out",
                f"tally-{month}.json",
            )

    @pytest.mark.usefixtures("tallies")
    @pytest.mark.parametrize("again", ["sum", "copy", "recounted"])
    def test_among_saved_tallies(self, cli, again):
        assert eh.audit("tally-*.json").balance["used"] == 10_000
        if again == "sum":
            cli("tally", "tally-*.json", "--out", "tally-all.json")
        elif again == "copy":
            shutil.copy("tally-1.json", "tally-3.json")
        else:
            eh.tally(scored(5000, seed=1).reverse(), **DECIDED).save("tally-3.json")
        run = cli("audit", "tally-*.json", "--require", "independence")
        assert run.status == 2
        assert "twice" in run.err

    @pytest.mark.usefixtures("tallies")
    def test_among_tables(self):
        shutil.copy("1.csv", "1 (copy).csv")
        with pytest.raises(eh.InputError, match="twice"):
            eh.audit("*.csv", **DECIDED)

    def test_in_memory(self):
        counted = eh.tally(scored(500), **DECIDED)
        with pytest.raises(eh.InputError, match="twice"):
            counted + counted


class TestAValueIsWhatItIs:
    @pytest.mark.parametrize("pattern", ["%d-%m-%y", "%d/%m/%y", "%y.%m.%d"])
    def test_a_date_with_no_century_is_refused(self, pattern):
        options = {"groups": "g", "decision": "d", "period": "date"}
        drift = eh.audit(dated_log("%Y-%m-%d"), **options).drift
        assert (drift["low"] * drift["high"] > 0).any()
        with pytest.raises(eh.InputError, match="date"):
            eh.audit(dated_log(pattern), **options)

    @pytest.mark.parametrize("holder", ["polars", "lazy", "duckdb", "parquet"])
    def test_a_nan_cluster_is_missing(self, holder, tmp_path):
        rows = scored(50).with_columns(c=pl.when(pl.col("id") < 3).then(np.nan).otherwise("id"))
        with pytest.raises(eh.InputError, match="'c' has 3 values that are missing"):
            eh.audit(HOLDERS[holder](rows, tmp_path), **DECIDED, cluster="c")

    @pytest.mark.parametrize("mark", ["\\N", ".", "<NA>"])
    @pytest.mark.parametrize("holder", ["polars", "duckdb", "csv"])
    def test_marks_for_missing(self, holder, mark, tmp_path):
        rows = pl.DataFrame({"g": ["a", "b", "a", mark], "d": ["hire", "no", mark, "no"]})
        audit = eh.audit(
            HOLDERS[holder](rows, tmp_path),
            groups="g",
            decision="d",
            selected="hire",
            drop_missing=True,
        )
        assert audit.balance["left_out"] == {"missing_value": 1}
        assert one(audit.groups, status="unknown")["people"] == 1

    def test_classes_match_across_types(self):
        rows = {"g": list("aabbab"), "y": [True, False] * 3, "d": [1.0, 0.0] * 3}
        found = eh.audit(rows, **DECIDED, multiclass=True)
        assert len(found.audits) == 2

    def test_times_with_a_zone_are_instants(self):
        times = pd.Series(
            [datetime(2024, 1 + at % 3, 28, 22, tzinfo=UTC) for at in range(60)]
        ).dt.tz_convert("Asia/Tokyo")
        rows = scored(60).to_pandas().assign(when=times)
        found, expected = (
            eh.audit(each, **DECIDED, period="when") for each in (rows, pl.from_pandas(rows))
        )
        assert list(found.audits) == list(expected.audits)

    def test_a_lazy_scan_reads_numbers_as_a_frame_does(self):
        texts = ["1.250"] * 300_000 + ["0,5"] * 1000
        rows = pl.DataFrame(
            {"g": np.arange(len(texts)) % 2, "d": np.arange(len(texts)) % 301 > 0, "w": texts}
        )
        eager, lazy = (
            eh.audit(each, groups="g", decision="d", weight="w").rates
            for each in (rows, rows.lazy())
        )
        assert_frame_equal(eager, lazy)


class TestOrdinaryInput:
    ROWS = scored(3000)

    def test_bfloat16(self):
        score = torch.tensor(self.ROWS["s"].to_numpy(), requires_grad=True).bfloat16()
        audit = eh.audit(groups=self.ROWS["g"], score=score, threshold=0.5)
        assert selected(audit)["count"].sum() == (score >= 0.5).sum()

    @pytest.mark.parametrize("held", [np.asarray, np.ndarray.tolist, pl.Series, torch.tensor])
    def test_both_classes_chances_as_the_score(self, held):
        both = np.c_[1 - self.ROWS["s"], self.ROWS["s"]]
        with pytest.raises(eh.InputError, match=r"predict_proba\(X\)\[:, 1\]"):
            eh.audit(groups=self.ROWS["g"], score=held(both))

    def test_a_multi_index_as_the_groups(self):
        from sklearn.dummy import DummyClassifier

        index = pd.MultiIndex.from_frame(self.ROWS.select("g", "d").to_pandas())
        model = Reweighing(DummyClassifier()).fit(
            self.ROWS[["s"]], self.ROWS["y"], sensitive_features=index
        )
        assert model.groups_.names == ["g0 × 0", "g0 × 1", "g1 × 0", "g1 × 1"]

    @pytest.mark.parametrize("option", ["groups", "by", "period", "label", "decision"])
    def test_an_id_column_in_another_role_is_refused(self, option):
        with pytest.raises(eh.InputError, match="'id'"):
            eh.audit(self.ROWS, **DECIDED | {option: "id"})

    def test_a_repair_takes_no_period(self):
        with pytest.raises(eh.InputError, match="period"):
            eh.repair(self.ROWS, **SCORED, criterion="independence", period="d")


@pytest.mark.parametrize("model", [{"decision": "d"}, {"score": "s"}])
def test_rows_of_no_weight_are_no_ones_people(model):
    rows = scored(1000).with_columns(w=(pl.int_range(1000) % 10).cast(pl.Float64))
    found, without = (
        eh.audit(each, groups="g", label="y", weight="w", **model)
        for each in (rows, rows.filter(pl.col("w") > 0))
    )
    assert found.groups.equals(without.groups)
    assert (found.rows, found.balance["read"], found.balance["used"]) == (900, 1000, 900)
