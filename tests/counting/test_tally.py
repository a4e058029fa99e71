import numpy as np
import polars as pl
import pytest
from tables import DECIDED, SCORED, one, outcome_of, scored

import evenhand as eh
from evenhand.counting import limits

SHAPES = {
    "probabilities": pl.col("s"),
    "crowded near 0": pl.col("s") ** 8 * 1e-6,
    "crowded near 1": 1 - (1 - pl.col("s")) ** 2 * 1e-5,
    "credit scale": 300 + 550 * pl.col("s"),
    "log-odds": (pl.col("s") / (1 - pl.col("s"))).log(),
    "a sliver": 1000 + pl.col("s") / 100,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_cutting_scores_loses_almost_no_accuracy(shape, monkeypatch):
    rows = scored(80_000).with_columns(s=SHAPES[shape])
    options = {"criterion": "separation", "confidence": None, "tolerance": 0.01}
    counted = eh.tally(rows, **SCORED)
    assert not counted.exact
    assert len(counted.cells) < 40_000
    policy = eh.repair(counted, **options)
    found = outcome_of(policy, rows)
    assert max(found["tpr"], found["fpr"]) <= 0.01 + 1e-7
    assert found["accuracy"] == pytest.approx(
        one(policy.overall, measure="accuracy")["fitted"], abs=1e-7
    )
    monkeypatch.setattr(limits, "MOST_EXACT_ROWS", 10**6)
    assert (
        outcome_of(eh.repair(rows, **SCORED, **options), rows)["accuracy"] - found["accuracy"]
        <= 1e-4
    )


def test_counts_at_a_threshold_are_exact_however_scores_are_cut():
    rows = scored(60_000)
    edge = rows["s"][5]
    audit = eh.audit(rows, threshold=edge, **SCORED)
    assert audit.impact["count"].sum() == (rows["s"] >= edge).sum()
    with pytest.raises(eh.InputError, match="too coarsely"):
        eh.audit(eh.tally(rows, **SCORED), threshold=float(rows["s"].median()))


@pytest.mark.parametrize("sizes", [(700, 300), (30_000, 30_000), (60_000, 500), (55_000, 55_000)])
@pytest.mark.parametrize("shape", ["probabilities", "a sliver"])
def test_batches_add_up_to_the_whole(sizes, shape, tmp_path):
    rows = scored(sum(sizes)).with_columns(s=SHAPES[shape])
    options = {"threshold": rows["s"][0], **SCORED}
    for name, batch in (("a", rows[: sizes[0]]), ("b", rows[sizes[0] :])):
        eh.tally(batch, **options).save(tmp_path / f"{name}.json")
    added = sum(eh.load(path) for path in tmp_path.iterdir())
    whole, parts = eh.audit(rows, **options), eh.audit(added)
    assert parts.rates.equals(whole.rates)
    np.testing.assert_allclose(
        parts.auc["value"], whole.auc["value"], atol=1e-12 if shape == "probabilities" else 1e-5
    )
    assert eh.audit(tmp_path / "*.json").rates.equals(whole.rates)


def test_a_batch_may_lack_a_group_an_outcome_or_any_rows():
    rows = scored(600).with_columns(y=pl.col("y").replace_strict({1: "good", 0: "bad"}))
    options = DECIDED | {"positive": "good"}
    batches = [*rows.partition_by("g", "y"), rows.clear()]
    assert (
        eh.audit([eh.tally(batch, **options) for batch in batches]).to_dict()
        == eh.audit(rows, **options).to_dict()
    )


def test_tallies_that_cannot_add_or_be_reread_say_why():
    rows = scored(100)
    with pytest.raises(eh.InputError, match="different options"):
        eh.tally(rows, **DECIDED) + eh.tally(rows, **SCORED)
    with pytest.raises(eh.InputError, match="`cluster` do not add"):
        sum([eh.tally(rows, cluster="id", **DECIDED)] * 2)
    with pytest.raises(eh.InputError, match="another `groups`"):
        eh.audit(eh.tally(rows, **DECIDED), groups="id")


def test_a_tally_with_clusters_survives_saving(tmp_path):
    counted = eh.tally(
        scored(300).with_columns(pl.col("id") // 3), cluster="id", threshold=0.5, **SCORED
    )
    counted.save(tmp_path / "tally.json")
    assert eh.audit(tmp_path / "tally.json").gaps.equals(eh.audit(counted).gaps)
