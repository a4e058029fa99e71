"""Erasing from another system's vectors: here, each reader's taste for each topic."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from safetensors.numpy import load_file, save_file

from evenhand import rec
from evenhand.demos.news_log import simulated_news
from evenhand.errors import InputError

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def system():
    """Users, items and the log. A user's vector counts their clicks on each topic."""
    news = simulated_news(900, leaning=0.3)
    topics = news.items["category"].to_dummies().cast(pl.Float32)
    noise = np.random.default_rng(0).normal(0, 0.05, topics.shape)
    items = (topics + pl.DataFrame(noise)).insert_column(0, news.items["item"])
    early = news.interactions.filter("clicked", pl.col("time") < pl.date(2026, 3, 6))
    users = early.join(items, on="item").group_by("user").agg(pl.col(topics.columns).mean())
    return users.sort("user"), items, news.log()


@pytest.fixture(scope="module")
def eraser(system):
    return rec.erase(*system, attribute="gender")


def test_it_hides_what_a_linear_erasure_leaves(system, eraser):
    def leak(fitted, stage):
        return fitted.report.verdicts.filter(stage=stage, source="vectors")["value"].item()

    linear = rec.erase(*system, attribute="gender", strength=0)
    assert leak(eraser, "before") > 0.85
    assert leak(eraser, "after") < leak(linear, "after") - 0.05
    assert eraser.report.overlap > 0.3


def test_arrays_tables_and_a_saved_eraser_agree(system, eraser, tmp_path):
    numbers = (
        system[0]
        .select(sorted(system[0].columns[1:], key=lambda name: (len(name), name)))
        .to_numpy()
    )
    expected = eraser.transform(system[0])["vector"].to_numpy()
    eraser.save(tmp_path / "e.safetensors")
    loaded = rec.load_eraser(tmp_path / "e.safetensors")
    np.testing.assert_array_equal(loaded.transform(numbers), expected)
    np.testing.assert_allclose(loaded.transform(list(numbers[0])), expected[0], atol=1e-5)
    assert repr(loaded) == repr(eraser)
    weights = load_file(tmp_path / "e.safetensors")
    erased = numbers @ weights["matrix"] + weights["offset"]
    hidden = (erased @ weights["correction.0.weight"].T + weights["correction.0.bias"]).clip(0)
    by_hand = erased + hidden @ weights["correction.2.weight"].T + weights["correction.2.bias"]
    np.testing.assert_allclose(by_hand, expected, atol=1e-4)


def test_the_scale_of_the_scores_does_not_matter(system, eraser):
    users, items, log = system
    larger = users.with_columns(pl.exclude("user") * 1024)
    found = rec.erase(larger, items, log, attribute="gender").report.overlap
    assert found == pytest.approx(eraser.report.overlap, abs=0.05)


def test_bad_vectors_and_files_are_refused(system, eraser, tmp_path):
    users, items, log = system
    with pytest.raises(InputError, match="have 12 numbers, and the items' 11"):
        rec.erase(users, items.drop("category_cars"), log, attribute="gender")
    for bad in (np.zeros((3, 5)), [np.nan] * 12, ["a"] * 12):
        with pytest.raises(InputError, match="12 finite numbers"):
            eraser.transform(bad)
    save_file({"a": np.zeros(1)}, other := tmp_path / "other.safetensors")
    with pytest.raises(InputError, match="holds something else"):
        eraser.save(other)
    eraser.save(path := tmp_path / "e.safetensors")
    path.write_bytes(path.read_bytes()[:-4] + b"1234")
    with pytest.raises(InputError, match="damaged"):
        rec.load_eraser(path)


def test_the_commands(cli, saved, model, log, tmp_path):
    users, items, out = tmp_path / "u.csv", tmp_path / "i.parquet", tmp_path / "e.safetensors"
    cli("rec", "embed", saved / "model", saved / "data", "--times", 3, "--out", users)
    model.serve(log).item_table().write_parquet(items)
    run = cli(
        "rec",
        "erase",
        users,
        items,
        saved / "data",
        "--attribute=gender",
        "--out",
        out,
        "--html",
        tmp_path / "e.html",
    )
    assert "one vector" in run.out
    cli("rec", "transform", out, users, "--out", tmp_path / "t.parquet")
    expected = rec.load_eraser(out).transform(model.embed(log, times=3))
    assert_frame_equal(
        pl.read_parquet(tmp_path / "t.parquet").drop("time"), expected.drop("time"), abs_tol=1e-4
    )


def test_a_stored_eraser_gives_what_it_did():
    expected = [1.5477, -0.8033, -1.8332, 1.3449, 3.696, 1.9646, -0.2096, -2.2142]
    found = rec.load_eraser(STORED / "eraser.safetensors").transform([1] * 8)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_vectors_made_after_the_held_out_clicks_are_not_judged_by_them(model, log):
    items = model.serve(log).item_table()
    late, early = (
        rec.erase(
            model.embed(log, times=3, before_test=each), items, log, attribute="gender", strength=0
        ).report
        for each in (False, True)
    )
    assert any("made after the held-out clicks" in note for note in late.notes)
    assert late.quality.is_empty()
    assert not any("vectors were made after" in note for note in early.notes)
