from itertools import permutations
from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score, roc_auc_score

from evenhand.rec.data.ragged import Ragged
from evenhand.rec.evaluation import metrics, ranking


def ragged(*rows, dtype=np.int64):
    values = np.array([value for row in rows for value in row], dtype)
    return Ragged.of_lengths(values, np.array([len(row) for row in rows]))


def measured(scores, clicks):
    rows = ragged(*scores, dtype=np.float32)
    ranks = ranking.impression_ranks(rows, ragged(*clicks, dtype=bool).values)
    return metrics.impression_metrics(ranks, rows.lengths)


def test_minds_definitions_by_impression():
    found = measured([[4, 3, 2, 1], [10, 20]], [[1, 0, 1, 0], [1, 0]])
    assert found["auc"] == pytest.approx([3 / 4, 0])
    assert found["mrr"] == pytest.approx([(1 + 1 / 3) / 2, 1 / 2])  # not only the first click
    assert found["ndcg@5"] == pytest.approx([(1 + 1 / 2) / (1 + 1 / log2(3)), 1 / log2(3)])


@pytest.mark.parametrize("clicks", [[1, 0, 0, 0], [0, 0, 0, 1]])
def test_tied_scores_earn_chance_whatever_the_order(clicks):
    found = measured([[7] * 4], [clicks])
    assert found["auc"] == 0.5
    assert found["mrr"] == pytest.approx((1 + 1 / 2 + 1 / 3 + 1 / 4) / 4)


def test_an_impression_with_every_item_clicked_has_no_auc():
    assert np.isnan(measured([[1, 2]], [[1, 1]])["auc"][0])


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=4), st.integers(0, 2))
def test_agrees_with_scikit_learn_and_with_every_order_of_ties(entries, score):
    scores, clicks = zip(*entries, (score, True), (1, False), strict=True)
    found = measured([scores], [clicks])
    assert found["auc"] == pytest.approx(roc_auc_score(clicks, scores))
    assert found["ndcg@5"] == pytest.approx(ndcg_score([np.array(clicks, int)], [scores], k=5))
    orders = [sorted(o, key=lambda at: -scores[at]) for o in permutations(range(len(scores)))]
    ranks = [rank for order in orders for rank, at in enumerate(order, 1) if clicks[at]]
    assert found["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))


def test_full_ranking_hides_seen_items_and_misses_a_repeat_click():
    users, items = ranking.popularity_vectors(np.array([9, 8, 7, 6]), 2)
    ranks = ranking.catalogue_ranks(users, items, ragged([2, 3], [0]), hidden=ragged([0], [0]))
    assert metrics.recall(ranks, 2).tolist() == [0.5, 0]
    assert metrics.ndcg(ranks, 2) == pytest.approx([(1 / log2(3)) / (1 + 1 / log2(3)), 0])


@pytest.mark.parametrize(("count", "k"), [(3, 5), (64, 10), (1000, 1), (1000, 10), (1000, 200)])
def test_top_items_equal_a_full_sort_in_any_blocks(count, k, monkeypatch):
    monkeypatch.setattr(ranking, "BLOCK_SCORES", 3000)
    random = np.random.default_rng(0)
    users, items = (random.normal(size=(n, 8)).astype(np.float32) for n in (9, count))
    hidden = random.integers(count, size=(9, 2))
    lists, _ = ranking.top_items(users, items, k, ragged(*hidden))
    for user, order in enumerate(np.argsort(-users @ items.T)):
        expected = [item for item in order if item not in hidden[user]][:k]
        assert lists.values[lists.rows == user].tolist() == expected


def test_intervals_cover_when_users_have_many_cases():
    random, users = np.random.default_rng(0), np.arange(80).repeat(10)
    found = [metrics.mean_of(random.beta(1, 3, 80)[users], users, 0.95) for _ in range(400)]
    assert 0.92 <= np.mean([row["low"] <= 0.25 <= row["high"] for row in found]) <= 0.98


def test_no_hits_among_five_users_is_not_certainty():
    assert metrics.mean_of(np.zeros(5), np.arange(5), 0.95)["high"] == pytest.approx(
        0.434, abs=1e-3
    )
