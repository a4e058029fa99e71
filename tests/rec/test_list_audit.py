import numpy as np
import polars as pl
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from evenhand import rec
from evenhand.errors import InputError, RefusalError
from evenhand.rec.data.groups import UserGroups
from evenhand.rec.leakage import attacks, scoring
from evenhand.rec.leakage.attackers import ATTACKERS, cross_validated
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


def test_leakage_is_found_at_the_depth_where_it_is(result):
    verdicts = result.verdicts.select("source", "k", "verdict").rows()
    assert verdicts[:2] == [("lists", 1, "not detected"), ("lists", 2, "leaks")]
    assert result.verdict()["value"] == 1
    assert result.verdict()["control"] < 0.65
    assert result.verdict("popularity")["value"] == 0.5
    assert "reveal sex" in repr(result)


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
    vectors = np.random.default_rng(0).normal(size=(400, 4)).astype(np.float32)
    labels = (vectors[:, 0] * vectors[:, 1] > 0).astype(int)
    aucs = {
        name: scoring.macro_auc(cross_validated(each, vector_view(vectors), labels, 0), labels)[0]
        for name, each in ATTACKERS.items()
    }
    assert aucs["linear"] < 0.6
    assert min(aucs["kernel"], aucs["network"]) > 0.9


def test_attacking_the_users_that_an_eraser_was_fitted_on_is_invalid():
    vectors = np.random.default_rng(0).normal(size=(USERS, 32))
    erased = fit_eraser(vectors, np.eye(2)[SEX])(vectors).astype(np.float32)
    assert scoring.attack(vector_view(erased), SEX, 0.95, 0)[1]["verdict"] == "invalid"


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


def test_the_interval_covers_chance_when_there_is_nothing_to_find():
    def nearest_mean(view, known, labels, asked):
        means = np.stack([view.full[known][labels == code].mean(0) for code in (0, 1)])
        return view.full[asked] @ (means - means[::-1]).T

    random, covered = np.random.default_rng(0), []
    for seed in range(200):
        view = vector_view(random.normal(size=(USERS, 16)))
        value, error = scoring.macro_auc(cross_validated(nearest_mean, view, SEX, seed), SEX)
        covered.append(abs(value - 0.5) <= 1.96 * error * scoring.CROSS_VALIDATION_SPREAD)
    assert np.mean(covered) >= 0.93


def test_a_sample_of_very_many_users_keeps_a_small_group_whole():
    codes = np.repeat([0, 1], [50_000, 40])
    panel = attacks.choose_panel(UserGroups(("many", "few"), codes), "group", 0)
    assert np.bincount(codes[panel.users]).tolist() == [attacks.MOST_USERS - 40, 40]
