import json

import numpy as np
import polars as pl
import pytest
from tables import DECIDED, HIRING_1, SCORED, counts, one, outcome_of, people, scored, written_out

import evenhand as eh

ROWS = scored(8000)
RARE = scored(20_000, base_rates=(0.01, 0.02), skills=(0.6, 0.6))
MODES = [{"confidence": None}, {}, {"tolerance": 0.12}]


def repaired(rows=ROWS, criterion="separation", **options):
    return eh.repair(rows, criterion=criterion, **SCORED | options)


@pytest.mark.parametrize("mode", MODES)
def test_the_current_share_is_kept(mode):
    edge = RARE["s"].quantile(0.9)
    policy = repaired(RARE, "independence", threshold=edge, **mode)
    assert outcome_of(policy, RARE)["share"] == pytest.approx((RARE["s"] >= edge).mean())


def test_a_nearly_constant_rule_is_refused_unless_asked_for():
    with pytest.raises(eh.RefusalError, match=r"nearly constant.*`costs`.*`budget`"):
        repaired(RARE)
    assert outcome_of(repaired(RARE, costs=(1, 1)), RARE)["share"] < 0.01
    assert outcome_of(repaired(RARE, budget=0.2), RARE)["share"] == pytest.approx(0.2)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("adverse", [False, True])
def test_the_tables_describe_what_the_policy_really_does(mode, adverse):
    rows = ROWS.with_columns(g=pl.when(pl.col("id") > 99).then("g"))
    policy = repaired(rows, threshold=0.5, adverse=adverse, **mode)
    for metric in ("selection_rate", "tpr", "fpr"):
        expected = outcome_of(policy, rows)["rates"].sort("g", nulls_last=True)[metric]
        np.testing.assert_allclose(
            policy.rates.filter(metric=metric)["fitted"], expected, atol=1e-7
        )
    own = rows.with_columns(p=policy.probability(rows)).filter(g="g1").sort("s", descending=True)
    change = (own["p"] - own["d"]) * (-1 if adverse else 1)
    plain = (own["p"].sum() - np.arange(len(own))).clip(0, 1)
    row = one(policy.groups, group="g1")
    assert (row["gained"], row["lost"]) == pytest.approx(
        (change.clip(0).sum(), (-change).clip(0).sum()), abs=1e-3
    )
    assert row["left_to_chance"] == pytest.approx((own["p"] - plain).abs().mean(), abs=1e-3)
    unknown = rows.filter(pl.col("g").is_null())
    assert (policy.probability(unknown) == unknown["d"].to_numpy()).all()
    assert max(map(len, str(policy).splitlines())) <= 80


@pytest.mark.parametrize("mode", MODES)
def test_independence_needs_no_outcomes(mode):
    policy = repaired(criterion="independence", label=None, budget=0.3, **mode)
    found = outcome_of(policy, ROWS)
    assert found["share"] == pytest.approx(0.3)
    assert found["selection_rate"] <= mode.get("tolerance", 0.002)
    assert policy.groups["left_to_chance"].max() < 0.005
    assert "selection" in str(policy)


def test_without_outcomes_the_fewest_decisions_change():
    rows = people(HIRING_1)
    policy = eh.repair(rows, groups="g", decision="d", criterion="independence", confidence=None)
    assert policy.groups.select("gained", "lost").rows() == [(12, 0), (0, 12)]


def test_a_rule_that_already_meets_the_request_is_said_to_and_left_alone():
    rows = people(HIRING_1)
    for mode in ({"confidence": None}, {}):
        policy = eh.repair(rows, criterion="separation", **DECIDED, **mode)
        assert policy.already_met
        assert str(policy).startswith("The current rule already meets")
        np.testing.assert_allclose(policy.probability(rows), rows["d"], atol=0.02)
    assert not repaired(threshold=0.5, tolerance=0.1).already_met
    assert repaired(threshold=0.5, tolerance=0.6).already_met


def test_a_group_with_no_positives():
    rows = ROWS.with_columns(
        g=pl.when(pl.col("id") < 60, pl.col("y") == 0).then(pl.lit("none")).otherwise("g")
    )
    assert (
        outcome_of(repaired(rows, "independence", confidence=None), rows)["selection_rate"] < 1e-6
    )
    with pytest.raises(eh.RefusalError, match=r"undefined for 'none'.*min_group"):
        repaired(rows, tolerance=0.1)
    leaning = repaired(rows)
    assert leaning.bound > 0.5
    assert "borrowed from the pool" in leaning.notes[0]


def test_missing_outcomes_are_refused_unless_dropped():
    rows = ROWS.with_columns(y=pl.when(pl.col("id") >= 10).then("y"))
    with pytest.raises(eh.InputError, match=r"10 rows have no outcome.*drop_unlabelled"):
        repaired(rows)
    policy = repaired(rows, drop_unlabelled=True)
    assert policy.rule.curves == repaired(ROWS[10:]).rule.curves
    assert "10 rows are left out" in policy.notes[0]


@pytest.mark.parametrize("mode", MODES)
def test_counts_and_order_make_no_difference(mode):
    table = ROWS.with_columns((pl.col("s") * 10).ceil()).group_by("g", "y", "s").len("n")
    rows = written_out(table).sample(fraction=1, shuffle=True, seed=0)
    assert repaired(table, count="n", **mode).rule.curves == repaired(rows, **mode).rule.curves


def test_weights_count_in_the_rates():
    table = counts(HIRING_1).with_columns(w=pl.col("n") / 7)
    policy = eh.repair(table, weight="w", criterion="independence", confidence=None, **DECIDED)
    assert policy.rates.filter(metric="selection_rate")["fitted"].to_list() == pytest.approx(
        [0.35, 0.35]
    )


def test_a_reversed_score_gives_the_same_decisions():
    backward = ROWS.with_columns(s=-pl.col("s"))
    with pytest.raises(eh.InputError, match=r"AUC.*`reverse`"):
        repaired(backward)
    np.testing.assert_allclose(
        repaired(backward, reverse=True, threshold=-0.5).probability(backward),
        repaired(threshold=0.5).probability(ROWS),
    )


def test_several_criteria_each_keep_their_tolerance():
    policy = repaired(
        criterion=["independence", "equal_opportunity"], tolerance=[0.15, 0.02], confidence=None
    )
    found = outcome_of(policy, ROWS)
    assert found["selection_rate"] <= 0.15 + 1e-7
    assert found["tpr"] <= 0.02 + 1e-7
    with pytest.raises(eh.RefusalError, match="conflict"):
        repaired(criterion=["independence", "separation"], threshold=0.5)


@pytest.mark.parametrize(
    "options", [{"tolerance": 0.08}, {"tolerance": 0.02, "confidence": None}, {}]
)
def test_deterministic_rules_need_no_draws_and_show_their_price(options):
    rows = scored(20_000, base_rates=(0.2, 0.3, 0.4, 0.5), skills=(1.5,) * 4)
    policy = repaired(rows, "equal_opportunity", deterministic=True, threshold=0.5, **options)
    found = outcome_of(policy, rows)
    assert set(policy.probability(rows)) == {0, 1} == set(policy.decide(rows))
    assert found["tpr"] <= options.get("tolerance", 0.01)
    assert found["share"] == pytest.approx(rows["d"].mean(), abs=0.005)
    drawn = repaired(rows, "equal_opportunity", threshold=0.5, **options)
    assert found["accuracy"] >= outcome_of(drawn, rows)["accuracy"] - 0.002
    assert "price of having no draws" in policy.notes[0]


def test_plain_thresholds_that_cannot_do_it_say_what_they_can():
    with pytest.raises(
        eh.RefusalError, match=r"No plain thresholds.*`tolerance=0\.\d+`.*`deterministic`"
    ):
        repaired(deterministic=True, tolerance=0.001, confidence=None, threshold=0.5)


def test_a_floor_levels_up():
    before = ROWS.group_by("g").agg(pl.col("d").filter(pl.col("y") == 1).mean()).sort("g")["d"]
    policy = repaired(
        criterion="equal_opportunity", threshold=0.5, floor=before.max(), confidence=None
    )
    assert outcome_of(policy, ROWS)["rates"]["tpr"].min() >= before.max() - 1e-7
    assert "fall for no group" in " ".join(str(policy).split())
    alone = repaired(criterion=None, floor={"tpr": 0.9})
    assert 0.9 < outcome_of(alone, ROWS)["rates"]["tpr"].min() < 0.93
    assert "TPR at least 0.9" in str(alone)
    with pytest.raises(eh.RefusalError, match="floor"):
        repaired(criterion="independence", floor=0.6, budget=0.3)


def test_levelling_down_is_named():
    policy = repaired(criterion="independence", threshold=0.5, budget=0.1)
    assert "This levels down" in str(policy)
    assert "unlawful in some settings" in str(policy)


def test_a_policy_holds_no_ones_score():
    document = json.dumps(repaired(ROWS[:300]).to_dict())
    assert not any(repr(score) in document for score in ROWS["s"][:300])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "sufficiency"}, "`calibrate`"),
        ({"criterion": "seperation"}, "Did you mean 'separation'"),
        ({"criterion": None}, "Name the `criterion`"),
        ({"tolerance": [0.1, 0.2]}, "one for each"),
        ({"costs": (0, 0)}, "not both 0"),
        ({"budget": 30}, "give 0.3"),
        ({"label": None, "threshold": 0.5}, "Only independence"),
        ({"label": None, "criterion": "independence"}, "how many to select"),
        ({"threshold": [0.1, 0.2]}, "at most one"),
        ({"by": "d"}, "no option `by`"),
    ],
)
def test_bad_requests_name_their_cause(options, message):
    with pytest.raises(eh.InputError, match=message):
        repaired(**options)


def test_a_floor_that_only_few_rules_meet_is_found():
    rows = scored(200_000, base_rates=(0.03, 0.03), skills=(2.5, 2.5))
    policy = eh.repair(
        rows, **SCORED, criterion="equal_opportunity", tolerance=0.05, budget=0.05, floor=0.5
    )
    assert outcome_of(policy, rows)["rates"]["tpr"].min() > 0.5
