"""The classifiers that meet a criterion: how well, on whom, and when they refuse."""

import re
from itertools import islice

import numpy as np
import pytest
from estimators.simulated import (
    BLIND,
    DECIDERS,
    OUTCOMES,
    fit,
    frozen,
    gap,
    learner,
    people,
    predict,
)
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from scipy.optimize import linprog
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

import evenhand as eh
from evenhand.estimators import ConstrainedClassifier, GroupCalibratedClassifier, PolicyClassifier
from evenhand.estimators.learners import ask

TRAIN, POPULATION = people(6000), people(30_000, 1)
deciders = pytest.mark.parametrize("make", DECIDERS.values(), ids=DECIDERS)
blind = pytest.mark.parametrize("make", BLIND.values(), ids=BLIND)


def chances(model, sample):
    takes_groups = {"sensitive_features": sample.groups} if hasattr(model, "blind") else {}
    return model.decision_probability(sample.X, **takes_groups)


def true_gap(model, criterion, population=POPULATION):
    return gap(criterion, predict(model, population.X, population.groups), *population[1:])


@pytest.mark.parametrize("criterion", OUTCOMES)
@pytest.mark.parametrize("groups", [2, 4])
def test_the_textbook_solution_meets_the_tolerance_on_its_rows(criterion, groups):
    sample = people(3000, groups=groups)
    plain = learner().fit(*sample[:2]).predict(sample.X)
    model = ConstrainedClassifier(learner(), criterion=criterion, tolerance=0.02, confidence=None)
    found = chances(fit(model, sample), sample)
    assert gap(criterion, plain, *sample[1:]) > 0.1
    assert gap(criterion, found, *sample[1:]) <= 0.02 + 1e-7
    assert 1 - np.abs(found - sample.y).mean() > np.mean(plain == sample.y) - 0.05
    assert np.isnan(model.bound_)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # fairlearn's own use of pandas
@pytest.mark.parametrize(
    ("criterion", "moment"), [("independence", DemographicParity), ("separation", EqualizedOdds)]
)
def test_it_is_as_accurate_as_fairlearn_in_far_fewer_fits(criterion, moment):
    sample = people(1200)
    peer = fit(ExponentiatedGradient(learner(), moment()), sample)
    theirs = peer._pmf_predict(sample.X)[:, 1]
    tolerance = gap(criterion, theirs, *sample[1:])
    model = ConstrainedClassifier(
        learner(), criterion=criterion, tolerance=tolerance, confidence=None
    )
    ours = chances(fit(model, sample), sample)
    assert np.abs(ours - sample.y).mean() <= np.abs(theirs - sample.y).mean() + 0.002
    assert model.n_iter_ <= peer.n_oracle_calls_ / 3


@blind
def test_it_finds_the_best_of_all_rules_on_a_few_kinds_of_people(make):
    X, y, groups = people(9000)
    kinds = (X[:, :3] > 0) @ [1, 2, 4]
    one_hot = np.eye(8)[kinds]
    shares = [one_hot[groups == g].mean(axis=0) for g in "ab"]
    apart = shares[0] - shares[1]
    best = linprog((1 - 2 * y) @ one_hot / 9000, [apart, -apart], [0.02] * 2, bounds=(0, 1))
    model = make(
        DecisionTreeClassifier(), criterion="independence", tolerance=0.02, confidence=None
    )
    model.fit(one_hot, y, sensitive_features=groups, ids=np.arange(9000))
    errors = np.abs(model.decision_probability(one_hot) - y).mean()
    assert errors == pytest.approx(y.mean() + best.fun, abs=0.006)


@blind
def test_the_promise_holds_where_the_textbook_solution_does_not(make):
    def misses(confidence):
        model = make(learner(), criterion="independence", tolerance=0.08, confidence=confidence)
        fits = (fit(model, people(4500, seed)) for seed in range(100, 112))
        return (true_gap(each, "independence") > 0.08 for each in fits)

    assert sum(misses(0.95)) <= 1
    assert len(list(islice(filter(None, misses(None)), 3))) == 3


@deciders
def test_a_learner_that_memorises_is_judged_on_rows_it_has_not_seen(make):
    forest, new = RandomForestClassifier(12, max_features=2), people(8000, 2)
    model = fit(make(forest, criterion="separation", tolerance=0.12), TRAIN)
    plain = forest.set_params(random_state=0).fit(*TRAIN[:2])
    assert gap("separation", plain.predict(TRAIN.X), *TRAIN[1:]) < 0.03
    assert gap("separation", plain.predict(new.X), *new[1:]) > 0.14
    assert true_gap(model, "separation", new) <= model.bound_ <= 0.12 + 1e-9


@deciders
def test_the_best_effort_says_what_it_can_vouch_for(make):
    model = fit(make(learner()), TRAIN)
    assert true_gap(model, "separation") < model.bound_ < 0.1
    assert max(model.left_to_chance_.values()) < 0.1


@deciders
def test_a_refusal_gives_advice_that_works(make):
    with pytest.raises(eh.RefusalError, match=r"lottery.*limiting group.*held out") as refusal:
        fit(make(learner(), tolerance=0.05), people(1500))
    advised = float(re.search(r"tolerance=([\d.]+)", str(refusal.value))[1])
    assert fit(make(learner(), tolerance=advised), people(1500)).bound_ <= advised + 1e-9
    rows = int(re.search(r"about ([\d,]+) rows", str(refusal.value))[1].replace(",", ""))
    assert fit(make(learner(), tolerance=0.05), people(3 * rows)).bound_ <= 0.05 + 1e-9
    assert fit(make(learner(), tolerance=0.05, force=True), people(1500)).bound_ <= 0.05 + 1e-9


@deciders
def test_a_refused_fit_leaves_no_model_behind(make):
    model = fit(make(learner()), people(600))
    lacking = np.where((np.arange(6000) < 120) & (TRAIN.y == 0), "none", TRAIN.groups)
    with pytest.raises(eh.RefusalError):
        fit(model.set_params(tolerance=0.2), TRAIN._replace(groups=lacking))
    with pytest.raises(NotFittedError):
        predict(model, TRAIN.X, TRAIN.groups)


@deciders
def test_a_tiny_group_can_be_left_out_of_the_promise(make):
    sample = TRAIN._replace(groups=np.where(np.arange(6000) < 30, "tiny", TRAIN.groups))
    options = {"criterion": "independence", "tolerance": 0.08}
    with pytest.raises(eh.RefusalError, match="'tiny'") as refusal:
        fit(make(learner(), **options), sample)
    least = int(re.search(r"min_group=(\d+)", str(refusal.value))[1])
    model = fit(make(learner(), min_group=least, **options), sample)
    assert set(model.left_to_chance_) == {"a", "b"}
    assert true_gap(model, "independence") <= 0.08
    assert len(predict(model, sample.X, sample.groups)) == 6000


@blind
def test_a_tiny_group_does_not_wreck_the_best_effort(make):
    sample = TRAIN._replace(groups=np.where(np.arange(6000) < 12, "tiny", TRAIN.groups))
    accuracies = [fit(make(learner()), each).score(*POPULATION[:2]) for each in (sample, TRAIN)]
    assert accuracies[0] > accuracies[1] - 0.02


@deciders
@pytest.mark.parametrize("tolerance", [None, 0.1])
def test_one_deterministic_model(make, tolerance):
    model = fit(make(learner(), tolerance=tolerance, deterministic=True), TRAIN)
    assert set(chances(model, POPULATION)) == {0, 1}
    assert true_gap(model, "separation") <= model.bound_ <= 0.1
    assert model.score(*POPULATION[:2], sensitive_features=POPULATION.groups) > 0.77


@deciders
def test_costs_and_a_budget(make):
    def selects(**options):
        return chances(fit(make(learner(), criterion="independence", **options), TRAIN), POPULATION)

    assert selects(budget=0.1).mean() == pytest.approx(0.1, abs=0.02)
    assert selects(costs=(4, 1)).mean() < 0.3 < 0.7 < selects(costs=(1, 4)).mean()


@deciders
def test_several_criteria_at_once(make):
    asked = {"independence": 0.15, "equal_opportunity": 0.08}
    model = fit(make(learner(), criterion=asked), TRAIN)
    assert all(true_gap(model, name) <= most for name, most in asked.items())


@deciders
def test_a_nearly_constant_rule_is_refused_unless_asked_for(make):
    rare = TRAIN._replace(y=TRAIN.y * (np.arange(6000) % 10 == 0))
    with pytest.raises(eh.RefusalError, match=r"nearly constant.*`costs`.*`budget`"):
        fit(make(learner(), criterion="independence"), rare)


@pytest.mark.parametrize("is_blind", [False, True])
def test_a_rule_that_flags_the_top_tenth_still_does(is_blind):
    rare = TRAIN._replace(y=TRAIN.y * (np.arange(6000) % 10 == 0))
    model = learner().fit(*rare[:2])
    threshold = np.quantile(model.predict_proba(rare.X)[:, 1], 0.9)
    policy = PolicyClassifier(model, criterion="independence", threshold=threshold, blind=is_blind)
    assert chances(fit(policy, rare), POPULATION).mean() == pytest.approx(0.1, abs=0.03)


@deciders
def test_a_group_with_no_positives(make):
    groups = np.where((np.arange(6000) < 120) & (TRAIN.y == 0), "none", TRAIN.groups)
    sample = TRAIN._replace(groups=groups)
    with pytest.raises(eh.RefusalError, match="true positive rate is undefined for 'none'"):
        fit(make(learner(), tolerance=0.2), sample)
    assert np.isnan(fit(make(learner()), sample).gap_)
    assert fit(make(learner(), criterion="independence"), sample).bound_ < 1


@deciders
def test_rows_of_one_person_count_once(make):
    once = people(1500)
    many = type(once)(*(each.repeat(6, axis=0) for each in once))
    model = make(learner(), criterion="independence")
    bound = fit(model, once).bound_
    assert fit(model, many, ids=np.arange(1500).repeat(6)).bound_ == pytest.approx(bound, abs=0.02)
    assert fit(model, many, ids=np.arange(9000)).bound_ < 0.6 * bound


def test_a_frozen_learner_gets_the_policy_that_repair_fits():
    model = fit(PolicyClassifier(frozen(), tolerance=0.06), TRAIN)
    scores = model.estimator_.predict_proba(TRAIN.X)[:, 1]
    rows = {"group": TRAIN.groups, "y": TRAIN.y, "score": scores, "id": np.arange(6000)}
    policy = eh.repair(
        rows, groups="group", label="y", score="score", criterion="separation", tolerance=0.06
    )
    decided = model.predict(TRAIN.X, sensitive_features=TRAIN.groups, ids=rows["id"])
    assert (decided == policy.decide(rows, id="id")).all()
    assert (decided == model.policy_.decide(rows, id="id")).all()


@pytest.mark.parametrize("cv", [0.5, 3])
def test_a_blind_policy_leaves_a_frozen_learner_as_it_was(cv):
    model = frozen()
    before = model.coef_.copy()
    policy = fit(PolicyClassifier(model, blind=True, cv=cv, criterion="independence"), TRAIN)
    assert (policy.estimator_.coef_ == before).all()
    assert gap("independence", policy.predict(POPULATION.X), *POPULATION[1:]) < 0.04


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_calibration_by_group(method):
    def worst_error(model):
        scores = ask(
            model, "predict_proba", POPULATION.X[:, [0, 2]], sensitive_features=POPULATION.groups
        )
        return max(abs((scores[:, 1] - POPULATION.y)[POPULATION.groups == g].mean()) for g in "ab")

    sample = TRAIN._replace(X=TRAIN.X[:, [0, 2]])
    assert worst_error(learner().fit(*sample[:2])) > 0.03
    assert worst_error(fit(GroupCalibratedClassifier(learner(), method=method), sample)) < 0.015


def test_the_two_kinds_of_chance_have_different_names():
    for make in DECIDERS.values():
        assert hasattr(make(learner()), "decision_probability")
        assert not hasattr(make(learner()), "predict_proba")
    assert not hasattr(GroupCalibratedClassifier(learner()), "decision_probability")
