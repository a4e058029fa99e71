"""Audits, repairs, estimators and the recommender share their parts, and so agree."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import evenhand as eh
from evenhand.auditing.analyses.registry import ACROSS_AUDITS, OF_ONE_AUDIT
from evenhand.demos import adult_arrays, adult_scores
from evenhand.estimators import Reweighing, compare
from evenhand.rec.data.groups import user_groups
from evenhand.results import table_names

SCORED = {"groups": "sex", "label": "high_income", "score": "score", "threshold": 0.5}


def test_every_part_finds_the_same_groups_in_the_same_order():
    values = ["10", "2", "1.0", "b ", "B", "B", "?", None] * 5
    outcomes = [0, 1] * 20
    audited = eh.audit({"g": values, "d": outcomes}, groups="g", decision="d").groups
    fitted = Reweighing(LogisticRegression()).fit(
        np.zeros((40, 1)), outcomes, sensitive_features=values
    )
    users = user_groups(pl.DataFrame({"user": range(40), "g": values}), "g")
    names = audited.filter(status="compared")["group"].to_list()
    assert names == fitted.groups_.names == list(users.names) == ["1", "2", "10", "B"]


@pytest.mark.parametrize("design", [{}, {"weight": "age"}, {"cluster": "home"}])
def test_a_sweep_has_the_intervals_of_an_audit(design):
    rows = adult_scores().with_columns(home=pl.col("person") // 4)
    verdicts = eh.audit(rows, **SCORED, **design).verdicts
    gaps = eh.frontier(rows, **SCORED, **design, one_cutoff=True).gaps.filter(threshold=0.5)
    ends = ["value", "low", "high"]
    assert gaps[ends].to_numpy() == pytest.approx(verdicts[ends].to_numpy())


def test_a_sweep_of_a_clustered_tally_is_no_surer_than_one_of_its_rows():
    rows = pl.concat([adult_scores()[:3000]] * 3)
    exact = eh.frontier(rows, **SCORED, cluster="person", one_cutoff=True).gaps
    cautious = eh.frontier(eh.tally(rows, **SCORED, cluster="person"), one_cutoff=True).gaps
    assert cautious["high"].to_numpy() == pytest.approx(exact["high"].to_numpy(), abs=0.01)


@pytest.mark.parametrize(
    ("result", "analyses"), [(eh.Audit, OF_ONE_AUDIT), (eh.AuditSet, ACROSS_AUDITS)]
)
def test_every_table_is_registered_by_an_analysis(result, analyses):
    assert {name for each in analyses for name in each.tables} == set(table_names(result)) - {
        "weighted_rates",
        "probability_checks",
    }


def test_notes_keep_their_kind_and_facts_through_a_file(tmp_path):
    eh.audit(adult_scores(), **SCORED | {"groups": "race"}, min_group=150).save(tmp_path / "a.json")
    [note] = [note for note in eh.load(tmp_path / "a.json").notes if note.kind == "small_groups"]
    assert note.facts == {"attribute": "race", "groups": ["Other"], "rows": 135}


def test_a_refusal_keeps_its_advice_as_data_across_processes():
    asked = SCORED | {"criterion": "separation"}
    with pytest.raises(eh.RefusalError) as refused:
        eh.repair(adult_scores(), **asked, tolerance=0.01)
    advice = pickle.loads(pickle.dumps(refused.value)).message
    assert (advice.kind, advice.facts["group"]) == ("unsupported", "Female")
    assert eh.repair(adult_scores(), **asked, tolerance=advice.facts["tolerance"]).mode == "promise"


def test_a_comparison_saves_and_loads_like_any_result(tmp_path):
    X, y, sex = adult_arrays(1000)
    found = compare(LogisticRegression(), X, y, sensitive_features=sex, methods="reweighing")
    found.save(tmp_path / "comparison.json")
    assert eh.load(tmp_path / "comparison.json").table.equals(found.table)
    assert "results" in json.loads((tmp_path / "comparison.json").read_text("utf-8"))
