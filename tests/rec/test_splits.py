import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand import rec
from evenhand.errors import InputError
from evenhand.rec.data.splits import split_log
from evenhand.rec.training.batches import Sampler

ITEMS = {"item": list(range(40)), "title": ["t"] * 40}


def timed_log(rows):
    return rec.log_from_tables(pl.DataFrame(rows, ["user", "item", "time"], orient="row"), ITEMS)


def test_the_last_click_is_the_test_and_the_one_before_validates():
    log = timed_log([("a", item, item) for item in (3, 1, 4, 2)] + [("b", 1, 0), ("b", 2, 1)])
    split = split_log(log)
    assert log.items["item"][split.test.clicked.values].to_list() == ["4"]
    assert log.items["item"][split.validation.clicked.values].to_list() == ["3"]
    assert split.trainable.tolist() == [2, 2]


def test_tied_times_follow_a_seeded_rule_and_not_the_file(clicks_of):
    rows = [(user, item, 0) for user in range(200) for item in range(4)]
    log, backwards = timed_log(rows), timed_log(rows[::-1])
    assert np.array_equal(log.clicks.values, backwards.clicks.values)
    assert np.bincount(split_log(log).test.clicked.values).max() < 75  # 50 each, by chance
    assert clicks_of(log, "0") == ["1", "0", "3", "2"]  # a change would move every split


def test_the_last_day_of_impressions_is_the_test(log):
    split = split_log(log)
    assert split.test_from == split_log(log, "2026-03-06").test_from
    assert len(split.test) == log.users.height


def test_a_date_cannot_split_plain_numbers():
    with pytest.raises(InputError, match="plain numbers"):
        split_log(timed_log([("a", 1, 1)]), "2024-01-01")


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 39), st.integers(0, 12), st.integers(0, 2)),
        min_size=8,
        max_size=60,
    )
)
def test_no_history_holds_the_future(rows):
    table = pl.DataFrame(rows, ["user", "item", "time", "kind"], orient="row").with_columns(
        impression=pl.when(pl.col("kind") > 0).then(pl.format("{}-{}", "user", "time")),
        clicked=pl.col("kind") < 2,
    )
    log = rec.log_from_tables(table, ITEMS)
    lists = log.impressions
    for user, time, known in zip(lists.users, lists.times, lists.known, strict=True):
        assert known == (log.times[log.clicks.rows == user] < time).sum()
    split = split_log(log, 9)
    assert (log.times[log.clicks.positions < split.before_test[log.clicks.rows]] < 9).all()
    for cases in (split.validation, split.test):
        assert (cases.known >= split.trainable[cases.users]).all()


@pytest.mark.parametrize("history", [1, 7, 50])
@pytest.mark.parametrize("with_impressions", [True, False])
def test_an_epoch_deals_each_click_once_with_only_its_past(news, history, with_impressions):
    table = news.interactions
    log = rec.log_from_tables(table if with_impressions else table.drop("impression"), news.items)
    trainable = split_log(log).trainable
    sampler = Sampler(log, trainable, history)
    dealt = []
    for batch in sampler.epoch(np.random.default_rng(0)):
        shown = len(batch.skipped)
        for at, (user, row, known) in enumerate(
            zip(batch.users, batch.rows, batch.known, strict=True)
        ):
            own = log.clicks.values[log.clicks.rows == user].tolist()
            position = own.index(batch.items[batch.clicked[at]])
            assert (
                batch.items[batch.windows[row, :known]].tolist() == own[position - known : position]
            )
            assert min(position, 1) <= known <= history
            if at < shown:
                source = log.sources[log.clicks.offsets[user] + position]
                beside = log.impressions.shown.values[log.impressions.shown.rows == source]
                assert set(batch.items[batch.skipped[at]]) <= set(beside) - {own[position]}
            else:
                hidden = set(batch.items[batch.drawn][batch.seen[at - shown]])
                assert hidden == set(own[:position]) & set(batch.items[batch.drawn])
            dealt.append((user, position))
    assert sorted(dealt) == [(u, p) for u, count in enumerate(trainable) for p in range(count)]
