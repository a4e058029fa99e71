import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

from evenhand import rec
from evenhand.demos.news_log import simulated_news
from evenhand.errors import InputError, RefusalError
from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.splits import split_log
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.checkpoints import Checkpoint
from evenhand.rec.training.preparing import items_last
from evenhand.rec.training.withholding import draw_withholding

STORED = Path(__file__).parent / "stored"


def same_weights(one, other):
    pairs = zip(*(each.network.state_dict().values() for each in (one, other)), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.mark.parametrize("killed_after", [1, 2, 3])
def test_a_resumed_run_ends_as_an_unbroken_one(
    log, quick, model, tmp_path, monkeypatch, killed_after
):
    save = Checkpoint.save

    def save_and_die(self, modules, optimiser, epochs):
        save(self, modules, optimiser, epochs)
        if len(epochs) == killed_after:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        rec.train(log, **quick, out=tmp_path)
    with pytest.raises(InputError, match="has not finished"):
        rec.load(tmp_path)
    with pytest.raises(InputError, match="other data or options"):
        rec.train(log, **quick, out=tmp_path, strength=2)
    resumed = rec.train(log, **quick, out=tmp_path)
    assert f"after {killed_after} epoch" in resumed.report.notes[0]
    assert same_weights(resumed, model)
    assert not (tmp_path / "checkpoint.safetensors").exists()


def test_starting_from_plain_is_the_same_as_starting_from_nothing(log, quick, model):
    plain = rec.train(log, **quick, recipe="plain")
    assert same_weights(rec.train(log, **quick, start=plain), model)
    assert not same_weights(rec.train(log, **quick, recipe="plain", seed=1), plain)


def test_withheld_attributes_and_test_clicks_never_reach_the_weights(
    news, log, quick, model, monkeypatch
):
    withheld = log.users["user"].is_in(model.withheld).to_numpy()
    monkeypatch.setattr(UserGroups, "sample", lambda *_: withheld)
    gender = pl.col("gender")
    flipped = gender.replace({"man": "woman", "woman": "man"})
    users = news.users.with_columns(
        pl.when(pl.col("user").is_in(model.withheld)).then(flipped).otherwise(gender)
    )
    changed = news.interactions.with_columns(
        pl.col("clicked") ^ (pl.col("time") >= pl.date(2026, 3, 6))
    )
    assert same_weights(rec.train(rec.log_from_tables(changed, news.items, users), **quick), model)


def test_training_stops_and_keeps_its_best_epoch(log, quick, monkeypatch):
    scores = iter([0.6, 0.7, 0.65, 0.69, 0.9])
    two = rec.train(log, **quick, recipe="plain")
    assert two.report.epochs["validation"].arg_max() == 1
    monkeypatch.setattr(
        "evenhand.rec.training.fitting.validator", lambda *_: lambda _: next(scores)
    )
    stopped = rec.train(log, **quick | {"epochs": 9}, recipe="plain")
    assert stopped.report.epochs.height == 4
    assert same_weights(stopped, two)


def test_ids_are_learnt_only_where_items_last(news):
    daily = simulated_news(400).log()
    assert not items_last(daily, split_log(daily))
    timeless = news.interactions.drop("impression").with_columns(item=pl.col("item").str.head(2))
    lasting = rec.log_from_tables(timeless, news.items)
    assert items_last(lasting, split_log(lasting))


def test_training_leaves_the_callers_random_state(log):
    before = torch.get_rng_state()
    assert rec.train(log, epochs=1, width=8).recipe == "plain"
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("recipe", ["published", "robust"])
def test_four_classes_and_no_impressions(news, recipe):
    users = news.users.select("user", region=pl.int_range(pl.len()) % 4)
    log = rec.log_from_tables(news.interactions.drop("impression"), news.items, users)
    model = rec.train(
        log, attribute="region", recipe=recipe, epochs=1, width=8, withhold=0, ids=True
    )
    assert set(model.report.evaluation.quality["group"]) == {None, "0", "1", "2", "3"}
    assert model.recommend(log)["score"].is_finite().all()
    removed = 8 - torch.linalg.matrix_rank(model.network.erasure.matrix, atol=1e-4)
    assert removed == {"published": 0, "robust": 3}[recipe]


def test_pretrained_vectors_are_used_and_item_vectors_stay_needed(news, log, tmp_path):
    random = np.random.default_rng(0)
    items = news.items.with_columns(title=pl.lit("same"), category=pl.lit("same"))
    odd = pl.DataFrame({"item": ["x", "y"], "title": ["rare", "unheard"], "category": "same"})
    vectors = pl.DataFrame({"item": ["n0", "n1"], "vector": random.normal(size=(2, 5))})
    (tmp_path / "words.txt").write_text("same 1 0\nrare 0 1\nunused 1 1\n")
    given = rec.log_from_tables(news.interactions, pl.concat([items, odd]), item_vectors=vectors)
    model = rec.train(given, epochs=1, width=8, ids=False, word_vectors=tmp_path / "words.txt")
    lists = model.serve(given).recommend({"u": []}, 2000)
    scores = dict(lists.select("item", pl.col("score").round(4)).iter_rows())
    assert scores["n2"] == scores["n3"]
    assert len({scores[item] for item in ("n0", "n1", "n2", "x", "y")}) == 5
    with pytest.raises(InputError, match="item vectors of 5 numbers"):
        model.recommend(log)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"attribute": "gendr"}, InputError, "Did you mean 'gender'"),
        ({"recipe": "robust"}, InputError, "needs the `attribute`"),
        ({"recipe": "fair"}, InputError, "`recipe` must be .* not 'fair'"),
        ({"strength": 2}, InputError, "does nothing"),
        ({"attribute": "gender", "strength": -1}, InputError, "`strength` must be .* not -1"),
        ({"attribute": "gender", "withhold": 1}, RefusalError, "lower `withhold`"),
        ({"test_from": "2030-01-01"}, RefusalError, "0 to test on"),
        ({"device": "cuda:99"}, InputError, "cannot use the device"),
        ({"width": 7}, InputError, "multiple of 8"),
        ({"seed": -1}, InputError, "`seed` must be .* not -1"),
    ],
)
def test_bad_options_are_refused(log, options, error, message):
    with pytest.raises(error, match=message):
        rec.train(log, **options)


def test_a_saved_model_serves_the_same_and_holds_no_attribute(model, saved, log):
    loaded = rec.load(saved / "model")
    assert_frame_equal(loaded.recommend(log), model.recommend(log))
    assert repr(loaded) == repr(model)
    assert pl.read_csv(saved / "model" / "withheld_users.csv").rows() == [
        (u,) for u in model.withheld
    ]
    for name, weights in loaded.network.state_dict().items():
        assert name.split(".")[0] in {"items", "served", "erasure"}
        assert log.users.height not in weights.shape


def test_u_b_is_saved_only_if_asked_for(model, log, tmp_path):
    model.save(tmp_path, keep_u_b=True)
    assert_frame_equal(
        rec.evaluate(rec.load(tmp_path), log).quality, model.report.evaluation.quality
    )


def test_short_lived_items_with_no_titles_are_known_by_their_ids(news):
    log = rec.log_from_tables(news.interactions)
    model = rec.train(log, epochs=1, width=8)
    assert model.recommend(log, 10).filter(user="u0")["score"].n_unique() > 5
    assert "their ids were learnt" in model.report.notes[0]
    with pytest.raises(InputError, match="all be alike"):
        rec.train(log, ids=False)


def test_several_attributes_are_kept_out_at_once(news):
    region = pl.when(pl.int_range(pl.len()) % 7 > 0).then(pl.int_range(pl.len()) % 3)
    log = rec.log_from_tables(news.interactions, news.items, news.users.with_columns(region=region))
    model = rec.train(log, attribute=["gender", "region"], epochs=1, width=8, withhold=0)
    assert 8 - torch.linalg.matrix_rank(model.network.erasure.matrix, atol=1e-4) == 1 + 2
    assert (model.attributes, model.attribute) == (("gender", "region"), "gender")


@pytest.mark.parametrize("damage", ["weights", "vocabulary", "key", "version"])
def test_a_damaged_model_is_refused(saved, tmp_path, damage):
    folder = shutil.copytree(saved / "model", tmp_path / "model")
    document = json.loads((folder / "model.json").read_text())
    match damage:
        case "weights":
            (folder / "weights.safetensors").write_bytes(b"cut short")
        case "vocabulary":
            document["vocabulary"]["words"].pop()
        case "key":
            del document["shape"]
        case "version":
            document["version"] = 99
    (folder / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"damaged|Upgrade"):
        rec.load(folder)


def test_saving_never_writes_over_another_programs_files(model, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(InputError, match="not part of a model"):
        model.save(tmp_path)
    assert (tmp_path / "model.json").read_text() == "{}"


@pytest.mark.parametrize("version", ["", "-2"])
def test_a_stored_model_still_serves_the_same(version):
    lists = rec.load(STORED / f"model{version}").recommend(STORED, 3)
    assert_frame_equal(
        lists, pl.read_csv(STORED / f"lists{version}.csv"), check_dtypes=False, abs_tol=1e-4
    )


def test_a_window_holds_all_that_its_samples_know_where_times_tie(news):
    by_day = news.interactions.with_columns(pl.col("time").dt.date())
    unlisted = (
        by_day.filter(~pl.col("clicked"))
        .gather_every(5)
        .with_columns(impression=None, clicked=True)
    )
    log = rec.log_from_tables(pl.concat([by_day, unlisted], how="vertical_relaxed"), news.items)
    for batch in Sampler(log, log.clicks.lengths, 50).epoch(np.random.default_rng(0)):
        assert batch.known.max() <= batch.windows.shape[1]


def test_the_withheld_share_holds_over_many_small_combinations():
    random, ids = np.random.default_rng(0), range(1000)
    users = {"user": ids, "a": random.integers(10, size=1000), "b": random.integers(100, size=1000)}
    log = rec.log_from_tables({"user": ids, "item": ids, "time": ids}, users=users)
    assert draw_withholding(log, log.clicks.lengths > 0, ["a", "b"], 0.2, 0).withheld.sum() == 200
