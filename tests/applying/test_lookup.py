import math
import pickle

import numpy as np
import polars as pl
import pytest
from applying.cases import CASES, by_sex, calibrator_of, group, lottery, people, policy_of
from hypothesis import given
from hypothesis import strategies as st

from evenhand.applying.curves import Steps
from evenhand.applying.group_rule import GroupRule
from evenhand.errors import InputError
from evenhand.groups.grouping import Grouping
from evenhand.stats.curves import Sigmoid


@pytest.mark.parametrize("name", CASES)
def test_awkward_rows_in_a_table_and_one_at_a_time(name):
    case = CASES[name]
    together = case.model.apply(case.rows, **case.options)
    assert together[case.result].to_list() == pytest.approx(case.expected, rel=1e-14, abs=1e-300)
    for at, expected in enumerate(together.drop(case.rows.columns).iter_rows()):
        assert case.model.apply(case.rows[at], **case.options).row(0)[-len(expected) :] == expected


@given(st.data())
def test_probabilities_are_those_of_reading_the_rule_by_hand(data):
    edges = st.lists(st.integers(-5, 5), unique=True, max_size=9).map(sorted)
    bands = {(a, b): data.draw(edges) for a in (0, 70_000) for b in ("x", "y")}
    values = {key: [(at + 1) / (20 + place) for at in range(10)] for place, key in enumerate(bands)}
    curves = {
        group(str(a), b): Steps(tuple(each), tuple(values[a, b][: len(each) + 1]))
        for (a, b), each in bands.items()
    }
    rows = data.draw(
        st.lists(st.tuples(st.sampled_from([*bands]), st.integers(-6, 6)), max_size=30)
    )
    table = pl.DataFrame(
        [(*key, score) for key, score in rows], {"a": int, "b": str, "s": float}, orient="row"
    )
    expected = [values[key][sum(score >= edge for edge in bands[key])] for key, score in rows]
    assert (
        policy_of(GroupRule(Grouping(("a", "b")), "s", curves)).probability(table).tolist()
        == expected
    )


def test_each_group_gets_its_own_kind_of_curve():
    curves = {
        group("a"): Sigmoid(1, 0),
        group("b"): Steps((0,), (0.1, 0.9)),
        group("c"): Sigmoid(2, 0),
    }
    rows = {"g": ["b", "a", "b", "a"], "s": [1, 0, -1, math.log(3)]}
    found = calibrator_of(GroupRule(Grouping(("g",)), "s", curves)).transform(rows)
    assert found == pytest.approx([0.9, 0.5, 0.1, 0.75])


def test_decisions_do_not_depend_on_order_or_batch():
    policy, rows = by_sex(), people(70_000)
    decided = policy.decide(rows, "person")
    order = np.random.default_rng(1).permutation(len(rows))
    assert (policy.decide(rows[order], "person") == decided[order]).all()
    batches = [policy.decide(batch, "person") for batch in rows.iter_slices(9_999)]
    assert (np.concatenate(batches) == decided).all()
    singly = [policy.decide(person, "person")[0] for person in rows[:300].iter_rows(named=True)]
    assert singly == decided[:300].tolist()
    chance = policy.probability(rows)
    assert decided[chance == 0.4].mean() == pytest.approx(0.4, abs=0.02)
    assert decided[chance == 1].all()
    assert not decided[chance == 0].any()


def test_a_policy_that_has_been_used_can_still_go_to_a_worker_process():
    policy, rows = by_sex(), people()
    decided = policy.decide(rows, "person")
    assert (pickle.loads(pickle.dumps(policy)).decide(rows, "person") == decided).all()


def test_only_a_policy_with_draws_needs_an_id():
    assert lottery(1).decide({"score": [0.1, 0.9]}).tolist() == [True, True]
    with pytest.raises(InputError, match="Name the column of ids with `id`"):
        by_sex().decide({"sex": "M", "score": 0.9})


@pytest.mark.parametrize(
    ("id", "message"),
    [("sex", "cannot also be the `id`"), ([1, 2], "name of a column"), ("persn", "'person'\\?")],
)
def test_a_wrong_id_is_refused(id, message):
    with pytest.raises(InputError, match=message):
        by_sex().decide(people(), id)


@pytest.mark.parametrize(
    ("name", "column", "cell", "message"),
    [
        ("case and spaces", "g", "Femal", "group 'Femal' of 'g'{}.*Did you mean 'Female'"),
        ("integer codes", "g", 3, "group '3' of 'g'{}.*never seen"),
        ("other alphabets", "g", None, r"no known group \(column 'g' is empty\){}"),
        ("other alphabets", "g", "?", r"no known group \(column 'g' is '\?'\){}"),
        ("intersection", "age", 20, "group 'M × under 25' of 'sex' × 'age'{}"),
        ("bins", "g", math.inf, "'g' has 1 value that is not a finite number{}"),
        ("bins of text", "g", "old", "'g' has 1 value that is not a finite number{}"),
        ("exact edges", "score", None, "'score' has 1 value that is missing{}"),
        ("exact edges", "score", math.nan, "'score' has 1 value that is missing{}"),
        ("exact edges", "score", -math.inf, "'score' has 1 value that is not a finite number{}"),
        ("named decisions", "hired", "Maybe", "'Maybe'{}.*knows only 'Hire', 'Reject', 'wait'"),
        ("named decisions", "hired", None, "'hired' has 1 value that is missing{}"),
    ],
)
def test_a_row_that_the_rule_does_not_cover_is_named(name, column, cell, message):
    case = CASES[name]
    rows = case.rows.clone()
    rows[2, column] = cell
    with pytest.raises(InputError, match=message.format(", first at row 3")):
        case.model.probability(rows)
    with pytest.raises(InputError, match=message.format("")):
        case.model.decide(rows.row(2, named=True), "person")
    with pytest.raises(InputError, match=message.format("")):
        case.model.apply(rows.lazy(), "person")
