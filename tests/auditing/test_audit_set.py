"""Audits side by side, and Local Law 144's tables."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from tables import DECIDED, SCORED, one, scored

import evenhand as eh

ROWS = scored(3000).with_columns(job=pl.format("job {}", pl.col("id") % 3), other=1 - pl.col("s"))


def test_each_job_is_audited_as_if_alone():
    rows = ROWS.with_columns(job=pl.when(pl.col("id") > 0).then("job").otherwise(pl.lit("lonely")))
    audits = eh.audit(rows, by="job", **DECIDED)
    assert list(audits) == ["job 0", "job 1", "job 2"]
    assert audits["job 1"].gaps.equals(eh.audit(rows.filter(job="job 1"), **DECIDED).gaps)
    assert "nothing to compare" in audits.skipped["lonely"]
    assert audits.unmet("separation")[-1].startswith("lonely: undefined")
    assert "lonely" in str(audits)
    assert eh.AuditSet.from_dict(audits.to_dict()).to_dict() == audits.to_dict()


def test_thresholds_and_models_side_by_side():
    thresholds = eh.audit(ROWS, threshold=[0.3, 0.6], **SCORED)
    assert thresholds[0.6].rates.equals(eh.audit(ROWS, threshold=0.6, **SCORED).rates)
    models = eh.audit(ROWS, groups="g", label="y", score=["s", "other"], threshold=0.5)
    assert models["other"].rates.equals(
        eh.audit(ROWS, groups="g", label="y", score="other", threshold=0.5).rates
    )
    assert models.verdicts["audit"].unique(maintain_order=True).to_list() == ["s", "other"]


def dated(slope, seed=0, rows=24_000):
    random = np.random.default_rng(seed)
    day, g = random.integers(0, 365, rows), random.integers(0, 2, rows)
    when = pl.Series(np.datetime64("2026-01-01") + day.astype("timedelta64[D]"))
    return pl.DataFrame(
        {"when": when, "g": g, "d": random.random(rows) < 0.4 - g * slope * day / 365}
    )


def test_a_drifting_gap_is_found_and_a_steady_one_is_not():
    options = {"groups": "g", "decision": "d", "period": "when", "reference": 0}
    audits = eh.audit(dated(0.12), **options)
    assert list(audits) == [f"2026-{month:02}" for month in range(1, 13)]
    drift = audits.drift.row(0, named=True)
    assert drift["trend"] == "widening"
    assert drift["low"] < -0.01 < drift["high"]
    assert "widening" in str(audits)
    trends = [
        eh.audit(dated(0, seed, 2000), every="quarter", **options).drift["trend"][0]
        for seed in range(40)
    ]
    assert trends.count("not established") >= 36


def test_times_and_text_fall_in_the_same_periods():
    rows = dated(0.1, rows=2000)
    times = rows.with_columns(pl.col("when").cast(pl.Datetime) + timedelta(hours=13))
    options = {"groups": "g", "decision": "d", "period": "when", "every": "quarter"}
    expected = eh.audit(rows, **options).rates
    assert eh.audit(times, **options).rates.equals(expected)
    assert eh.audit(times.cast({"when": pl.String}), **options).rates.equals(expected)
    with pytest.raises(eh.InputError, match="either order"):
        eh.audit(rows.with_columns(pl.col("when").dt.strftime("%d/%m/%Y")), **options)


def test_any_span_of_a_tally():
    rows = dated(0.1, rows=2000)
    span = eh.tally(rows, groups="g", decision="d", period="when").between(
        datetime(2026, 3, 1), "2026-04-30"
    )
    inside = rows.filter(pl.col("when").is_between(date(2026, 3, 1), date(2026, 4, 30)))
    assert span.people == len(inside)
    assert list(eh.audit(span, every="month")) == ["2026-03", "2026-04"]


@pytest.mark.parametrize("rows", [1000, 1001, 60_000])
@pytest.mark.parametrize("digits", [1, 12])
def test_scoring_rates_count_those_above_the_exact_median(rows, digits):
    table = scored(rows).with_columns(
        sex=pl.when(pl.col("id") > 4).then(pl.col("id") % 2), s=pl.col("s").round(digits)
    )
    audit = eh.audit(table, groups=["sex", "g"], score="s", preset="nyc-ll144")
    assert audit.median == pytest.approx(table["s"].median(), rel=1e-12)
    above = table.filter(pl.col("s") > table["s"].median())
    assert one(audit.impact, attribute="g", group="g0")["count"] == len(above.filter(g="g0"))
    assert one(audit.impact, group="1 × g1")["count"] == len(above.filter(g="g1", sex=1))
    assert str(audit).count("Scoring rates by") == 3
    assert "unknown sex, who are not in this table: 5" in str(audit)


def test_the_preset_needs_sex_and_race():
    with pytest.raises(eh.InputError, match="two `groups`"):
        eh.audit(ROWS, preset="nyc-ll144", **DECIDED)


def test_classes_must_be_asked_for():
    rows = ROWS.with_columns(
        d=pl.format("c{}", pl.col("id") % 3), y=pl.format("C{}", pl.col("id") % 4)
    )
    with pytest.raises(eh.InputError, match="`multiclass`"):
        eh.audit(rows, **DECIDED)
    audits = eh.audit(rows, multiclass=True, **DECIDED)
    own = rows.filter(g="g0")
    assert (
        one(audits.accuracy, group="g0")["count"] == (own["d"] == own["y"].str.to_lowercase()).sum()
    )
    assert len(audits) == 4
    assert "Accuracy" in str(audits)


def test_named_periods_must_sort_in_time_order():
    def periods(*names):
        rows = {"p": [*names] * 2, "g": np.repeat([0, 1], len(names)), "d": [0, 1] * len(names)}
        return list(eh.audit(rows, groups="g", decision="d", period="p"))

    assert periods("week 10", "week 9") == ["week 9", "week 10"]
    assert periods("2026-Q1", "2025-Q4") == ["2025-Q4", "2026-Q1"]
    for names in (("Sep", "Oct"), ("Q4 2025", "Q1 2026"), ("12/2025", "1/2026")):
        with pytest.raises(eh.InputError, match="order of the periods"):
            periods(*names)


def test_a_harmful_score_is_favourable_below_the_median():
    audit = eh.audit(ROWS, groups=["g", "job"], score="s", preset="nyc-ll144", adverse=True)
    assert "a score at or below the median" in " ".join(str(audit).split())


def test_no_audit_is_lost_to_a_column_or_a_value_that_has_a_name_of_ours():
    rows = scored(600).with_columns(e="y", model=pl.Series(["a", "unknown", None] * 200))
    found = eh.audit(rows, groups="g", decision=["d", "e"], by="model", unknown=["?"])
    assert [found[name].rows for name in found] == [200] * 6
