from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from evenhand import rec
from evenhand.errors import InputError, RefusalError
from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.visits import Visits
from evenhand.rec.leakage import attacks, scoring
from evenhand.rec.leakage.attackers import ATTACKERS
from evenhand.rec.leakage.exposure import mix_distance
from evenhand.rec.leakage.folds import deal
from evenhand.rec.leakage.views import vector_view
from evenhand.stats.erasure import fit_eraser

USERS = 200
SEX = np.arange(USERS) % 2


@pytest.fixture(scope="module")
def shop():
    """Items 0 to 19 are hats and the rest are boots. Everyone clicks 1, 2 and then their own."""
    last = np.where(SEX == 0, 3, 30)
    clicks = np.column_stack([np.full(USERS, 1), np.full(USERS, 2), last]).ravel()
    return rec.log_from_tables(
        {"user": np.arange(USERS).repeat(3), "item": clicks, "time": [1, 2, 3] * USERS},
        {"item": range(40), "title": ["thing"] * 40, "category": ["hats"] * 20 + ["boots"] * 20},
        {"user": range(USERS), "sex": np.where(SEX == 0, "F", "M")},
    )


@pytest.fixture(scope="module")
def lists():
    """The first item says nothing, and the second gives the sex away."""
    first = np.random.default_rng(0).integers(4, 20, USERS)
    items = np.column_stack([first, np.where(SEX == 0, 3, 31)]).ravel()
    return pl.DataFrame({"user": np.arange(USERS).repeat(2), "rank": [1, 2] * USERS, "item": items})


@pytest.fixture(scope="module")
def result(lists, shop):
    return rec.audit(lists.reverse(), shop, attribute="sex")


def attacked(vectors, labels, *, histories=None, audited=None, seed=0):
    """Attack vectors of shape (users, visits, width). Histories say nothing, unless given."""
    users, visits, width = vectors.shape
    everyone = np.arange(users)
    histories = np.ones((users, 1)) if histories is None else histories
    audited = everyone >= 0 if audited is None else audited
    folds = deal(everyone, audited, labels, histories.astype(np.float32), seed)
    owners = everyone.repeat(visits)
    view = vector_view(Visits(owners, 0 * owners), vectors.reshape(-1, width))
    return scoring.attack(view, folds, 0.95, seed)


def test_leakage_is_found_at_the_depth_where_it_is(result):
    verdicts = result.verdicts.select("source", "k", "verdict").rows()
    assert verdicts[:2] == [("lists", 1, "not detected"), ("lists", 2, "leaks")]
    assert result.verdict()["value"] == 1
    assert result.verdict()["control"] < 0.65
    assert result.verdict("popularity")["value"] == pytest.approx(0.5, abs=0.02)
    assert "reveals sex" in repr(result)


def test_exposure_and_quality_by_group(result):
    exposure = result.exposure.filter(category="hats").select("group", "value", "clicked").rows()
    assert exposure == [("F", 1, 1), ("M", 0.5, 1)]
    ndcg = result.quality.filter(ranker="lists", metric="ndcg@2")
    second = 1 / np.log2(3)
    assert dict(ndcg.select("group", "value").rows()) == pytest.approx(
        {None: second / 2, "F": second, "M": 0}
    )


def test_the_result_round_trips_as_json(result):
    assert repr(rec.ListAudit.from_dict(result.to_dict())) == repr(result)


def test_users_and_later_clicks_can_be_given_and_the_rest_is_counted(lists, shop):
    users = {"user": range(61), "age": ["young", "old", "old"] * 19 + ["child", None, "?", "old"]}
    extra = pl.DataFrame({"user": [999, 5], "rank": [1, 9], "item": [3, 777]})
    found = rec.audit(
        pl.concat([lists.filter(pl.col("user") != 60), extra]),
        shop,
        attribute="age",
        users=users,
        clicks=lists.filter(rank=1),
        k=1,
        skip_unknown_items=True,
    )
    assert found.groups.rows() == [("old", 38), ("young", 19)]
    assert found.quality.filter(ranker="lists")["value"].to_list() == [1] * 6
    notes = " ".join(found.notes)
    for said in ("1 entries", "'999'", "1 of the chosen", "2 users of unknown age", "'child'"):
        assert said in notes


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda t: t.with_columns(rank=1), InputError, "already a rank"),
        (lambda t: t.with_columns(item=3), InputError, "already in that user's list"),
        (lambda t: t.with_columns(pl.col("item") + 100), InputError, "not among the items"),
        (lambda t: t.head(10), RefusalError, "at least 10 users"),
        (lambda t: t.clear(), InputError, "no rows"),
    ],
)
def test_bad_lists_are_refused(lists, shop, change, error, message):
    with pytest.raises(error, match=message):
        rec.audit(change(lists), shop, attribute="sex")


def test_only_the_non_linear_attackers_find_what_no_line_separates():
    vectors = np.random.default_rng(0).normal(size=(400, 1, 4))
    rows = attacked(vectors, (vectors[:, 0, 0] * vectors[:, 0, 1] > 0).astype(int))[0]
    aucs = {r["attacker"]: r["value"] for r in rows if r["metric"] == "auc" and not r["shuffled"]}
    assert aucs["linear"] < 0.6
    assert min(aucs["kernel"], aucs["network"]) > 0.9


def test_one_visit_and_ten_reach_the_auc_that_theory_allows():
    labels = np.arange(1500) % 2
    vectors = np.random.default_rng(0).normal(size=(1500, 10, 3))
    vectors[..., 0] += 0.4 * labels[:, None]
    _, one, ten = attacked(vectors, labels)
    assert one["value"] == pytest.approx(norm.cdf(0.4 / 2**0.5), abs=0.03)
    assert (ten["times"], ten["value"]) == (10, pytest.approx(norm.cdf(0.4 * 5**0.5), abs=0.03))


def test_attackers_learn_from_users_who_are_not_audited():
    labels = np.arange(2000) % 2
    vectors = np.random.default_rng(0).normal(size=(2000, 1, 100)) + 0.12 * labels[:, None, None]
    taught = attacked(vectors, labels, audited=np.arange(2000) < 100)[1]
    assert taught["value"] > attacked(vectors[:100], labels[:100])[1]["value"] + 0.05


def test_no_users_label_reaches_the_round_in_which_they_are_guessed():
    random, users = np.random.default_rng(0), np.arange(100)
    labels, histories = users % 2, random.normal(size=(100, 8)).astype(np.float32)
    histories[:, 0] += labels
    folds = deal(users, users >= 0, labels, histories, 0)
    # With the labels fixed, the folds are; so the histories of a fold stand in for its labels.
    histories[folds.fold == 0] *= -1
    other, learners = deal(users, users >= 0, labels, histories, 0), folds.fold != 0
    np.testing.assert_allclose(other.targets[0, learners], folds.targets[0, learners], atol=1e-5)
    assert not np.allclose(other.targets[1, learners], folds.targets[1, learners], atol=1e-2)


def test_attacking_the_users_that_an_eraser_was_fitted_on_is_invalid():
    vectors = np.random.default_rng(0).normal(size=(USERS, 32))
    erased = fit_eraser(vectors, np.eye(2)[SEX])(vectors).astype(np.float32)
    assert attacked(erased[:, None], SEX)[1]["verdict"] == "invalid"


def test_figures_agree_with_scikit_learn_for_three_unequal_groups():
    random = np.random.default_rng(0)
    labels = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    scores = (np.eye(3)[labels] + random.normal(size=(300, 3))).round(1)
    expected = np.mean([roc_auc_score(labels == code, scores[:, code]) for code in range(3)])
    assert scoring.macro_auc(scores, labels)[0] == pytest.approx(expected)
    guesses, weights = scores.argmax(1), compute_sample_weight("balanced", labels)
    found = scoring.balanced(guesses, labels, random)
    assert found["balanced_accuracy"][0] == pytest.approx(balanced_accuracy_score(labels, guesses))
    macro_f = f1_score(labels, guesses, average="macro", sample_weight=weights)
    assert found["macro_f"][0] == pytest.approx(macro_f)


def test_the_interval_covers_chance_when_there_is_nothing_to_find(monkeypatch):
    monkeypatch.setattr(scoring, "ATTACKERS", {"linear": ATTACKERS["linear"]})
    random, covered = np.random.default_rng(0), []
    for seed in range(200):
        tastes = random.normal(size=(USERS, 16))
        vectors = tastes[:, None] + random.normal(size=(USERS, 3, 16))
        found = attacked(vectors, SEX, histories=tastes, seed=seed)[1]
        covered.append(found["low"] <= 0.5 <= found["high"])
    assert np.mean(covered) >= 0.93


def test_a_sample_of_very_many_users_keeps_a_small_group_whole():
    codes = np.repeat([0, 1], [50_000, 40])
    panel = attacks.choose_panel(UserGroups(("many", "few"), codes), codes >= 0, "group", 0)
    assert np.bincount(codes[panel.audited]).tolist() == [attacks.MOST_USERS - 40, 40]


def test_lists_at_several_times_are_told_apart_and_the_latest_is_judged(lists, shop):
    """Only the older list gives the sex away."""
    older = lists.filter(rank=2).with_columns(rank=pl.lit(1, pl.Int64), time=1)
    timed = pl.concat([older, lists.filter(rank=1).with_columns(time=2)])
    found = rec.audit(timed, shop, attribute="sex")
    assert found.verdict()["verdict"] == "not detected"
    assert found.over_time.filter(source="lists").select("times", "verdict").row(0) == (2, "leaks")
    assert "It does leak from 2 top-1 lists" in " ".join(repr(found).split())


def test_what_hiding_seen_items_leaks_is_told_from_what_the_model_does():
    """The model is one order for everyone. Only women have seen the items at ranks 20 to 29."""
    clicks = np.where(SEX[:, None] == 0, 20, 200) + np.arange(10)
    log = rec.log_from_tables(
        {"user": np.arange(USERS).repeat(10), "item": clicks.ravel(), "time": [*range(10)] * USERS},
        {"item": range(300)},
        {"user": range(USERS), "sex": SEX},
    )
    order = pl.DataFrame({"user": range(USERS)}).join(
        pl.DataFrame({"item": range(120)}), how="cross"
    )
    order = order.with_columns(rank="item")
    served = order.filter((pl.col("user") % 2 == 1) | ~pl.col("item").is_between(20, 29))
    found = rec.audit(served, log, attribute="sex", unfiltered=order)
    assert found.verdict()["verdict"] == "not detected"
    assert found.verdict(k=100)["value"] == 1
    assert found.verdict("lists with seen items", 100)["verdict"] == "not detected"
    assert "1.00 as served, and 0.50 with seen items kept" in " ".join(repr(found).split())


def test_mixes_and_reach_by_hand(lists, shop):
    providers = pl.when(pl.col("item").cast(int) < 4).then(pl.lit("big")).otherwise(pl.col("item"))
    log = replace(shop, items=shop.items.with_columns(provider=providers))
    same = lists.with_columns(item=pl.col("rank") - 1)
    found = rec.audit(lists, log, attribute="sex", baseline=same)
    mixes = dict(found.mixes.select("source", "value").rows())
    assert mixes == pytest.approx({"lists": 0.5, "baseline": 0, "clicks": 0}, abs=1e-6)
    reach = found.reach.filter(source="baseline").drop("source").rows()
    # Two of 40 items share everything, and one of 37 providers has it all.
    assert reach == [
        ("items", 40, 2 / 40, 1, pytest.approx(38 / 40)),
        ("providers", 37, 1 / 37, 1, pytest.approx(36 / 37)),
    ]


@pytest.mark.parametrize("moved", [0, 0.1])
def test_the_interval_of_a_mix_covers_the_truth(moved):
    random, even = np.random.default_rng(0), np.full(8, 1 / 8)
    other = even + np.array([moved, -moved, 0, 0, 0, 0, 0, 0])
    rows = [
        mix_distance(random.dirichlet(4 * even, 80), random.dirichlet(4 * other, 200), 0.95)
        for _ in range(300)
    ]
    assert np.mean([row["low"] <= moved <= row["high"] for row in rows]) >= 0.92
    assert np.mean([row["low"] > 0 for row in rows]) >= 8 * moved
