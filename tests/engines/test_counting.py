"""Every engine gives the counts, verdicts and repairs that a table in memory gives."""

import math
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.counting.grid import MOST_EXACT_ROWS


def simulated(count, seed=0):
    random = np.random.default_rng(seed)
    code = random.integers(0, 3, count)
    score = random.beta(2 + code, 3)
    moments = [datetime(2024, 1, 1) + timedelta(hours=7 * at) for at in range(200)]
    return pl.DataFrame(
        {
            "person": np.arange(count),
            "sex": pl.Series(["Female", "female ", "Male", "?", None]).gather(
                random.choice(5, count, p=[0.4, 0.05, 0.45, 0.05, 0.05])
            ),
            "code": code,
            "float_code": np.where(random.random(count) < 0.05, math.nan, code * 1e7),
            "age": np.where(random.random(count) < 0.05, math.nan, random.integers(18, 70, count)),
            "score": score,
            "label": random.random(count) < score,
            "household": random.integers(0, count // 3, count),
            "copies": random.integers(1, 4, count),
            "weight": random.integers(1, 9, count) / 4,  # these add exactly, in any order
            "moment": pl.Series(moments).gather(random.integers(0, 200, count)),
        }
    ).with_columns(
        hired=pl.when(pl.col("score") > 0.5).then(pl.lit("hire")).otherwise(pl.lit("reject")),
        gappy=pl.when(pl.col("person") % 50 == 0).then(math.nan).otherwise("score"),
        single=pl.col("score").round(1).cast(pl.Float32),
        exact=pl.col("score").cast(pl.Decimal(9, 4)),
        typed=pl.col("score").round(2).cast(pl.String),
        day=pl.col("moment").dt.date(),
        stamp=pl.col("moment").dt.to_string("%Y-%m-%dT%H:%M"),
        chosen=pl.col("copies") // 2,
        income=(pl.col("score") * 64).floor(),
        guess=(pl.col("score") * 48).floor() + pl.col("code"),
    )


ROWS = simulated(1_500)
SCORED = {"label": "label", "score": "score", "threshold": 0.5}
HIRED = {"decision": "hired", "selected": "hire"}
AUDITS = {
    "bins, counts and weights": {
        "groups": ["sex", "age"], "bins": {"age": [25, 45.5]}, "label": "label", **HIRED,
        "count": "copies", "weight": "weight",
    },
    "clusters and missing scores": {
        "groups": "code", **SCORED, "score": "gappy", "drop_missing": True,
        "cluster": "household", "weight": "weight",
    },
    "float codes and reversed float32": {
        "groups": "float_code", **SCORED, "score": "single", "threshold": 0.3, "reverse": True,
    },
    "decimals by timestamp": {"groups": "code", **SCORED, "score": "exact", "period": "moment"},
    "text throughout": {"groups": "label", "score": "typed", "threshold": 0.5, "period": "stamp"},
    "totals by date": {
        "groups": "code", "count": "copies", "selected_count": "chosen", "period": "day",
    },
    "predictions": {"groups": "sex", "label": "income", "prediction": "guess"},
}  # fmt: skip


def assert_same(found, expected):
    """Documents agree: exactly, apart from the last digits of what was computed from the counts."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = list(map(found.get, expected)), list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float):
        assert math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)
    else:
        assert found == expected


@pytest.mark.parametrize("name", AUDITS)
def test_audits_agree(engine, name):
    found, expected = (eh.audit(rows, **AUDITS[name]) for rows in (engine.frame(ROWS), ROWS))
    assert_same(found.to_dict(), expected.to_dict())


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (eh.repair, {"criterion": "separation", "tolerance": 0.2}),
        (eh.calibrate, {"method": "isotonic"}),
        (eh.frontier, {"criterion": "independence", "tolerance": [0.1, 0.2]}),
    ],
)
def test_repairs_agree(engine, call, options):
    found, expected = (
        call(rows, groups="code", **SCORED, **options) for rows in (engine.frame(ROWS), ROWS)
    )
    assert_same(found.to_dict(), expected.to_dict())


@pytest.mark.parametrize(
    ("scores", "scans"),
    [((pl.col("score") - 0.3) * 3, 1), (0.5 + (pl.col("score") - 0.5) / 1e4, 2)],
    ids=["spread", "crowded"],
)
def test_many_scores_are_cut_alike_and_only_the_tally_comes_back(engine, returned, scores, scans):
    rows = simulated(MOST_EXACT_ROWS + 10_000).select("code", "label", score=scores)
    rows[7, "score"] = math.nan
    options = {"groups": "code", **SCORED, "drop_missing": True}
    found = eh.tally(engine.frame(rows), **options)
    glance, *tallies = returned
    assert (glance, len(tallies)) == (1, scans)
    assert max(tallies) <= len(found.cells) + 1 < len(rows)  # the NaN has a cell of its own
    assert found.dropped == 1
    assert found.to_dict() == eh.tally(rows, **options).to_dict()


@pytest.mark.parametrize("groups", ["code", ["code", "sex", "copies", "single"]])
def test_more_attributes_and_groups_take_no_more_scans(groups):
    requests = []

    def read(columns, predicate, most, _):
        requests.append(most)
        rows = ROWS if predicate is None else ROWS.filter(predicate)
        yield rows.select(columns or rows.columns)

    eh.audit(pl.io.plugins.register_io_source(read, schema=ROWS.schema), groups=groups, **SCORED)
    assert requests == [MOST_EXACT_ROWS + 1, None]  # a look at the first rows, then one scan


@pytest.mark.parametrize(
    ("column", "cell", "fault"),
    [("score", math.nan, "missing"), ("weight", math.nan, "missing"), ("age", math.inf, "not a")],
)
def test_a_flawed_row_is_found_in_the_engine(engine, column, cell, fault):
    rows = ROWS.clone()
    rows[3, column] = cell
    with pytest.raises(eh.InputError, match=f"'{column}' has 1 value that is {fault}"):
        eh.audit(engine.frame(rows), groups="age", bins={"age": [30]}, **SCORED, weight="weight")


def test_no_rows_are_refused(engine):
    with pytest.raises(eh.InputError, match="no rows"):
        eh.audit(engine.frame(ROWS.clear()), groups="sex", **SCORED)


@pytest.mark.xdist_group("spark")
def test_a_name_that_spark_would_misread_is_refused(spark):
    with pytest.raises(eh.InputError, match="withColumnRenamed"):
        eh.audit(spark.frame(ROWS.rename({"sex": "a.b"})), groups="a.b", **SCORED)
