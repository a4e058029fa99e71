"""What people really pass to an estimator: fit arguments, splitters, pipelines and scorers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.resampling import undersampled
from estimators.simulated import DECIDERS, WRAPPERS, fit, gap, learner, people, predict
from faults import repeated_people
from lightgbm import LGBMClassifier, early_stopping
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, matthews_corrcoef, roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evenhand as eh
from evenhand.demos import adult_arrays
from evenhand.estimators import (
    FairRepresentation,
    GroupCalibratedClassifier,
    LinearEraser,
    PolicyClassifier,
    Reweighing,
    compare,
    compare_table,
    scorer,
)
from evenhand.estimators.inputs import read_sample
from evenhand.estimators.splits import splits_of

TRAIN, NEW = people(4000), people(4000, 1)


def rare(count, seed):
    X, _, groups = people(count, seed)
    y = np.random.default_rng(seed + 50).logistic(size=count) < 0.7 * (X[:, 0] + X[:, 2]) - 2.9
    return TRAIN._replace(X=X, y=y.astype(int), groups=groups)


class Recording(LogisticRegression):
    """Is given each row's first feature again, as an argument with a value for each row."""

    def fit(self, X, y, sample_weight=None, *, first=None, tag=None):
        if first is not None:
            np.testing.assert_array_equal(first, X[:, 0])
        self.tag_ = tag
        return super().fit(X, y, sample_weight)


def learners_of(model):
    found = getattr(model, "estimators_", None) or [model.estimator_]
    return [each[-1] if hasattr(each, "steps") else each for each in found]


@pytest.mark.parametrize("name", WRAPPERS)
class TestEveryWrapper:
    def test_fit_arguments_reach_the_learner_with_their_rows(self, name):
        model = fit(WRAPPERS[name](Recording()), TRAIN, first=TRAIN.X[:, 0], tag="t")
        assert {each.tag_ for each in learners_of(model)} == {"t"}

    @pytest.mark.parametrize("argument", ["tag", "recording__tag"])
    def test_and_the_last_step_of_a_pipeline(self, name, argument):
        model = fit(
            WRAPPERS[name](make_pipeline(StandardScaler(), Recording())), TRAIN, **{argument: "t"}
        )
        assert {each.tag_ for each in learners_of(model)} == {"t"}

    @pytest.mark.filterwarnings("ignore:.*(feature names|eval_set)")
    def test_early_stopping(self, name):
        booster = LGBMClassifier(n_estimators=2000, learning_rate=0.3, verbose=-1, n_jobs=1)
        stopping = {"eval_set": [(NEW.X, NEW.y)], "callbacks": [early_stopping(3, verbose=False)]}
        model = fit(WRAPPERS[name](booster), TRAIN, **stopping)
        assert max(each.booster_.num_trees() for each in learners_of(model)) < 100

    def test_columns_in_another_order_are_refused(self, name):
        class Unchecking(LogisticRegression):
            def fit(self, X, y, sample_weight=None):
                return super().fit(np.asarray(X), y, sample_weight)

            def decision_function(self, X):
                return super().decision_function(np.asarray(X))

        X = pd.DataFrame(TRAIN.X, columns=list("abcd"))
        model = fit(WRAPPERS[name](Unchecking()), TRAIN._replace(X=X))
        assert len(predict(model, X, TRAIN.groups)) == len(X)
        with pytest.raises(eh.InputError, match="same order"):
            predict(model, X[list("dcba")], TRAIN.groups)

    def test_a_pipeline_that_resamples(self, name):
        pipeline = undersampled(learner())
        model = fit(WRAPPERS[name](pipeline), TRAIN)
        assert np.mean(predict(model, NEW.X, NEW.groups) == NEW.y) > 0.74


def test_routing_carries_what_the_learner_asks_for():
    with config_context(enable_metadata_routing=True):
        model = PolicyClassifier(Recording().set_fit_request(tag=True), cv=GroupKFold(2))
        pipeline = make_pipeline(model).fit(
            TRAIN.X, TRAIN.y, sensitive_features=TRAIN.groups, tag="t", groups=np.arange(4000) // 2
        )
    assert pipeline[-1].estimator_.tag_ == "t"


@pytest.mark.filterwarnings("ignore:.*(feature names|eval_set)")
def test_a_blind_policy_for_a_frozen_model_that_stopped_early():
    booster = LGBMClassifier(n_estimators=2000, early_stopping_round=3, verbose=-1, n_jobs=1)
    booster.fit(NEW.X, NEW.y, eval_set=[people(1000, 2)[:2]])
    model = fit(
        PolicyClassifier(FrozenEstimator(booster), blind=True, criterion="independence"), TRAIN
    )
    X, y, groups = people(10_000, 3)
    assert gap("independence", model.predict(X), y, groups) < 0.08


def test_weights_are_not_lost_in_a_calibrated_pipeline():
    inner = CalibratedClassifierCV(make_pipeline(StandardScaler(), learner()), cv=2)
    gaps = [
        gap("independence", fit(Reweighing(each), TRAIN).predict(NEW.X), NEW.y, NEW.groups)
        for each in (inner, learner())
    ]
    assert gaps[0] == pytest.approx(gaps[1], abs=0.04)


@pytest.mark.filterwarnings("ignore:.*feature names")
@pytest.mark.parametrize("name", DECIDERS)
@pytest.mark.parametrize(
    "leaning",
    [
        LogisticRegression(class_weight="balanced"),
        LGBMClassifier(n_estimators=30, num_leaves=4, scale_pos_weight=10, verbose=-1, n_jobs=1),
        undersampled(learner()),
    ],
    ids=["class_weight", "scale_pos_weight", "resampled"],
)
def test_a_learner_that_favours_a_class_keeps_its_share(name, leaning):
    train, new = rare(6000, 0), rare(6000, 1)
    own = leaning.fit(train.X, train.y).predict(new.X).mean()
    model = fit(DECIDERS[name](leaning, criterion="independence"), train)
    assert own > 0.2
    assert predict(model, new.X, new.groups).mean() == pytest.approx(own, abs=0.06)


@pytest.mark.parametrize("wrap", [FrozenEstimator, lambda model: model])
@pytest.mark.parametrize("columns", [slice(None), 1])
@pytest.mark.parametrize("kind", [PolicyClassifier, GroupCalibratedClassifier])
def test_a_model_with_only_predict_proba(kind, columns, wrap):
    fitted = learner().fit(NEW.X, NEW.y)

    class Service:
        def predict_proba(self, X):
            return fitted.predict_proba(X)[:, columns]

    found, expected = (
        predict(fit(kind(each), TRAIN), NEW.X, NEW.groups)
        for each in (wrap(Service()), FrozenEstimator(fitted))
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "cv",
    [
        0.3,
        3,
        KFold(3, shuffle=True, random_state=0),
        ShuffleSplit(1, test_size=0.3, random_state=0),
        TimeSeriesSplit(3),
        GroupKFold(3),
        StratifiedGroupKFold(3),
        GroupShuffleSplit(1, random_state=0),
        PredefinedSplit(np.arange(1200) % 3),
        [(np.arange(0, 1200, 2), np.arange(1, 1200, 2))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_person_stays_on_one_side_of_any_split(cv):
    X, y, groups, ids = repeated_people(people=300)
    ids = np.random.default_rng(0).permutation(ids)
    for train, held in splits_of(cv, read_sample(X, y, groups, None, ids), 0):
        assert len(held) > 100
        assert not set(ids[train]) & set(ids[held])


def test_a_group_splitter_takes_groups_or_ids():
    X, y, groups, ids = repeated_people(people=1000)
    model = PolicyClassifier(learner(), cv=GroupKFold(3))
    bounds = [
        model.fit(X, y, sensitive_features=groups, **{name: ids}).bound_
        for name in ("ids", "groups")
    ]
    assert bounds[0] == pytest.approx(bounds[1], abs=0.02)
    with pytest.raises(eh.InputError, match=r"GroupKFold needs .* `ids` or `groups`"):
        model.fit(X, y, sensitive_features=groups)


class TestScorer:
    @pytest.mark.parametrize(
        ("metric", "function"), [("f1", f1_score), (matthews_corrcoef, matthews_corrcoef)]
    )
    def test_any_metric_in_cross_validation(self, metric, function):
        with config_context(enable_metadata_routing=True):
            found = cross_validate(
                PolicyClassifier(learner()),
                TRAIN.X,
                TRAIN.y,
                cv=2,
                scoring=scorer(metric),
                params={"sensitive_features": TRAIN.groups},
                return_estimator=True,
                return_indices=True,
                error_score="raise",
            )
        rows = found["indices"]["test"][0]
        decided = found["estimator"][0].predict(
            TRAIN.X[rows], sensitive_features=TRAIN.groups[rows]
        )
        assert found["test_score"][0] == function(TRAIN.y[rows], decided)

    def test_a_metric_of_scores(self):
        model = fit(GroupCalibratedClassifier(learner()), TRAIN)
        told = {"sensitive_features": NEW.groups}
        expected = roc_auc_score(NEW.y, model.predict_proba(NEW.X, **told)[:, 1])
        assert scorer("roc_auc")(model, NEW.X, NEW.y, **told) == expected
        with pytest.raises(eh.InputError, match="PolicyClassifier gives decisions"):
            scorer("roc_auc")(fit(PolicyClassifier(learner()), TRAIN), NEW.X, NEW.y, **told)

    def test_the_error_for_one_of_scikit_learns_names_it(self):
        with pytest.raises(eh.InputError, match=r"scoring=scorer\('f1'\)"):
            fit(PolicyClassifier(learner()), TRAIN).predict(NEW.X)


class TestLinearEraser:
    X, y, sex = adult_arrays()

    def auc(self, X):
        return roc_auc_score(self.y, learner().fit(X, self.y).decision_function(X))

    def test_noise_is_not_erased(self):
        draws = np.random.default_rng(0).integers(6, size=(100, len(self.X)))
        ranks = [
            LinearEraser().fit(self.X[:, :5], sensitive_features=each).eraser_.rank
            for each in draws
        ]
        assert np.count_nonzero(ranks) <= 10
        assert max(ranks) <= 1

    def test_erasing_everything_is_refused(self):
        with pytest.raises(eh.RefusalError, match="every column constant"):
            LinearEraser().fit(TRAIN.X, sensitive_features=np.c_[TRAIN.X, np.ones(4000)].argmax(1))

    def test_an_amount_costs_one_direction(self):
        age = np.rint(40 + 8 * TRAIN.X[:, 0] + 5 * TRAIN.X[:, 3] ** 2)
        eraser = LinearEraser().fit(TRAIN.X, sensitive_features=age)
        assert (eraser.continuous_, eraser.eraser_.rank) == (True, 1)
        np.testing.assert_allclose(np.cov(age, eraser.transform(TRAIN.X).T)[0, 1:], 0, atol=1e-9)
        assert LinearEraser(continuous=False).fit(TRAIN.X, sensitive_features=age).eraser_.rank > 1


def test_a_representation_that_predicts_one_class_says_so():
    train = rare(3000, 0)
    model = fit(FairRepresentation(max_iter=20), train)
    with pytest.raises(eh.RefusalError, match=r"nearly constant.*`budget`"):
        model.predict(train.X)
    assert fit(model.set_params(budget=0.1), train).predict(train.X).mean() == pytest.approx(
        0.1, abs=1e-3
    )


class TestCompare:
    @pytest.mark.parametrize(
        ("aim", "spread"), [({"budget": 0.8}, 0.05), ({"costs": (1, 6)}, 0.12)]
    )
    def test_every_method_works_at_the_same_point(self, aim, spread):
        found = compare(
            learner(), *TRAIN[:2], sensitive_features=TRAIN.groups, criterion="independence", **aim
        )
        shares = found.table["selection_rate"]
        assert shares.null_count() == 0
        assert shares.min() > 0.7
        if "costs" in aim:  # a few prototypes give flatter chances, more of which pass 1 in 7
            shares = shares.filter(found.table["method"] != "Fair representation")
        assert shares.max() - shares.min() < spread

    def table(self, **more):
        return pl.DataFrame(
            {"merit": TRAIN.X[:, 0], "proxy": TRAIN.X[:, 1] + NEW.X[:, 3], "y": TRAIN.y, **more}
        )

    def test_a_feature_that_gives_the_group_away_is_left_out_and_named(self):
        race = np.random.default_rng(0).choice(["Black", "White", "Asian"], 4000)
        rows = self.table(
            race=race, Black=race == "Black", code=(race == "White") * 7 + NEW.X[:, 0]
        )
        found = compare_table(rows, groups="race", label="y", methods=[], learner="logistic")
        assert "Not used, since they give a group away: 'Black', 'code'." in found.notes
        assert "Features read as numbers: 'merit', 'proxy'." in found.notes

    def test_unknown_means_what_it_does_in_an_audit(self):
        rows = self.table(g=np.array(["Unknown", "b", "n/a", "b"] * 1000))
        found = compare_table(
            rows, groups="g", label="y", unknown=["n/a"], methods=[], learner="logistic"
        )
        assert found.table["gap"].null_count() == 0
        assert any(note.startswith("1,000 rows are of unknown group") for note in found.notes)
