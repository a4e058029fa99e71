import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import DECIDED, HIRING_1, counts, one, people, selected, verdict

import evenhand as eh
from evenhand.stats.intervals import critical


def test_a_small_gap_with_a_low_ratio_is_not_within():
    callbacks = {"a": (157, 2435), "b": (235, 2435)}
    audit = selected(callbacks)
    assert audit.gaps["differs"][0]
    assert audit.gaps["high"][0] < 0.05
    assert one(audit.impact, group="a")["value"] == pytest.approx(0.668, abs=1e-3)
    assert verdict(audit) == audit.comparisons["verdict"][0] == "undecided"
    assert verdict(selected(callbacks, tolerance=0.05)) == "within"
    assert verdict(selected({"a": (1570, 24350), "b": (2350, 24350)})) == "exceeds"


def test_none_of_five_is_not_certainty():
    row = one(selected({"a": (0, 5), "b": (3, 5)}).rates, group="a")
    assert (row["low"], row["high"]) == pytest.approx((0, 0.434), abs=5e-4)


def test_identical_groups_have_a_gap_that_starts_at_zero():
    gap = selected(dict.fromkeys("abcde", (20, 40))).gaps.row(0, named=True)
    assert (gap["value"], gap["low"], gap["differs"]) == (0, 0, False)


def test_gaps_of_opposite_sign_do_not_cancel():
    audit = eh.audit(people({"a": (80, 10, 20, 90), "b": (60, 40, 40, 60)}), **DECIDED)
    assert one(audit.verdicts, criterion="separation")["value"] == pytest.approx(0.3)


def test_exactly_four_fifths_is_not_under_it():
    row = one(selected({"a": (3, 5), "b": (3, 4)}).impact, group="a")
    assert (row["value"], row["under_four_fifths"]) == (0.8, False)


def test_ratios_are_taken_on_the_favourable_decision():
    audit = selected({"a": (10, 100), "b": (40, 100)}, adverse=True)
    assert one(audit.impact, group="b")["value"] == pytest.approx(60 / 90)
    assert "negative" in audit.favourable


def test_no_one_selected_leaves_the_ratio_undefined():
    audit = selected({"a": (0, 500), "b": (0, 500)})
    assert audit.impact["value"].is_null().all()
    assert verdict(audit) == "undefined"


def test_a_group_with_no_positives_never_passes():
    groups = {"a": (0, 200, 0, 1800), "b": (8000, 1000, 2000, 9000), "c": (8000, 1000, 2000, 9000)}
    audit = eh.audit(counts(groups), count="n", **DECIDED)
    rate = one(audit.rates, group="a", metric="tpr")
    assert (rate["value"], rate["low"], rate["reason"]) == (None, None, "no positive outcomes")
    row = one(audit.verdicts, criterion="separation")
    assert row["verdict"] == "undefined"
    assert "'a' has no positive outcomes" in row["reason"]
    groups["c"] = (3000, 1000, 7000, 9000)
    assert verdict(eh.audit(counts(groups), count="n", **DECIDED), "separation") == "exceeds"


def test_outcomes_seen_only_for_the_selected_cannot_pass():
    table = counts(dict.fromkeys("ab", (40_000, 10_000, 10_000, 40_000)))
    table = table.with_columns(y=pl.when(pl.col("d") == 1).then("y"))
    audit = eh.audit(table, count="n", **DECIDED)
    tpr = one(audit.rates, group="a", metric="tpr")
    assert (tpr["value"], tpr["high"]) == (1, 1)
    assert tpr["low"] == pytest.approx(4 / 9, abs=0.005)
    assert verdict(audit) == "within"
    row = one(audit.verdicts, criterion="equal_opportunity")
    assert row["verdict"] == "undecided"
    assert "more rows of the same kind will not settle it" in row["reason"]
    assert "100,000 rows are without an outcome" in audit.notes[0]


@pytest.mark.parametrize("groups", [HIRING_1, {"a": (80, 30, 20, 170), "b": (70, 30, 30, 170)}])
def test_the_rows_that_it_asks_for_do_settle_it(groups):
    reason = one(eh.audit(people(groups), **DECIDED).verdicts, criterion="separation")["reason"]
    has, needs = (
        int(each.replace(",", ""))
        for each in re.search(r"with (\S+) rows; about (\S+)", reason).groups()
    )
    grown = counts(groups).with_columns(pl.col("n") * 1.25 * needs / has)
    assert verdict(eh.audit(grown, count="n", **DECIDED), "separation") != "undecided"


def test_intervals_for_two_large_groups_are_barely_wider_than_the_usual_one():
    audit = eh.audit(
        counts({"a": (700, 300, 300, 1700), "b": (500, 500, 500, 1500)}), count="n", **DECIDED
    )
    gap = one(audit.gaps, criterion="separation", metric="tpr")
    usual = 2 * critical(0.95, 2) * np.sqrt(0.7 * 0.3 / 1000 + 0.5 * 0.5 / 1000)
    assert 1 <= (gap["high"] - gap["low"]) / usual <= 1.05


def test_both_rates_of_a_criterion_are_covered_together():
    random, sizes = np.random.default_rng(3), np.array([10, 60, 2000])
    tpr, fpr, covered = np.array([0.7, 0.7, 0.7]), np.array([0.1, 0.2, 0.3]), []
    for _ in range(150):
        true, false = random.binomial(sizes, tpr), random.binomial(sizes, fpr)
        groups = dict(
            zip("abc", np.array([true, false, sizes - true, sizes - false]).T.tolist(), strict=True)
        )
        gaps = eh.audit(counts(groups), count="n", **DECIDED).gaps.filter(criterion="separation")
        covered.append(
            ((gaps["low"].to_numpy() <= [0, 0.2]) & (gaps["high"].to_numpy() >= [0, 0.2])).all()
        )
    assert np.mean(covered) >= 0.94


def test_the_reference_is_the_largest_group_unless_named():
    groups = {"a": (10, 100), "b": (100, 400), "c": (50, 100)}
    assert set(selected(groups).comparisons["reference"]) == {"b"}
    row = one(selected(groups, reference="C").comparisons, group="a")
    assert (row["reference"], row["value"], row["ratio"]) == (
        "c",
        pytest.approx(-0.4),
        pytest.approx(0.2),
    )
    with pytest.raises(eh.InputError, match="not a group"):
        selected(groups, reference="z")


def test_leaving_out_a_small_group_is_named_and_so_is_what_it_changes():
    groups = {"a": (2500, 5000), "b": (2480, 5000), "c": (10, 100)}
    for option in ({"min_group": 200}, {"min_share": 0.02}):
        audit = selected(groups, **option)
        assert verdict(audit) == "within"
        assert one(audit.impact, group="c")["rate"] == 0.1
        assert one(audit.impact, group="c")["value"] is None
        assert "'c' would also be under four-fifths" in audit.notes[1]
        assert "would go from met to not met" in audit.notes[1]


@given(st.lists(st.tuples(*[st.integers(0, 30)] * 4).filter(any), min_size=2, max_size=5))
def test_any_table_gives_sound_intervals_that_survive_saving(fours):
    audit = eh.audit(
        counts({f"g{at}": four for at, four in enumerate(fours)}), count="n", **DECIDED
    )
    for table in (audit.rates, audit.gaps, audit.comparisons, audit.impact):
        assert table.filter(
            (pl.col("low") > pl.col("value") + 1e-9) | (pl.col("high") < pl.col("value") - 1e-9)
        ).is_empty()
    again = eh.Audit.from_dict(audit.to_dict())
    assert again.to_dict() == audit.to_dict()
    assert str(again) == str(audit)
    assert max(map(len, str(audit).splitlines())) <= 80


def test_the_rows_that_it_asks_for_settle_the_impact_ratio_too():
    reason = selected({"a": (24, 341), "b": (22, 373)}).verdicts["reason"][0]
    growth = int(re.search(r"about (\S+)", reason)[1].replace(",", "")) / 341
    assert (
        verdict(selected({"a": (24 * growth, 341 * growth), "b": (22 * growth, 373 * growth)}))
        == "within"
    )
