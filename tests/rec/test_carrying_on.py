"""The daily job: yesterday's model, and a log with one more day."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evenhand import rec
from evenhand.errors import InputError, RefusalError
from evenhand.rec.training import fitting

LAST_DAY = pl.datetime(2026, 3, 6)


@pytest.fixture(scope="module")
def yesterday(news):
    return rec.log_from_tables(
        news.interactions.filter(pl.col("time") < LAST_DAY), news.items, news.users
    )


@pytest.fixture(scope="module")
def old(yesterday, quick):
    return rec.train(yesterday, **quick, ids=True, final=True)


def test_a_plain_model_learns_what_is_new():
    def clicks(first, item):
        """Everyone clicks one of 20 items and then `item`, each at a time of their own."""
        users = np.arange(first, first + 3000)
        items = np.column_stack([users % 20, 20 + users % 7, np.full(3000, item)]).ravel()
        return pl.DataFrame(
            {"user": users.repeat(3), "item": items, "time": 3 * first + np.arange(9000)}
        )

    before = rec.train(rec.log_from_tables(clicks(0, 50)), width=8, epochs=2, test_from=8000)
    log = rec.log_from_tables(pl.concat([clicks(0, 50).tail(30), clicks(3000, 99)]))
    after = rec.train(log, recipe="plain", start=before, epochs=5)
    old, new = (each.serve(log).recommend({"u": [3, 23]}, 2)["item"] for each in (before, after))
    assert "99" in new
    assert "99" not in old
    assert after.test_from > 9000


def test_a_robust_model_stays_robust_and_keeps_its_withheld_users(old, log, tmp_path):
    old.save(tmp_path / "old")
    new = rec.train(log, start=tmp_path / "old", epochs=1)
    assert (new.recipe, new.attribute, new.withheld) == ("robust", "gender", old.withheld)
    assert new.report.epochs["stage"].to_list() == ["refining"]
    assert new.test_from > old.test_from
    assert new.vocabulary.ids[: len(old.vocabulary.ids)] == old.vocabulary.ids
    assert len(new.vocabulary.ids) > len(old.vocabulary.ids)


def test_growing_the_vocabulary_changes_no_score(yesterday, log, monkeypatch):
    old = rec.train(yesterday, width=8, epochs=1, ids=True)
    monkeypatch.setattr(fitting, "REFINING_RATE", 0)
    new = rec.train(log, start=old, epochs=1)
    assert len(new.vocabulary.ids) > len(old.vocabulary.ids)
    assert_frame_equal(new.embed(log), old.embed(log), abs_tol=1e-5)


def test_a_final_fit_learns_every_click_and_is_judged_before_that(old, yesterday, quick):
    tested = rec.train(yesterday, **quick, ids=True)
    assert_frame_equal(old.report.evaluation.quality, tested.report.evaluation.quality)
    assert set(old.vocabulary.ids) == set(yesterday.items["item"][yesterday.clicks.values])
    assert len(tested.vocabulary.ids) < len(old.vocabulary.ids)
    with pytest.raises(RefusalError, match="has learnt every click"):
        rec.evaluate(old, yesterday)
    with pytest.raises(RefusalError, match="has learnt every click"):
        rec.train(yesterday, start=old)


def test_test_from_and_withhold_are_used_where_they_can_be(yesterday, log, quick):
    plain = rec.train(yesterday, **quick, recipe="plain")
    new = rec.train(log, start=plain, epochs=1, test_from="2026-03-06 12:00", withhold=0.1)
    assert new.report.evaluation.test == "clicks from 2026-03-06 12:00:00 on"
    assert 0 < len(new.withheld) < len(plain.withheld)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_from": "2026-03-04"}, "may have learnt clicks after `test_from`"),
        ({"withhold": 0.4}, "Leave out `withhold`"),
        ({"width": 64}, "`width` is 64, and the model in `start` has 16"),
        ({"ids": False}, "`ids` is False"),
    ],
)
def test_what_cannot_be_used_is_refused(old, log, options, message):
    with pytest.raises(InputError, match=message):
        rec.train(log, start=old, **options)


def test_a_model_stored_by_version_1_carries_on():
    stored = Path(__file__).parent / "stored"
    old = rec.load(stored / "model")
    users = {"user": [f"u{at}" for at in range(12)], old.attribute or "g": [0, 1] * 6}
    log = rec.log_from_tables(stored / "interactions.csv", stored / "items.csv", users)
    new = rec.train(log, start=old, epochs=1)
    assert (new.recipe, new.report.epochs.height) == (old.recipe, 1)
    assert not new.embed(log).equals(old.embed(log))
