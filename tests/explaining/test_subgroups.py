"""`subgroups` against brute force, and on simulated people with and without a planted subgroup."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit
from tables import said, written_out

import evenhand as eh
from evenhand.explaining.subgroups.search import Search
from evenhand.stats.searching import after_selection, skew_corrected

FEATURES = ["sex", "degree", "age", "region"]
PLANTED = (pl.col("sex") == "F") & (pl.col("degree") == "yes") & (pl.col("age") >= 60)
RULE = "sex is F and degree is yes and age is 60 or more"


def people(seed=0, rows=20_000):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "sex": random.choice(["F", "M"], rows),
            "degree": random.choice(["no", "yes"], rows),
            "age": random.integers(20, 70, rows),
            "region": random.choice(list("NESW"), rows),
            "u": random.random(rows),
            "v": random.random(rows),
            "noise": random.normal(size=rows),
        }
    ).with_columns(y=pl.col("v") < 0.5)


def erring(rows, chance):
    return rows.with_columns(d=pl.col("y") ^ (pl.col("u") < chance))


def search(rows, **options):
    return eh.subgroups(rows, **{"features": FEATURES, "label": "y", "decision": "d"} | options)


@pytest.mark.parametrize(
    ("columns", "options", "truth"),
    [
        ({"d": pl.col("y") ^ (pl.col("u") < 0.2 + 0.2 * PLANTED)}, {}, 0.4),
        ({"d": pl.col("u") < 0.2 + 0.25 * (PLANTED & ~pl.col("y"))}, {"metric": "fpr"}, 0.45),
        ({"d": pl.col("u") > 0.2 + 0.25 * (PLANTED & pl.col("y"))}, {"metric": "fnr"}, 0.45),
        ({"d": pl.col("u") < 0.5 - 0.2 * PLANTED}, {"label": None}, 0.3),
        ({"d": pl.col("u") < 0.3 + 0.2 * PLANTED}, {"label": None, "adverse": True}, 0.5),
        ({"s": 0.5 + 0.2 * PLANTED}, {"decision": None, "score": "s"}, -0.2),
        (
            {"p": pl.col("noise") * (1 + PLANTED), "y": 0},
            {"decision": None, "prediction": "p"},
            1.596,
        ),
        (
            {"p": pl.col("noise") - 0.5 * PLANTED, "y": 0},
            {"decision": None, "prediction": "p", "metric": "mean_error"},
            -0.5,
        ),
    ],
)
def test_a_planted_subgroup_is_found_once(columns, options, truth):
    rows = people().with_columns(**columns)
    who = search(rows, **options)
    (found,) = who.table.to_dicts()
    assert found["rule"] == RULE
    assert found["low"] < truth < found["high"]
    np.testing.assert_array_equal(who.members(rows, 0), rows.select(PLANTED).to_series())
    assert found["people"] == who.members(rows).sum()


def test_two_subgroups_are_both_found_and_a_pocket_within_a_wide_one_is_named():
    chance = (
        0.1
        + 0.2 * PLANTED
        + 0.15 * ((pl.col("region") == "N") & (pl.col("age") < 30))
        + 0.08 * (pl.col("sex") == "F")
    )
    who = search(erring(people(rows=60_000), chance), top=2)
    assert set(who.table["rule"]) >= {RULE}
    assert "age is under 30 and region is N" in " ".join(who.table["rule"])


def test_with_nothing_to_find_it_says_what_it_could_have_missed():
    who = search(erring(people(), 0.2))
    assert who.table.is_empty()
    assert "No subgroup was found" in said(who)
    assert "could have missed" in said(who)
    with pytest.raises(eh.InputError, match="No subgroup"):
        who.members(people(), 0)
    # The planted subgroup is a twentieth of everyone.
    size = who.sensitivity.filter(share=0.05)["difference"].item()
    found = [
        len(search(erring(people(seed), 0.2 + size * PLANTED), top=1).table) for seed in range(30)
    ]
    assert 20 <= sum(found) <= 29


def test_clusters_are_not_taken_for_subgroups():
    def alarms(**options):
        households = (
            erring(people(seed, 1000), 0.2).with_row_index("home").with_columns(n=6)
            for seed in range(20)
        )
        return sum(len(search(written_out(each), top=1, **options).table) for each in households)

    assert alarms() >= 18
    assert alarms(cluster="home") <= 2


def test_a_rare_outcome_that_is_calibrated_raises_no_alarm():
    samples = (
        people(seed, 5000).with_columns(s=expit(pl.col("age") / 12 - 8)) for seed in range(30)
    )
    found = [
        search(each.with_columns(y=pl.col("u") < pl.col("s")), decision=None, score="s")
        for each in samples
    ]
    assert sum(len(each.table) > 0 for each in found) <= 3


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 3))
def test_every_candidates_count_is_that_of_its_words(seed, depth):
    rows = erring(people(seed, 400), 0.3).with_columns(
        pl.when(pl.col("noise") < 1.2).then(pl.col("age", "region")).name.keep()
    )
    searches = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Search, "found", lambda self, most: searches.append(self) or [])
        search(rows, depth=depth, min_group=5)
    candidates, sums = searches[0].candidates, searches[0].sums
    for place in range(0, candidates.starts[-1], 7):
        own = rows
        for each in candidates.conditions(candidates.rule(place)):
            column = pl.col(each.column)
            if each.value is None:
                own = own.filter(column.is_between(each.start or 0, each.end or 99, closed="left"))
            else:
                own = own.filter(
                    column.is_null() if "missing" in each.words else column == each.value
                )
        errors = sums["excess"][place] + sums["people"][place] * searches[0].cases.mean
        assert (sums["people"][place], errors) == pytest.approx(
            (len(own), (own["d"] != own["y"]).sum()), abs=1e-6
        )


def test_counts_files_and_the_command_agree(cli, tmp_path):
    rows = erring(people(), 0.2 + 0.3 * PLANTED)
    expected = search(rows).table.drop("p_value")
    rows.group_by(*FEATURES, "y", "d").len("n").write_csv(path := tmp_path / "counts.csv")
    flags = [
        "--group",
        "sex",
        "--features",
        "degree,age,region",
        "--label",
        "y",
        "--decision",
        "d",
        "--count",
        "n",
    ]
    assert cli("subgroups", path, *flags, "--json", tmp_path / "who.json").status == 0
    loaded = eh.load(tmp_path / "who.json", eh.Subgroups)
    assert_frame_equal(loaded.table.drop("p_value"), expected, rel_tol=1e-3)
    assert pl.read_csv(path).filter(loaded.members(path, 0))["n"].sum() == expected["people"][0]


def test_the_tail_of_a_rare_rate_is_not_understated():
    counts = np.arange(12, 22)
    z = (counts - 5) / np.sqrt(4.95)
    exact = stats.norm.isf(
        stats.binom.sf(counts - 0.5, 500, 0.01) - stats.binom.pmf(counts, 500, 0.01) / 2
    )
    np.testing.assert_allclose(skew_corrected(z, 0.98 / np.sqrt(4.95)), exact, atol=0.12)
    assert (z - exact).max() > 1.5


@pytest.mark.parametrize("mean", [2.5, 4, 7])
def test_the_interval_covers_given_that_it_was_reported(mean):
    scores = stats.truncnorm.rvs(4 - mean, np.inf, mean, size=400, random_state=0)
    estimate, low, high = np.array([after_selection(each, 4, 0.95) for each in scores]).T
    assert np.mean((low <= mean) & (mean <= high)) > 0.92
    assert abs(estimate.mean() - mean) <= max(abs(scores.mean() - mean) - 0.1, 0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": []}, "`features`"),
        ({"features": [f"x{at}" for at in range(60)]}, "limit is 5,000. Name fewer"),
        (
            {
                "features": ["u", "v", "noise"],
                "bins": dict.fromkeys(["u", "v", "noise"], range(20)),
            },
            "candidate subgroups",
        ),
        ({"metric": "miscalibration"}, "needs a `score`"),
        ({"metric": "fpr", "label": None}, "in `label`"),
        ({"decision": None, "score": "age"}, "not from 0 to 1"),
        ({"bins": {"sex": [1]}}, "hold numbers"),
        ({"min_group": 400}, "No subgroup has 400"),
        ({"depth": 4}, "from 1 to 3"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(eh.InputError, match=message):
        search(erring(people(rows=500), 0.2), **options)
