"""Each finding is one comparison, and says the fact first."""

import re

import faults
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from tables import DECIDED, counts, one, said, scored, selected, selections, verdict

import evenhand as eh
from evenhand.formatting import share_text

WITH_A_PAIR_OF_PEOPLE = {"a": (3034, 23736), "b": (3883, 27272), "c": (1, 2)}
TABLES = st.lists(
    st.tuples(*[st.integers(0, 8) | st.integers(0, 900)] * 4).filter(any), min_size=2, max_size=5
)


def test_a_named_pair_has_its_own_value_interval_and_test():
    found = one(selected(WITH_A_PAIR_OF_PEOPLE).findings)
    assert (found["group"], found["reference"], found["limiting"]) == ("a", "b", "c")
    assert found["p_value"] == pytest.approx(
        stats.fisher_exact([[3034, 20702], [3883, 23389]]).pvalue
    )
    assert found["low"] < found["difference"] == pytest.approx(3034 / 23736 - 3883 / 27272)
    assert found["high"] - found["low"] < 0.02


def test_a_tiny_group_is_not_the_benchmark_unless_it_is_surely_ahead():
    impact = selected(WITH_A_PAIR_OF_PEOPLE).impact
    assert set(impact["highest"]) == {"b"}
    assert not impact["under_four_fifths"].any()
    assert set(selected({"a": (100, 1000), "b": (4, 20)}).impact["highest"]) == {"a"}
    ahead = selected({"a": (100, 1000), "b": (18, 20)})
    assert set(ahead.impact["highest"]) == {"b"}
    assert "not met" in ahead.unmet("impact_ratio=0.8")[0]


def test_impact_follows_the_reference():
    audit = selected({"a": (1224, 1286), "b": (1065, 1337), "c": (13142, 14461)}, reference="c")
    assert audit.impact["shortfall"].round().to_list() == [0, 150, 0]
    assert audit.impact["value"][0] > 1


@pytest.mark.parametrize(
    "rule",
    [
        ("--score", "decile_score", "--threshold", 5),
        ("--decision", "score_text", "--selected", "Medium", "--selected", "High"),
    ],
)
def test_compas_fits_one_screen_and_tells_both_known_facts(real_data, cli, rule):
    flags = ("--group", "race", "--group", "sex", "--label", "two_year_recid", "--adverse", *rule)
    out = cli("audit", real_data / "compas/compas.csv", *flags).out
    assert len(out.splitlines()) <= 40
    text = " ".join(out.split())
    assert (
        "false positive rate is 1.9 times as high for 'African-American' as for 'Caucasian'" in text
    )
    assert "positive predictive values are close, 63.0% against 59.1%" in text
    full = cli("audit", real_data / "compas/compas.csv", *flags, "--full").out
    assert "at least 0." not in full
    assert "Where the criteria conflict" in full


def test_conflicts_are_worked_out_for_a_sure_pair_and_not_for_two_small_groups():
    fours = {
        "a": (1369, 805, 532, 990),
        "b": (505, 349, 461, 1139),
        "c": (6, 2, 3, 21),
        "d": (9, 3, 1, 5),
    }
    row = one(
        eh.audit(counts(fours), **DECIDED, count="n").conflicts,
        met="independence",
        broken="sufficiency",
    )
    assert (row["group"], row["reference"]) == ("a", "b")
    assert row["forced_gap"] == pytest.approx(1901 / 3696 - 966 / 2454)


def test_denials_read_as_denials_and_a_bare_value_has_its_column():
    table = selections({"yes": (96, 339), "no": (189, 2041)}).rename({"g": "afam", "d": "deny"})
    options = {"groups": "afam", "decision": "deny", "count": "n", "adverse": True}
    text = said(eh.audit(table, **options, decision_name="denied"), full=True)
    assert (
        "Group 'afam = yes' is denied 3.1 times as often as 'afam = no', 28.3% against 9.3%."
        in text
    )
    assert "Who is denied" in text
    assert "marked 'deny' 3.1 times" in said(eh.audit(table, **options))


def test_the_fact_comes_before_chance_and_the_verdict():
    text = said(selected({"Black": (157, 2435), "White": (235, 2435)}, decision_name="called back"))
    places = [
        text.index(each) for each in ("called back 0.67 times as often", "p < 0.001", "undecided")
    ]
    assert places == sorted(places)
    assert "Applicants Called back Rate Impact ratio Shortfall" in text


def test_each_model_has_its_own_head_count():
    rows = scored(6000).with_columns(late=pl.when(pl.col("id") < 1385).then("d"))
    audits = eh.audit(rows, groups="g", decision=["d", "late"], drop_missing=True)
    assert "2 audits, each of 1,385 to 6,000 people" in said(audits)
    assert audits.notes == ("late: 4,615 rows are left out for a missing value, as asked.",)


def test_rows_and_people_are_told_apart():
    audit = eh.audit(scored(3000).with_columns(who=pl.col("id") % 1234), **DECIDED, cluster="who")
    assert "3,000 rows of 1,234 people" in said(audit)
    assert "3,000 people" not in said(audit, full=True)


@pytest.mark.parametrize(
    "declined", ["Not Specified", "Prefer not to say", "Decline to self-identify"]
)
def test_a_declined_answer_is_no_group(declined):
    audit = selected({"White": (940, 2000), "Black": (450, 1000), declined: (96, 160)})
    assert one(audit.impact, group="Black")["value"] == pytest.approx(0.957, abs=5e-4)


def test_a_badly_served_unknown_group_is_a_finding_outside_the_verdict():
    known = {"a": (2555, 19005), "b": (2556, 19005)}
    audit = selected(known | {"?": (62, 1123)})
    assert verdict(audit) == "within"
    assert "'unknown g' is selected 0.41 times as often as the rest, 5.5% against 13.4%" in said(
        audit
    )
    assert len(selected(known | {"?": (150, 1123)}).findings) == 1


def test_a_large_gap_in_auc_is_a_finding():
    options = {"groups": "g", "label": "y", "score": "s", "threshold": 0.5}
    audit = eh.audit(scored(6000, skills=(1.3, 0.4)), **options)
    low, high = sorted(audit.auc["value"])
    assert f"The AUC is lower for 'g1' than for 'g0', {low:.3f} against {high:.3f}" in said(audit)
    assert "AUC" not in said(eh.audit(scored(6000, skills=(1.3, 1.3)), **options))


def test_a_jump_in_the_latest_period_is_a_finding():
    gaps = [0.03] * 11 + [0.12]
    table = pl.concat(
        selections({"a": (400, 1000), "b": (round(400 - 1000 * gap), 1000)}).with_columns(
            month=at + 1
        )
        for at, gap in enumerate(gaps)
    )
    text = said(eh.audit(table, groups="g", decision="d", count="n", period="month"))
    assert "The latest period changed" in text
    assert "is -12.0 points in 12, against -3.0 before" in text
    assert "No gap" not in text


def test_periods_that_share_people_raise_few_false_alarms():
    options = {"groups": "g", "decision": "d", "period": "period", "cluster": "person"}
    rows = [one(eh.audit(faults.panel(seed), **options).drift) for seed in range(40)]
    assert sum(row["trend"] != "not established" or row["changed"] for row in rows) <= 4


@given(
    TABLES,
    st.sampled_from(
        [{}, {"adverse": True, "min_ratio": 0.8}, {"tolerance": 0.1, "reference": "g1"}]
    ),
)
def test_every_figure_in_a_finding_is_a_cell_for_the_groups_that_it_names(fours, options):
    audit = eh.audit(
        counts({f"g{at}": four for at, four in enumerate(fours)}), **DECIDED, count="n", **options
    )
    for row in audit.findings.filter(kind="rate").to_dicts():
        cells = [
            one(audit.rates, group=row[each], metric=row["metric"])
            for each in ("group", "reference")
        ]
        rates = [1 - cell["value"] if row["complement"] else cell["value"] for cell in cells]
        assert [row["value"], row["reference_value"]] == pytest.approx(rates)
        assert row["low"] - 1e-9 <= rates[0] - rates[1] <= row["high"] + 1e-9
        table = [[cell["count"], cell["total"] - cell["count"]] for cell in cells]
        assert row["p_value"] == pytest.approx(
            stats.fisher_exact(table).pvalue, rel=1e-4, abs=1e-12
        )
        fact = row["text"].partition(". ")[0]
        assert re.findall(r"'(g\d)'", fact) == [row["group"], row["reference"]]
        assert re.findall(r"[\d.]+%", fact) == [
            share_text(row["value"]),
            share_text(row["reference_value"]),
        ]
        if times := re.search(r"([\d.,]+) times as", fact):
            assert float(times[1].replace(",", "")) == pytest.approx(
                rates[0] / rates[1], rel=0.05, abs=0.005
            )
        assert "beyond chance" not in row["text"] or row["p_value"] < 0.05
        if row["verdict"] == "exceeds" and row["limit"] == "difference":
            assert max(row["low"], -row["high"]) > audit.tolerance
        if row["verdict"] == "exceeds" and row["limit"] == "ratio":
            assert row["ratio_low"] > 1.25 or row["ratio_high"] < 0.8
    for row in audit.verdicts.to_dicts():
        deciding = one(audit.findings, criterion=row["criterion"], verdict=row["verdict"])
        assert row["reason"].startswith(deciding["text"])


KINDS = [
    {"decision": "d", "label": "y", "metrics": ["f1", "mcc"]},
    {"decision": "d", "control": "k", "label": "y", "weight": "w"},
    {"decision": "d", "period": "k", "cluster": "who"},
    {"score": "s", "label": "y"},
    {"score": "s", "label": "gaps", "adverse": True},
    {"score": "s", "label": "gaps", "threshold": 0.5, "by": "k"},
    {"prediction": "s", "label": "w"},
    {"score": "s", "groups": ["g", "k"], "preset": "nyc-ll144"},
    {"score": "s", "label": "y", "threshold": 0.5, "groups": ["g", "k"], "min_group": 2},
]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "-".join(kind))
@given(
    st.integers(0, 10_000),
    st.sampled_from([8, 25, 300]),
    st.sampled_from([{}, {"min_ratio": 0.7}, {"tolerance": 0.4}]),
)
@settings(max_examples=12)
def test_any_rows_give_sentences_that_can_be_read_aloud(kind, seed, rows, standard):
    random = np.random.default_rng(seed)
    g = np.append(
        ["a", "a", "b", "b"],
        random.choice(["a", "b", "c", "?"], rows - 4, p=[0.6, 0.3, 0.04, 0.06]),
    )
    s = (random.random(rows) ** np.where(g == "b", random.choice([1, 4]), 1)).round(
        random.choice([0, 1, 9])
    )
    y = random.random(rows) < s * random.choice([0, 0.2, 1])
    table = {
        "g": g,
        "s": s,
        "y": y,
        "d": s > random.choice([0.1, 0.6, 2]),
        "k": np.arange(rows) % 2,
    }
    table |= {"w": random.uniform(1, 9, rows), "who": random.integers(rows, size=rows)}
    table["gaps"] = np.where(random.random(rows) < 0.2, np.nan, y)
    result = eh.audit(table, **{"groups": "g", **kind, **standard})
    for text in (
        result.summary(),
        result.summary(full=True),
        result.summary(full=True, show_small=True),
    ):
        assert max(map(len, text.splitlines())) <= 80
        assert not re.search(
            r"\b(nan|inf|None|exceeds)\b|(?<![\d,.])1 (rows|people|groups)|…", text
        )
    assert str(type(result).from_dict(result.to_dict())) == str(result)
