"""No file shows one person."""

import json
import re

import numpy as np
import polars as pl
import pytest
from tables import SCORED, one, said, scored

import evenhand as eh

ROWS = scored(600).select(
    "id", "g", "y", "s", pay=(40_000 + pl.col("s") * 30_000).round(), k=pl.col("id") % 2
)


def with_one_person(y, s, pay=123_457.0):
    lone = pl.DataFrame({"id": 600, "g": "lone", "y": y, "s": s, "pay": pay, "k": 0})
    return pl.concat([ROWS, lone], how="vertical_relaxed")


RESULTS = {
    "decisions": lambda rows: eh.audit(rows, **SCORED, threshold=0.5, control="k", metrics="f1"),
    "score": lambda rows: eh.audit(rows, **SCORED),
    "pay": lambda rows: eh.audit(rows, groups="g", prediction="pay", label="s"),
    "jobs": lambda rows: eh.audit(rows, **SCORED, threshold=0.5, by="k"),
    "policy": lambda rows: eh.repair(rows, **SCORED, threshold=0.5, criterion="independence"),
    "calibrator": lambda rows: eh.calibrate(rows, **SCORED),
}


@pytest.mark.parametrize("name", RESULTS)
def test_exported_tables_have_only_a_small_groups_head_count(name, tmp_path):
    eh.write_tables(
        result := RESULTS[name](with_one_person(1, 0.87654)), path := tmp_path / "tables.csv"
    )
    table = pl.read_csv(path, infer_schema_length=None)
    naming = [each for each in ("group", "reference", "highest", "lowest") if each in table.columns]
    own = table.filter(pl.any_horizontal(pl.col(naming) == "lone"))
    figures = own.select(pl.selectors.numeric()).drop(
        "people", "total", "audit", "stratum", strict=False
    )
    assert len(own) > 0
    assert all(column.is_null().all() for column in figures)
    assert "withheld" in said(result, full=True)


@pytest.mark.parametrize("name", RESULTS)
def test_no_saved_file_or_report_has_their_score_or_amount(name, report, undrawn):
    result = RESULTS[name](with_one_person(1, 0.87654))
    for text in (json.dumps(result.to_dict()), report(result).text, result.summary(full=True)):
        assert not re.search(r"(?<![\d.])(0\.87654?|123,?457|123,?500)(?!\d)", text)


def test_a_report_is_the_same_whatever_happened_to_one_person():
    def tables(y, s):
        text = eh.audit(with_one_person(y, s), **SCORED, threshold=0.5).summary()
        return text[text.index("People") :].partition("\n\n")[0]

    assert tables(1, 0.9) == tables(0, 0.1)


def test_a_saved_audit_keeps_counts_and_rates_and_everything_can_be_asked_for(tmp_path):
    audit = eh.audit(with_one_person(1, 0.87654), **SCORED, threshold=0.5)
    audit.save(path := tmp_path / "audit.json")
    saved = eh.load(path)
    assert saved.rates.equals(audit.rates)
    assert saved.calibration.filter(pl.col("total") < 5)["score"].is_null().all()
    assert "lone 1 100.0%" in said(saved, show_small=True)
    audit.save(path, show_small=True)
    assert one(eh.load(path).calibration, group="lone")["score"] == 0.8765


def test_one_person_with_many_rows_is_still_one_person():
    rows = pl.concat([with_one_person(1, 0.9), *[with_one_person(1, 0.9)[-1:]] * 9])
    assert "lone 10 withheld" in said(eh.audit(rows, **SCORED, threshold=0.5, cluster="id"))


def test_a_calibrator_fits_no_curve_to_one_person():
    fitted = eh.calibrate(with_one_person(1, 0.1), **SCORED)
    shared = eh.calibrate(with_one_person(1, 0.1), **SCORED, shared=True)
    person = {"g": "lone", "s": 0.3}
    assert fitted.transform(person) == shared.transform(person)


def test_one_amount_cannot_be_had_by_subtracting_two_attributes():
    audit = eh.audit(
        with_one_person(1, 0.9), groups=["g", "k"], prediction="pay", intersection=False
    )
    means = eh.Audit.from_dict(audit.to_dict()).errors.drop_nulls("value")
    sums = [np.dot(*means.filter(attribute=each).select("total", "value")) for each in "kg"]
    assert abs(sums[0] - sums[1] - 123_457) > 1000
