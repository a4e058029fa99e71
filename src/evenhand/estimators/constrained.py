"""Constrained training: the reduction of Agarwal et al. 2018, solved by column generation."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from evenhand.errors import InputError
from evenhand.estimators.deciding import DecidingClassifier, counting_held_out, positive_matters
from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import (
    check_refittable,
    favours_a_class,
    fit_learner,
    fresh,
    margin,
    prepare,
    split_pipeline,
    without_early_stopping,
)
from evenhand.estimators.splits import HELD_OUT, splits_of
from evenhand.options import checks_option_names, whole_number
from evenhand.repairing.blind.search import blend_models, fit_searched, refit_models
from evenhand.repairing.driver import Driver
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Floats


class ConstrainedClassifier(DecidingClassifier):
    """Train any classifier to meet a criterion, with no need of the group to predict.

    The learner is refitted a few times, on labels weighted by what each decision does to the gap.
    Cut-offs on those models' scores, and on blends of them, are then mixed at least cost.

    This is the reduction of Agarwal et al. 2018. A promise assumes that new people are drawn as the
    rows held out were.

    Args:
        estimator: Of a Pipeline, only the last step is refitted.
        criterion: independence, separation, equal_opportunity or predictive_equality. Unless named
            it is separation, or independence if there is a `min_ratio`.
        tolerance: A promise that the gap among new people is at most this. If the rows cannot
            support it, `fit` raises a RefusalError that says what they can. None asks for the best
            effort.
        min_ratio: A promise that no group's rate is under this share of another's, as in `repair`.
        adverse: The positive decision is the harmful one, so the impact ratio is of the other.
        confidence: How sure the promise is. None meets the tolerance on the rows judged, and no
            more.
        cv: The share of rows held out to judge on. None holds out a third, or with
            `confidence=None` trains and judges on every row.
        costs: What a false positive and a false negative cost.
        budget: The share of people to select. With neither this nor `costs`, a learner that
            weights or resamples its classes keeps the share that it selects.
        deterministic: Return one cut-off on one score, in place of a mixture, so that nothing is
            drawn.
        positive: Needed when it matters, unless the labels are 0/1, true/false or yes/no.
        min_group: Groups with fewer rows among those judged are left out of the gap.
        force: Keep the result even if it is nearly constant, or mostly a lottery.
        max_iter: The most times that the learner is fitted.
        random_state: Fixes the rows held out, each person's draw, and the learner if it has no seed
            of its own.

    Attributes:
        bound_: on new people the gap is at most this, at `confidence`. NaN with no rows held out.
        ratio_bound_: with `min_ratio`, the ratio is at least this, likewise.
        gap_: the gap of the decisions really made on the rows judged.
        left_to_chance_: for each group, the share whose decision a draw changes.
        estimators_, rule_: the models that are used, and the rule on their scores.
        preprocessor_: the earlier steps of a Pipeline, or None.
        positive_: the label taken as positive.
        n_iter_: the number of times the learner was fitted.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import ConstrainedClassifier
        >>> X, y, sex = adult_arrays()
        >>> learner = LogisticRegression()
        >>> model = ConstrainedClassifier(learner, criterion="independence", tolerance=0.1)
        >>> model.fit(X, y, sensitive_features=sex).bound_ <= 0.1
        True
    """

    __metadata_request__predict: ClassVar = {"sensitive_features": False}

    @checks_option_names
    def __init__(
        self,
        estimator: Any,
        *,
        criterion: Any = None,
        tolerance: Any = None,
        min_ratio: float | None = None,
        adverse: bool = False,
        confidence: float | None = 0.95,
        cv: Any = None,
        costs: Any = None,
        budget: float | None = None,
        deterministic: bool = False,
        positive: Any = None,
        min_group: int | None = None,
        force: bool = False,
        max_iter: int = 30,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.tolerance = tolerance
        self.min_ratio = min_ratio
        self.adverse = adverse
        self.confidence = confidence
        self.cv = cv
        self.costs = costs
        self.budget = budget
        self.deterministic = deterministic
        self.positive = positive
        self.min_group = min_group
        self.force = force
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit. Pass `ids` if `predict` will have them. Rows that share one count as one person.

        `fit_params` reach the learner. Among them, `groups` is for a splitter that takes groups.
        """
        request, most = self._request(), whole_number("max_iter", self.max_iter, 1)
        sample = self._read(X, y, sensitive_features, sample_weight, ids, fit_params)
        check_refittable(self.estimator)
        self._orient(sample, matters=positive_matters(request))
        train, judged = self._parts(sample, request)
        with counting_held_out(judged, sample):
            self._train(request, train, judged, most)
        if judged is train:
            self.bound_ = self.ratio_bound_ = math.nan
        return self._done()

    def decision_probability(self, X: Any) -> Floats:
        """Return each row's chance of a positive decision. It is not the chance of the outcome."""
        count = self._check_new(X)
        features = self._features(X)
        scores = [margin(model, features, self.positive_) for model in self.estimators_]
        return self.rule_.probability(np.reshape(scores, (len(scores), count)))

    def predict(self, X: Any, *, ids: Any = None, sensitive_features: Any = None) -> Any:
        """Decide. A draw is keyed on the row's id, or else on its features; never on its position.

        `sensitive_features` is ignored, and is accepted so that one call suits every classifier.
        """
        self._check_new(X, ids=ids)
        return self._labels(self.decision_probability(X), X, ids)

    def _train(self, request: Request, train: Sample, judged: Sample, most: int) -> None:
        places, judged = judged.places(self.min_group), judged.without_groups_under(self.min_group)
        self.preprocessor_, learner = split_pipeline(fresh(self.estimator, self.seed_))
        prepared = prepare(self.preprocessor_, train)
        features = self._features(judged.X)
        models = [fit_learner(fresh(learner, self.seed_), prepared, self.seed_)]
        first = margin(models[0], features, self.positive_)
        if request.costs is None and request.budget is None and favours_a_class(self.estimator):
            request = replace(request, budget=float(np.average(first > 0, weights=judged.weights)))
        learner, prepared = without_early_stopping(learner, models[0], prepared)

        def fit_at(prices: Floats) -> Floats | None:
            if (relabelled := self._relabelled(prepared, prices[places])) is None:
                return None
            models.append(fit_learner(self._next(learner, models), relabelled, self.seed_))
            return margin(models[-1], features, self.positive_)

        pool = self._blind_pool(request, judged)
        driver = Driver(pool)
        pool.extend(first[None])
        pool.sweep(np.ones(1))
        refit_models(pool, driver.programme, fit_at, most - 1)
        self._adopt(pool, fit_searched(pool, driver, blend_models), judged)

        used = np.flatnonzero(self.rule_.used)
        self.estimators_, self.n_iter_ = [models[at] for at in used], len(models)
        self.rule_ = replace(self.rule_, blends=self.rule_.blends[:, used])

    def _parts(self, sample: Sample, request: Request) -> tuple[Sample, Sample]:
        if self.cv is None and request.confidence is None:
            return sample, sample
        splits = splits_of(HELD_OUT if self.cv is None else self.cv, sample, self.seed_)
        if len(splits) > 1:
            raise InputError(
                "The models that are judged are the ones kept, so `cv` must be one split. Give a "
                "share to hold out, such as `cv=0.3`."
            )
        return sample.take(splits[0][0]), sample.take(splits[0][1])

    def _features(self, X: Any) -> Any:
        return X if self.preprocessor_ is None else self.preprocessor_.transform(X)

    def _relabelled(self, sample: Sample, prices: Floats) -> Sample | None:
        """Label each row with its cheaper decision, and weigh it by how much cheaper that is."""
        price = prices[sample.codes, (sample.labels == self._positive).astype(np.int64)]
        if not price.min() < 0 < price.max():
            return None
        return sample.relabelled(-price, self._positive)

    def _next(self, learner: Any, models: list[Any]) -> Any:
        # For an ensemble, a warm start would add members rather than refit them.
        if "warm_start" in learner.get_params(deep=False) and hasattr(models[-1], "coef_"):
            return deepcopy(models[-1]).set_params(warm_start=True)
        return fresh(learner, self.seed_)
