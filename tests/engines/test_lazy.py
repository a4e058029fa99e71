"""A rule applied to a lazy frame: checked in one scan, and still lazy."""

import math

import polars as pl
import pytest
from applying.cases import CASES, by_sex, people
from polars.testing import assert_frame_equal

import evenhand as eh


def test_decisions_agree_and_the_rows_stay_in_the_engine(engine, returned):
    rows = people(3_000).rename({"sex": "Sex "}).with_columns(pl.lit([1, 2]).alias("a.b"))
    frame = engine.frame(rows)
    applied = by_sex().apply(frame, "person", prefix="fair.")
    assert type(applied) is type(frame)
    assert returned == [2, 1, 1]  # a row for each group, then the checks of scale and of ids
    expected = by_sex().apply(rows, "person", prefix="fair.")
    assert_frame_equal(engine.collect(applied), expected, check_exact=True)


@pytest.mark.parametrize("name", ["bins of text", "named decisions", "many steps"])
def test_awkward_rows_agree(engine, name):
    case = CASES[name]
    found = engine.collect(case.model.apply(engine.frame(case.rows), **case.options))
    assert found[case.result].to_list() == pytest.approx(case.expected, rel=1e-14)


def test_decisions_can_be_collected(engine):
    rows = people()
    assert (by_sex().decide(engine.frame(rows), "person") == by_sex().decide(rows, "person")).all()


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("sex", "X", "1 row is in the group 'X'"),
        ("score", math.nan, "'score' has 1 value that is missing"),
        ("person", math.nan, "'person' has 1 value that is missing"),
    ],
)
def test_a_bad_row_is_refused_before_anything_is_returned(engine, column, cell, message):
    rows = people(50).cast({"person": pl.Float64})
    rows[20, column] = cell
    with pytest.raises(eh.InputError, match=message):
        by_sex().apply(engine.frame(rows), "person")


def test_a_taken_name_is_refused(engine):
    with pytest.raises(eh.InputError, match="`prefix`"):
        by_sex().apply(engine.frame(people(5).with_columns(DECISION=1)), "person")


@pytest.mark.parametrize("name", ["polars", "duckdb"])
def test_a_row_that_arrives_after_the_check_still_stops_the_query(request, tmp_path, name):
    engine, path = request.getfixturevalue(name), tmp_path / "rows.csv"
    people(5).write_csv(path)
    frame = pl.scan_csv(path) if name == "polars" else engine.connection.read_csv(str(path))
    applied = by_sex().apply(frame, "person")
    people(5).with_columns(sex=pl.lit("X")).write_csv(path)
    with pytest.raises(Exception, match="never seen"):
        engine.collect(applied)
