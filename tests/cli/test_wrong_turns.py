"""What people try first gets an answer that leads the right way."""

import openpyxl
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from tables import SCORED, scored

import evenhand as eh


@pytest.mark.parametrize(("flag", "hint"), [("--amount", "use explain"), ("--output", "can write")])
def test_an_option_of_another_command(cli, flag, hint):
    run = cli("audit", "people.csv", "--group", "g", flag, "x")
    assert (run.status, hint in run.err) == (2, True)


def test_fairlearns_names():
    with pytest.raises(eh.InputError, match="Outcomes are the `label`"):
        eh.audit(y_true=[0, 1])
    policy = eh.repair(scored(3000), **SCORED, criterion="true_positive_rate_parity")
    assert list(policy.criteria) == ["equal_opportunity"]


def test_a_metric_of_scores_is_never_given_decisions():
    rows = scored(3000)
    own = rows.filter(g="g0")
    found = eh.audit(rows, **SCORED, threshold=0.5, metrics=[roc_auc_score]).by_group()
    assert found["auc"][0] == pytest.approx(roc_auc_score(own["y"], own["s"]))
    with pytest.raises(eh.InputError, match="'log_loss' takes scores"):
        eh.audit(rows, **SCORED, threshold=0.5, metrics=[log_loss])


def test_a_column_of_yes_or_blank_is_not_to_be_dropped():
    with pytest.raises(eh.InputError, match="a blank probably means the other"):
        eh.audit({"g": ["a", "b"] * 3, "d": ["Yes", None, None] * 2}, groups="g", decision="d")


def test_strata_that_agree_are_not_said_to_disagree():
    counts = {
        "g": ["a", "b"] * 2,
        "job": [1, 1, 2, 2],
        "all": [700, 700, 150, 150],
        "yes": [36, 66, 12, 15],
    }
    found = eh.audit(counts, groups="g", count="all", selected_count="yes", control="job")
    assert found.pooled["strata_agree"].all()
    assert "disagree" not in found.summary(full=True)


def test_a_workbook_opens_on_the_summary(tmp_path):
    eh.write_tables(eh.audit(scored(3000), **SCORED, threshold=0.5), path := tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames[:2] == ["summary", "summary table 1"]
    assert "Impact ratio" in next(book["summary table 1"].values)
