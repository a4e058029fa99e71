"""Exported SQL against Python, row for row, on the real engines."""

import math

import polars as pl
import pytest
from applying.cases import CASES, DRAWS, by_sex, group, lottery, people, policy_of
from polars.testing import assert_frame_equal

from evenhand.applying.curves import Steps
from evenhand.applying.group_rule import GroupRule
from evenhand.groups.grouping import Grouping


def exported(database, model, rows, **options):
    database.store(rows)
    return database.run(model.to_sql("people", dialect=database.dialect, **options))


@pytest.mark.parametrize("name", CASES)
def test_awkward_rows_get_the_same_result_as_in_python(database, name):
    case = CASES[name]
    found = exported(database, case.model, case.rows, **case.options).sort("person")
    python = case.model.apply(case.rows, **case.options)
    assert found.columns == python.columns
    assert found[case.result].dtype == pl.Float64
    assert found[case.result].to_list() == pytest.approx(case.expected, rel=1e-14, abs=1e-300)
    if case.options:
        assert found["probability"].to_list() == python["probability"].to_list()
        assert found["decision"].to_list() == python["decision"].to_list()


def test_every_row_gets_the_same_decision(database):
    policy, rows = by_sex(), people(5_000)
    found = exported(database, policy, rows, id="person").sort("person")
    assert_frame_equal(found, policy.apply(rows, "person"), check_exact=True)
    assert 0.35 < found.filter(probability=0.4)["decision"].mean() < 0.45


@pytest.mark.parametrize("kind", [int, float, str])
def test_draws_match_the_shared_vectors_to_the_last_bit(database, kind):
    # Each id is decided at a chance of exactly its draw, and at the next one up.
    chances = [(draw + step) / 2**32 for _, draw, _ in DRAWS for step in (0, 1)]
    curves = {group(str(at)): Steps((), (chance,)) for at, chance in enumerate(chances)}
    rows = [
        {"person": id, "g": 2 * at + step, "score": 0.5, "expected": step == 1}
        for at, (_, _, ids) in enumerate(DRAWS)
        for id in ids
        for step in (0, 1)
        if type(id) is kind
    ]
    policy = policy_of(GroupRule(Grouping(("g",)), "score", curves))
    found = exported(database, policy, pl.DataFrame(rows), id="person")
    assert found["decision"].to_list() == found["expected"].to_list()


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Decimal(12, 2)])
def test_an_id_is_the_same_in_any_numeric_type(database, dtype):
    rows = people(100).with_columns(pl.col("person") * 160_001)
    found = exported(database, lottery(), rows.cast({"person": dtype}), id="person").sort("person")
    assert found["decision"].to_list() == lottery().decide(rows, "person").tolist()


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("sex", "X", "never seen this group of 'sex': X"),
        ("sex", None, "never seen this group of 'sex': NULL"),
        ("score", None, "'score' is not a finite number: NULL"),
        ("score", math.nan, "'score' is not a finite number: [Nn]a[Nn]"),
        ("score", -math.inf, "'score' is not a finite number: -[Ii]nf"),
        ("person", None, "'person' is not a usable id: NULL"),
        ("person", 1.5, "'person' is not a usable id: 1.5"),
    ],
)
def test_a_bad_row_stops_even_a_query_that_only_counts_approvals(database, column, cell, message):
    rows = {"person": [1.0, 2.0, 3.0], "sex": ["M", "M", "M"], "score": [0.9, 0.1, 0.8]}
    rows[column][1] = cell
    database.store(rows)
    query = by_sex().to_sql("people", "person", database.dialect)
    with pytest.raises(Exception, match=f"evenhand: .*{message}"):
        database.run(f"SELECT COUNT(*) FROM ({query}) AS decided WHERE decision")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("named decisions", {"hired": pl.lit("maybe")}, "not a known decision: maybe"),
        ("intersection", {"age": math.inf, "sex": pl.lit("?")}, "never seen this group"),
        ("intersection", {"age": 18, "sex": pl.lit("M")}, "'sex' × 'age': M, 18"),
        ("many steps", {"g": pl.lit("c")}, "never seen this group of 'g': c"),
    ],
)
def test_values_that_the_rule_does_not_cover_stop_the_query(database, name, change, message):
    case = CASES[name]
    with pytest.raises(Exception, match=f"evenhand: .*{message}"):
        exported(database, case.model, case.rows.with_columns(**change), **case.options)


def test_a_taken_name_stops_the_query_and_a_prefix_frees_it(database):
    rows = people(20).with_columns(decision=pl.lit("old"))
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        exported(database, by_sex(), rows, id="person")
    found = exported(database, by_sex(), rows, id="person", prefix="fair ").sort("person")
    assert_frame_equal(found, by_sex().apply(rows, "person", prefix="fair "))


def test_a_table_name_is_only_a_name(database):
    table, rows = "x'; DROP TABLE people; --", people(5)
    database.store(rows, table)
    assert len(database.run(by_sex().to_sql(table, "person", database.dialect))) == 5
