"""Ordinary inputs that are easy to get wrong."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import DECIDED, HIRING_1, SCORED, one, people, scored

import evenhand as eh

ROWS = people(HIRING_1)


def groups_of(values, **options):
    rows = {"g": values, "d": [at % 2 for at in range(len(values))]}
    return eh.audit(rows, groups="g", decision="d", **options)


def sizes(audit):
    return dict(audit.groups.select("group", "people").rows())


@pytest.fixture(params=["polars", "lazy", "pandas", "arrow", "dict", "csv", "parquet"])
def contain(request, tmp_path):
    def contained(rows):
        if request.param in ("csv", "parquet"):
            getattr(rows, f"write_{request.param}")(path := tmp_path / f"rows.{request.param}")
            return path
        convert = {
            "polars": rows.clone,
            "lazy": rows.lazy,
            "pandas": rows.to_pandas,
            "arrow": rows.to_arrow,
        }
        return convert.get(request.param, lambda: rows.to_dict(as_series=False))()

    return contained


def test_every_container_gives_the_same_audit(contain):
    rows = scored(500).with_columns(g=pl.when(pl.col("id") > 9).then("g"))
    options = {"threshold": 0.5, **SCORED}
    assert eh.audit(contain(rows), **options).to_dict() == eh.audit(rows, **options).to_dict()


@pytest.mark.parametrize(("column", "role"), [("s", "score"), ("d", "decision")])
@pytest.mark.parametrize("gap", [None, float("nan")])
def test_a_missing_score_or_decision_is_an_error_or_is_dropped_and_counted(
    contain, column, role, gap
):
    holes = pl.when(pl.col("id").is_in([6, 40])).then(gap).otherwise(pl.col(column).cast(float))
    data = contain(scored(100).with_columns(holes.alias(column)))
    options = {"groups": "g", role: column}
    place = "" if isinstance(data, pl.LazyFrame) else ", first at (row 7|line 8)"
    with pytest.raises(
        eh.InputError, match=f"'{column}' has 2 values that are missing{place}.*drop_missing"
    ):
        eh.audit(data, **options)
    audit = eh.audit(data, drop_missing=True, **options)
    assert audit.rows == 98
    assert audit.notes[0].startswith("2 rows are left out")


def test_words_need_their_positive_value_named():
    rows = ROWS.with_columns(
        d=pl.col("d").replace_strict({1: "approve", 0: "deny"}), y=2 - pl.col("y")
    )
    with pytest.raises(eh.InputError, match=r"'1', '2'.*`positive`"):
        eh.audit(rows, **DECIDED)
    with pytest.raises(eh.InputError, match=r"'approve', 'deny'.*`selected`"):
        eh.audit(rows, positive=1, **DECIDED)
    with pytest.raises(eh.InputError, match="Did you mean 'approve'"):
        eh.audit(rows, positive=1, selected="aprove", **DECIDED)
    assert eh.audit(rows, positive=1, selected="APPROVE", **DECIDED).rates.equals(
        eh.audit(ROWS, **DECIDED).rates
    )


def test_named_values_that_look_alike_need_not_all_occur():
    rows = {"g": list("aabb"), "d": ["grade 1", "grade 3", "grade 1", "grade 3"]}
    assert eh.audit(rows, groups="g", decision="d", selected="grade 1").rates[
        "value"
    ].to_list() == [0.5, 0.5]


@pytest.mark.parametrize("rows", [300, 60_000])
def test_scores_given_as_decisions(rows):
    with pytest.raises(eh.InputError, match="`score`, with a `threshold`"):
        eh.audit(scored(rows), groups="g", decision="s")


def test_unknown_groups_are_counted_and_left_out():
    audit = groups_of(["a", "a", "b", "b", None, "?", "Unknown", " "])
    assert sizes(audit) == {"a": 2, "b": 2, "unknown": 4}
    assert audit.comparisons["group"].to_list() == ["b"]
    assert "4 rows are of unknown g" in audit.notes[0]
    assert sizes(groups_of(["a", "Unknown", "x", None], unknown="x")) == {
        "a": 1,
        "Unknown": 1,
        "(missing)": 2,
    }


def test_lookalike_groups_stay_apart(contain):
    rows = pl.DataFrame({"g": ["NA", "None", "01", "1", "nan"], "d": [0, 1, 0, 1, 1]})
    assert set(sizes(eh.audit(contain(rows), groups="g", decision="d"))) == set(rows["g"])


def test_spellings_merge_under_the_commonest():
    assert sizes(groups_of(["Female", "female ", "FEMALE", "Female", "m"])) == {"Female": 4, "m": 1}


def test_names_that_differ_only_in_punctuation_are_pointed_out():
    assert "'Male', 'Male.' are kept apart" in groups_of(["Male", "Male.", "Female"]).notes[0]


def test_bins_merges_and_the_intersection():
    rows = {"age": [20, 25, 44.9, 45, None, 70], "race": list("ABCABC"), "d": [0, 1, 0, 1, 0, 1]}
    audit = eh.audit(
        rows,
        groups=["age", "race"],
        decision="d",
        bins={"age": [45, 25]},
        merge={"race": {"Other": ["b", "C"]}},
    )
    assert audit.groups.filter(attribute="age")["group"].to_list() == [
        "under 25",
        "25 to under 45",
        "45 and over",
        "unknown",
    ]
    assert one(audit.groups, attribute="race", group="Other")["people"] == 4
    assert one(audit.groups, group="25 to under 45 × Other")["people"] == 2
    assert ["25 to under 45", "Other"] in [row["group"] for row in audit.to_dict()["rates"]]


def test_series_with_different_indexes():
    with pytest.raises(eh.InputError, match="index"):
        eh.audit(
            {"g": pd.Series(["a", "b"]), "d": pd.Series([0, 1], index=[1, 0])},
            groups="g",
            decision="d",
        )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS.filter(g="F"), {}, "nothing to compare"),
        (ROWS.clear(), {}, "nothing to compare"),
        (ROWS, {"min_group": 500}, "Lower `min_group`"),
        (ROWS, {"min_group": 0.02}, "min_share"),
        (ROWS.with_columns(g=pl.int_range(200)), {"bins": {"g": [9]}, "unknown": 99}, "empty"),
        (ROWS, {"tolerance": 5}, "For 5%, give 0.05"),
        (ROWS, {"confidence": 95}, "For 95%, give 0.95"),
        (ROWS, {"wieght": "y"}, "Did you mean 'weight'"),
        (ROWS, {"threshold": 0.5}, "apply to a score"),
        (ROWS, {"bins": {"age": [3]}}, "not in `groups`"),
        (ROWS, {"merge": {"g": {"x": ["Z"]}}}, "never has"),
        (
            ROWS.with_columns(w=pl.col("y") - 1),
            {"weight": "w"},
            "'w' has 100 values that are negative",
        ),
        (ROWS.with_columns(w=pl.lit("many")), {"count": "w"}, "not a finite number"),
        (ROWS.with_columns(g=pl.int_range(200)), {}, "looks like an id"),
        (scored(60_000).with_columns(g="id"), {}, "looks like an id"),
        (scored(9000).with_columns(g=pl.col("id") // 3), {}, "limit is 2,000"),
    ],
)
def test_bad_input_names_its_cause(rows, options, message):
    with pytest.raises(eh.InputError, match=message):
        eh.audit(rows, **DECIDED | options)


def test_weights_move_rates_but_add_no_evidence():
    plain = eh.audit(ROWS, **DECIDED).rates
    scaled = eh.audit(ROWS.with_columns(w=pl.lit(1000.0)), weight="w", **DECIDED).rates
    np.testing.assert_allclose(
        scaled.select("value", "low", "high"), plain.select("value", "low", "high")
    )
    weighted = eh.audit(ROWS.with_columns(w=1 + pl.col("d")), weight="w", **DECIDED)
    assert one(weighted.rates, group="F", metric="selection_rate")["value"] == pytest.approx(
        46 / 123
    )


def test_weighted_intervals_cover_when_weights_go_with_the_decision():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        # Those selected are a tenth as likely to be sampled, and weighted up to match.
        d = random.random(1000) < 0.02 / 0.82
        rates = eh.audit(
            {"g": np.arange(1000) % 2, "d": d, "w": 1 + 9 * d}, groups="g", decision="d", weight="w"
        ).rates
        covered += ((rates["low"] <= 0.2) & (rates["high"] >= 0.2)).to_list()
    assert np.mean(covered) >= 0.92


def test_clusters_restore_coverage():
    random, covered = np.random.default_rng(0), {None: [], "patient": []}
    for _ in range(100):
        patient = np.repeat(np.arange(200), random.geometric(0.2, 200))
        d = random.random(len(patient)) < random.beta(0.6, 1.4, 200)[patient]
        for cluster, seen in covered.items():
            rates = eh.audit(
                {"g": patient % 2, "d": d, "patient": patient},
                groups="g",
                decision="d",
                cluster=cluster,
            ).rates
            seen += ((rates["low"] <= 0.3) & (rates["high"] >= 0.3)).to_list()
    assert np.mean(covered[None]) < 0.85
    assert np.mean(covered["patient"]) >= 0.93


@pytest.mark.parametrize("reverse", [False, True])
def test_rows_repeated_within_a_cluster_add_nothing(reverse):
    rows, options = scored(400), {"threshold": 0.5, "reverse": reverse, **SCORED}
    once = eh.audit(rows, **options)
    thrice = eh.audit(pl.concat([rows] * 3), cluster="id", **options)
    for name in ("rates", "gaps", "auc", "score_sufficiency"):
        np.testing.assert_allclose(
            *(getattr(each, name).select("low", "high") for each in (once, thrice)), atol=1e-9
        )


def test_clusters_of_unrelated_rows_cost_little():
    rows = scored(20_000).with_columns(house=pl.col("id") // 10)
    widths = [
        eh.audit(rows, cluster=cluster, **DECIDED).rates.select(pl.col("high") - pl.col("low"))
        for cluster in (None, "house")
    ]
    assert (widths[1] / widths[0]).max().item() < 1.1


def test_single_precision_scores_tied_at_the_threshold_are_at_it():
    rows = scored(60_000).with_columns(pl.col("s").round(1).cast(pl.Float32))
    expected = rows["s"].to_numpy() >= 0.7
    assert eh.audit(rows, threshold=0.7, **SCORED).impact["count"].sum() == expected.sum()
    policy = eh.repair(rows, threshold=0.7, criterion="independence", **SCORED)
    assert policy.probability(rows).mean() == pytest.approx(expected.mean())


def test_a_rule_that_decides_everyone_alike_does_not_pass_quietly():
    rows = scored(500)
    with pytest.raises(eh.InputError, match=r"For 50%, give 0\.5"):
        eh.audit(rows, threshold=50, **SCORED)
    assert "Everyone has the same decision" in eh.audit(rows, threshold=1, **SCORED).notes[0]
    with pytest.raises(eh.RefusalError, match="selects none"):
        eh.repair(rows, threshold=1, criterion="separation", **SCORED)
    seen_if_selected = rows.with_columns(y=pl.when(pl.col("d") == 1).then("y"))
    with pytest.raises(eh.InputError, match="only one kind of decision"):
        eh.audit(seen_if_selected, drop_unlabelled=True, threshold=0.5, **SCORED)


def test_a_result_is_never_saved_over_its_input(tmp_path):
    ROWS.write_csv(path := tmp_path / "rows.csv")
    with pytest.raises(eh.InputError, match="never written over"):
        eh.audit(path, **DECIDED).save(path)


@pytest.mark.parametrize(
    ("count", "message"), [("1.250", "ambiguous"), ("25%", "should count people")]
)
def test_counts_that_may_not_be_counts(count, message, tmp_path):
    (path := tmp_path / "rows.csv").write_text(f"g,d,n\nF,1,300\nF,0,{count}\nM,1,400\nM,0,900\n")
    with pytest.raises(eh.InputError, match=message):
        eh.audit(path, groups="g", decision="d", count="n")


def test_a_column_of_yes_or_blank_is_not_to_be_dropped():
    with pytest.raises(eh.InputError, match="a blank probably means the other"):
        eh.audit({"g": ["a", "b"] * 3, "d": ["Yes", None, None] * 2}, groups="g", decision="d")
