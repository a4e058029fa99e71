"""What people try first gets an answer that leads the right way."""

import pytest
from sklearn.linear_model import LogisticRegression
from tables import SCORED, scored

import evenhand as eh
from evenhand.estimators import PolicyClassifier


@pytest.mark.parametrize(("flag", "hint"), [("--amount", "use explain"), ("--output", "can write")])
def test_an_option_of_another_command(cli, flag, hint):
    run = cli("audit", "people.csv", "--group", "g", flag, "x")
    assert (run.status, hint in run.err) == (2, True)


def test_fairlearns_names():
    with pytest.raises(eh.InputError, match="Outcomes are the `label`"):
        eh.audit(y_true=[0, 1])
    policy = eh.repair(scored(3000), **SCORED, criterion="true_positive_rate_parity")
    assert list(policy.criteria) == ["equal_opportunity"]


# the last is everyone's


def test_fairlearns_arguments_to_an_estimator():
    with pytest.raises(eh.InputError, match=r"PolicyClassifier has no option `eps`.*`tolerance`"):
        PolicyClassifier(LogisticRegression(), eps=0.01)


def test_columns_joined_by_a_comma():
    with pytest.raises(eh.InputError, match="give each one by itself"):
        eh.audit(scored(100), groups="g,y", decision="d")


def test_a_flag_that_is_needed(cli):
    run = cli("alternatives", "people.csv", "--group", "g", "--decision", "d")
    assert (run.status, "--label is missing" in run.err) == (2, True)


def test_a_comparison_of_a_column_is_not_named_after_it():
    rows = scored(300).to_pandas()
    assert eh.audit(rows, groups="g", decision=rows["s"] > 0.5).options["decision"] == "decision"
