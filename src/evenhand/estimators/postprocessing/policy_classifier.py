"""A threshold policy around a learner, with or without the group at decision time."""

import math
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.frozen import FrozenEstimator

from evenhand.applying.draws import drawn_classes
from evenhand.errors import InputError
from evenhand.estimators.deciding import (
    TIES_MATTER,
    DecidingClassifier,
    counting_held_out,
    positive_matters,
)
from evenhand.estimators.draws import draw_keys, tie_noise
from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import (
    as_chance,
    chance,
    class_chances,
    favours_a_class,
    fit_learner,
    fresh,
    own_cutoff,
    score,
    without_early_stopping,
)
from evenhand.estimators.postprocessing.group_model import GroupModel
from evenhand.estimators.postprocessing.held_out_scores import (
    class_table,
    fitting_table,
    held_out,
    held_out_scores,
    is_frozen,
    on_own_scores,
    score_table,
)
from evenhand.estimators.prefit import adopted
from evenhand.estimators.splits import HELD_OUT, out_of_sample, splits_of
from evenhand.options import checks_option_names, number
from evenhand.repairing.blind.search import fit_searched, follow_prices
from evenhand.repairing.classes.policy import ClassPolicy
from evenhand.repairing.driver import Driver
from evenhand.repairing.policy import Policy
from evenhand.repairing.repair import repair
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Floats


class PolicyClassifier(DecidingClassifier):
    """Turn a learner's scores into decisions that meet a criterion, as `evenhand.repair` does.

    Each group gets its own thresholds, which is unlawful in some settings. With `blind=True`, one
    rule for everyone reads the score and estimates of the group, made from the features. Its
    assumption, and the options that are not listed here, are those of `ConstrainedClassifier`. With
    more than two classes, and not blind, it holds independence or equal opportunity for each class.

    Args:
        estimator: Or a FrozenEstimator, or any object with `predict_proba` and no `fit`. The policy
            is then fitted on every row given, and they must be new to the model.
        blind: Decide without the group. Only `fit` then needs it.
        group_estimator: What a blind policy estimates the group with. None trains copies of
            `estimator`.
        cv: The share of rows held out to fit the policy on. Or a number of folds, which uses every
            row for both jobs; the promise is then approximate, as the learner is refitted
            afterwards.
        threshold: The current cut-off on the score. Without `costs` or `budget`, its share is kept.
        random_state: Fixes the rows held out, each person's draw, and the learner if it has no seed
            of its own.

    Attributes:
        bound_, ratio_bound_, gap_, left_to_chance_, positive_: as for ConstrainedClassifier.
        estimator_: the fitted learner. Its `predict_proba` is the chance of the outcome.
        policy_: the `evenhand.Policy`, to print, save or export. A blind policy has none.
        guesser_, rule_: a blind policy's models of the group, and its rule.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import PolicyClassifier
        >>> X, y, sex = adult_arrays()
        >>> model = PolicyClassifier(LogisticRegression(), criterion="independence", tolerance=0.1)
        >>> model.fit(X, y, sensitive_features=sex).bound_ <= 0.1
        True
    """

    __metadata_request__predict: ClassVar = {"sensitive_features": True}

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
        blind: bool = False,
        group_estimator: Any = None,
        cv: Any = HELD_OUT,
        threshold: float | None = None,
        costs: Any = None,
        budget: float | None = None,
        deterministic: bool = False,
        positive: Any = None,
        min_group: int | None = None,
        force: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.tolerance = tolerance
        self.min_ratio = min_ratio
        self.adverse = adverse
        self.confidence = confidence
        self.blind = blind
        self.group_estimator = group_estimator
        self.cv = cv
        self.threshold = threshold
        self.costs = costs
        self.budget = budget
        self.deterministic = deterministic
        self.positive = positive
        self.min_group = min_group
        self.force = force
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
        request = self._request()
        sample = self._read(X, y, sensitive_features, sample_weight, ids, fit_params)
        self.policy_: Policy | ClassPolicy | None = None
        learner = adopted(self.estimator, sample.classes)
        if len(sample.classes) > 2 and not self.blind:
            self._fit_classes(learner, sample, request)
            return self._done()
        self._orient(sample, matters=positive_matters(request) or self.threshold is not None)
        (self._fit_blind if self.blind else self._fit_by_group)(learner, sample, request)
        return self._done()

    def decision_probability(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return each row's chance of a positive decision. It is not the chance of the outcome.

        With several classes, there is a column for each of `classes_`.
        """
        self._check_new(X, sensitive_features=sensitive_features)
        if self.policy_ is None:
            return self.rule_.probability(self._cells(self.estimator_, self.guesser_, X))
        codes = self.groups_.codes(sensitive_features)
        if isinstance(self.policy_, ClassPolicy):
            chances = class_chances(
                self.estimator_, X, self.classes_, sensitive_features=sensitive_features
            )
            return self.policy_.probability(class_table(self.groups_, codes, chances))
        scores = score(self.estimator_, X, self.positive_, sensitive_features=sensitive_features)
        return on_own_scores(self.policy_.rule, score_table(self.groups_, codes, scores))

    def predict(self, X: Any, *, sensitive_features: Any = None, ids: Any = None) -> Any:
        """Decide. A draw is keyed on the row's id, or else on its features; never on its position.

        A blind policy ignores `sensitive_features`.
        """
        self._check_new(X, ids=ids)
        probability = self.decision_probability(X, sensitive_features=sensitive_features)
        if isinstance(self.policy_, ClassPolicy):
            return self.classes_[
                drawn_classes(probability.T, self.seed_, draw_keys(probability.max(axis=1), X, ids))
            ]
        return self._labels(probability, X, ids)

    def _fit_classes(self, learner: Any, sample: Sample, request: Request) -> None:
        if self.threshold is not None or self.positive is not None or self.adverse:
            raise InputError(
                "`threshold`, `positive` and `adverse` are for two classes. Leave them out."
            )

        def chances(model: Any, part: Sample) -> Floats:
            return class_chances(
                model, part.X, sample.classes, sensitive_features=part.groups.table(part.codes)
            )

        self.estimator_, judged, found = held_out(learner, sample, self.cv, chances, self.seed_)
        columns, named = judged.design_columns()
        table = class_table(judged.groups, judged.codes, found)
        classes = list(map(str, sample.classes.tolist()))
        # With no criterion named, the nearest that several classes have to separation is taken.
        criteria = (
            request.criteria
            if self.criterion
            else {"equal_opportunity": request.criteria.get("separation")}
        )
        asked: Any = {
            "costs": self.costs,
            "budget": self.budget,
            "min_ratio": self.min_ratio,
            "deterministic": self.deterministic,
            "force": self.force,
        }
        with counting_held_out(judged, sample):
            policy: ClassPolicy = repair(
                table.with_columns(*columns, _label=pl.Series(classes).gather(judged.labels)),
                groups=list(judged.groups.columns),
                label="_label",
                score=dict(zip(classes, table.columns[-len(classes) :], strict=True)),
                criterion=criteria,
                confidence=request.confidence,
                min_group=self.min_group,
                seed=self.seed_,
                **named,
                **asked,
            )
        self.policy_, self.bound_, self.ratio_bound_ = policy, policy.bound, np.nan
        self.gap_ = max(
            policy.gaps.filter(pl.col("criterion").is_in(list(criteria)))["fitted"].fill_null(0)
        )
        self.left_to_chance_ = dict(
            policy.groups.filter(status="compared").select("group", "left_to_chance").rows()
        )
        kept, each_class = judged.without_groups_under(self.min_group), policy.probability(table).T
        if judged.ids is None and max(tie_noise(each, kept) for each in each_class) > TIES_MATTER:
            self.bound_ = self.gap_ = np.nan
            warnings.warn(
                "Many rows are identical and so share a draw, so no gap can be vouched for. "
                "Pass `ids` to fit and predict, or set `deterministic=True`.",
                stacklevel=3,
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.blind
        return tags

    def _fit_by_group(self, learner: Any, sample: Sample, request: Request) -> None:
        self.estimator_, judged, scores = held_out_scores(
            learner, sample, self.cv, self.positive_, self.seed_
        )
        table, columns = fitting_table(judged, self._positive, scores)
        with counting_held_out(judged, sample):
            policy = repair(
                table,
                criterion=request.criteria,
                min_ratio=request.min_ratio,
                adverse=self.adverse or None,
                confidence=request.confidence,
                costs=request.costs,
                budget=request.budget,
                threshold=self._threshold(request),
                deterministic=self.deterministic,
                min_group=self.min_group,
                force=self.force,
                seed=self.seed_,
                **columns,
            )
        self.policy_, self.bound_ = policy, policy.bound
        self.ratio_bound_ = math.nan if policy.ratio_bound is None else policy.ratio_bound
        counted = policy.groups.filter(status="compared")
        self.left_to_chance_ = dict(counted.select("group", "left_to_chance").iter_rows())
        self._report(
            request, judged.without_groups_under(self.min_group), policy.probability(table)
        )

    def _fit_blind(self, learner: Any, sample: Sample, request: Request) -> None:
        frozen, group_model = is_frozen(learner), self._group_learner()
        by_outcome = any(rate.needs_outcomes for rate in request.tolerances)
        splits = splits_of(self.cv, sample, self.seed_)

        def fit(part: Sample) -> tuple[Any, GroupModel]:
            model = fresh(learner, self.seed_)
            if not frozen:
                fit_learner(model, part, self.seed_)
            copied = model if self.group_estimator is None else None
            guesser, part = without_early_stopping(fresh(group_model, self.seed_), copied, part)
            if copied is None:
                part = replace(part, fit_params={})
            return model, GroupModel.fit(guesser, part, self._positive, by_outcome, self.seed_)

        (self.estimator_, self.guesser_), judged, cells = out_of_sample(
            sample, splits, fit, lambda models, part: self._cells(*models, part.X)
        )
        threshold = self._threshold(request)
        if threshold is not None and request.costs is None and request.budget is None:
            cut = as_chance(self.estimator_, np.array(number("threshold", threshold)))
            above = cells[1::2].sum(axis=0) >= cut * (1 - 1e-12)
            request = replace(request, budget=float(np.average(above, weights=judged.weights)))

        # Groups that are left out share the last pair of cells, and so its prices.
        places, judged = judged.places(self.min_group), judged.without_groups_under(self.min_group)
        merge = np.kron(np.eye(len(judged.groups) + 1)[places].T, np.eye(2))
        with counting_held_out(judged, sample):
            pool = self._blind_pool(request, judged)
            pool.extend(merge @ cells)
            driver = Driver(pool)
            follow_prices(pool, driver.programme)
            self._adopt(pool, fit_searched(pool, driver, follow_prices), judged)
        self.rule_ = replace(self.rule_, blends=self.rule_.blends @ merge)

    def _threshold(self, request: Request) -> float | None:
        """Class weights say where the user wants the cut-off, unless something else does."""
        is_set = self.threshold is not None or request.costs or request.budget is not None
        if is_set or not favours_a_class(self.estimator):
            return self.threshold
        return own_cutoff(self.estimator_)

    def _group_learner(self) -> Any:
        learner = self.group_estimator
        if learner is None:
            frozen = isinstance(self.estimator, FrozenEstimator)
            learner = self.estimator.estimator if frozen else self.estimator
        if is_frozen(learner) or not hasattr(learner, "get_params"):
            raise InputError(
                "A blind policy has to learn the group. Give a classifier that is not frozen as "
                "`group_estimator`."
            )
        return learner

    def _cells(self, learner: Any, group_model: GroupModel, X: Any) -> Floats:
        return group_model.cells(X, chance(learner, X, self.positive_))
