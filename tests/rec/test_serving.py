from datetime import UTC

import numpy as np
import onnxruntime
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evenhand import rec
from evenhand.errors import InputError
from evenhand.rec import serving

STORIES = [f"n{number}" for number in range(60)]


@pytest.fixture(scope="module")
def server(model, log):
    return model.serve(log)


def vector(server, histories):
    return server.embed(histories)["vector"].to_numpy()[0]


def test_sixty_clicks_are_read_as_the_latest_fifty(server):
    whole = vector(server, {"u": STORIES})
    np.testing.assert_array_equal(whole, vector(server, {"u": STORIES[10:]}))
    assert not np.allclose(whole, vector(server, {"u": STORIES[11:]}), atol=1e-6)


def test_padding_changes_nothing(server):
    padded = vector(server, {"short": STORIES[:3], "long": STORIES})
    np.testing.assert_allclose(padded, vector(server, {"short": STORIES[:3]}), atol=1e-5)


def test_an_empty_history_gets_a_finite_list(server):
    lists = server.recommend({"new": []})
    assert lists["rank"].to_list() == list(range(1, 11))
    assert lists["score"].is_finite().all()
    assert lists["score"].is_sorted(descending=True)
    assert lists["item"].n_unique() == 10


def test_seen_items_are_hidden_however_old_unless_kept(server):
    best = server.recommend({"u": STORIES}, 1, keep_seen=True)["item"][0]
    longer = {"u": [best, *STORIES]}
    assert server.recommend(longer, 1, keep_seen=True)["item"][0] == best
    assert not set(server.recommend(longer, 2000)["item"]) & {best, *STORIES}


def test_scores_are_the_embedded_vector_times_the_items(model, server, log):
    first = model.recommend(log, 1).row(0, named=True)
    item = server.item_vectors[log.items["item"].index_of(first["item"])]
    assert model.embed(log)["vector"].to_numpy()[0] @ item == pytest.approx(
        first["score"], abs=1e-4
    )


def test_an_unknown_item_in_a_request_is_skipped_and_counted(model, log):
    server = model.serve(log)
    with pytest.warns(UserWarning, match="Skipped 2 of the clicks"):
        found = server.recommend({"u": ["nope", "n1", "gone"]})
    assert_frame_equal(found, server.recommend({"u": ["n1"]}))
    with pytest.warns(UserWarning, match="Skipped 1 of the candidates"):
        assert server.recommend({"u": []}, candidates=["n1", "nope"])["item"].to_list() == ["n1"]
    assert server.skipped == {"clicks": 2, "candidates": 1}


def test_candidates_limit_the_lists_and_change_no_score(model, log):
    whole = model.recommend(log, 2000).filter(pl.col("item").is_in(STORIES))
    expected = whole.group_by("user", maintain_order=True).head(50)
    found = model.recommend(log, 50, candidates=STORIES * 2)
    order = ["user", "item"]
    everything = model.recommend(log, 60, candidates=STORIES)
    assert_frame_equal(
        everything.drop("rank").sort(order), whole.drop("rank").sort(order), abs_tol=1e-5
    )
    assert found["score"].to_numpy() == pytest.approx(expected["score"].to_numpy(), abs=1e-5)
    with pytest.raises(InputError, match="None of the `candidates`"):
        model.recommend(log, candidates=[])


def test_a_vector_at_an_earlier_time_knows_only_the_clicks_until_then(
    model, log, server, clicks_of
):
    rows = model.embed(log, times=4).filter(user="u3")
    times = log.times[log.clicks.rows == log.users["user"].index_of("u3")]
    assert len(rows) == 4
    for _, time, found in rows.rows():
        known = clicks_of(log, "u3")[
            : np.count_nonzero(times <= time.replace(tzinfo=UTC).timestamp())
        ]
        np.testing.assert_allclose(found, vector(server, {"u": known}), atol=1e-5)


def test_the_exported_encoder_gives_the_same_top_10(cli, saved, server, tmp_path):
    assert cli("rec", "export", saved / "model", saved / "data", "--out", tmp_path).status == 0
    items = pl.read_parquet(tmp_path / "encoded_items.parquet")
    table = items["vector"].to_numpy()
    session = onnxruntime.InferenceSession(tmp_path / "user_encoder.onnx")
    for lengths in ([60, 0, 3], [1], [0]):
        rows = [items["item"].index_of(each) for each in STORIES[: max(lengths)]]
        clicks = np.tile(table[rows], (len(lengths), 1, 1))
        (vectors,) = session.run(None, {"clicks": clicks, "lengths": np.array(lengths)})
        histories = {at: STORIES[:length] for at, length in enumerate(lengths)}
        expected = server.recommend(histories, keep_seen=True)["score"].to_numpy().reshape(-1, 10)
        np.testing.assert_allclose(-np.sort(-vectors @ table.T)[:, :10], expected, atol=1e-4)
    assert b"evenhand" not in (tmp_path / "user_encoder.onnx").read_bytes()


def test_serving_needs_no_attribute_and_no_order_of_rows_or_batches(model, news, log, monkeypatch):
    expected = model.embed(log)["vector"].to_numpy()
    monkeypatch.setattr(serving, "USERS_AT_ONCE", 7)
    bare = rec.log_from_tables(news.interactions.reverse(), news.items.reverse())
    np.testing.assert_allclose(model.embed(bare)["vector"].to_numpy(), expected, atol=1e-5)


def test_a_new_item_is_ranked_from_its_title(model, news):
    twin = news.items.filter(item="n3").with_columns(item=pl.lit("twin"))
    odd = pl.DataFrame({"item": ["odd", "bare"], "title": ["Zzyzx 新闻", None], "category": "new"})
    log = rec.log_from_tables(news.interactions, pl.concat([news.items, twin, odd]))
    lists = model.serve(log).recommend({"u": ["n1"]}, 2000)
    scores = dict(lists.select("item", "score").iter_rows())
    assert scores["twin"] == pytest.approx(scores["n3"], abs=1e-5)
    assert np.isfinite([scores["odd"], scores["bare"]]).all()


def test_items_with_equal_scores_are_not_listed_by_id_or_by_row(model):
    ids = [f"{number:03}" for number in range(500)]

    def listed(order):
        clicks = {"user": ["u"], "item": ["000"], "time": [1]}
        log = rec.log_from_tables(clicks, {"item": order, "title": ["same"] * 500})
        return model.recommend(log, 50)

    assert_frame_equal(listed(ids), listed(ids[::-1]))
    assert 180 < listed(ids)["item"].cast(int).mean() < 320


def test_ranked_impressions_give_the_auc_that_evaluate_reports(model, news, log):
    marks = news.interactions.with_columns(pl.col("impression").cast(pl.String))
    ranked = model.rank(log).join(marks, on=["impression", "item"])
    last_day = ranked.filter(pl.col("time").dt.day() == 6)
    clicked = pl.col("score").filter("clicked").first()
    wins = ((pl.col("score") < clicked) + (pl.col("score") == clicked) / 2).filter(
        ~pl.col("clicked")
    )
    auc = last_day.group_by("impression").agg(wins.mean())["score"].mean()
    assert rec.evaluate(model, log).value("auc", "impressions") == pytest.approx(auc, abs=1e-3)


def test_evaluation_shows_groups_both_vectors_and_popularity(model, log):
    quality = rec.evaluate(model, log).quality
    assert_frame_equal(quality, model.report.evaluation.quality)
    assert set(quality["ranker"]) == {"served", "u_b + u_d", "popularity"}
    assert set(quality["group"]) == {None, "man", "woman"}
    assert set(quality["metric"]) == {"auc", "mrr", "ndcg@5", "ndcg@10", "recall@10"}
    # The last day's stories are all new, so popularity ties them.
    assert model.report.evaluation.value("auc", "impressions", "popularity") == 0.5
    with pytest.raises(InputError, match="auc in impressions"):
        model.report.evaluation.value("auc")
