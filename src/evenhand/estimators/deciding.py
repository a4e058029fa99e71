"""What the classifiers that meet a criterion share: their request, and how they decide."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import accuracy_score

from evenhand.criteria import CRITERIA
from evenhand.data.checks import confidence_level, number
from evenhand.errors import InputError, RefusalError
from evenhand.estimators.base import Wrapper
from evenhand.estimators.chance import decide, tie_noise
from evenhand.estimators.choosing import Choice, Chooser
from evenhand.estimators.inputs import Sample, check_paired, positive_class
from evenhand.estimators.measuring import SYMMETRIC, measure
from evenhand.estimators.rules import RulePool
from evenhand.policies.request import Request, parse_costs, parse_criteria
from evenhand.stats.arrays import Floats

MOST_BLIND_GROUPS = 100
_TIES_MATTER = 0.25  # of the variance that sampling gives a group's rate anyway


def read_request(
    criterion: Any, tolerance: Any, confidence: float | None, costs: Any, budget: float | None
) -> Request:
    if not (criteria := parse_criteria(criterion, tolerance)):
        names = ", ".join(name for name, each in CRITERIA.items() if each.is_linear)
        raise InputError(f"Name the `criterion` to repair for: {names}.")
    level = None if confidence is None else confidence_level(confidence)
    share = None if budget is None else number("budget", budget, 0, 1)
    return Request(criteria, level, parse_costs(costs), share, {})


def positive_matters(request: Request) -> bool:
    """Whether the result depends on which class is called positive."""
    uneven = request.costs is not None and request.costs[0] != request.costs[1]
    return uneven or request.budget is not None or not set(request.criteria) <= set(SYMMETRIC)


@contextmanager
def counting_held_out(judged: Sample, sample: Sample) -> Iterator[None]:
    """Say which rows a refusal's counts are of."""
    try:
        yield
    except RefusalError as error:
        if len(judged) == len(sample) or " rows" not in str(error):
            raise
        raise RefusalError(
            f"{error} Rows here are those held out to judge on: {len(judged):,} of {len(sample):,}."
        ) from None


class Decider(Wrapper):
    """A classifier whose decisions can be partly drawn."""

    __metadata_request__fit: ClassVar = {"ids": True}
    __metadata_request__predict: ClassVar = {"ids": True}
    __metadata_request__score: ClassVar = {"ids": True, "sensitive_features": True}

    criterion: Any
    tolerance: Any
    confidence: float | None
    costs: Any
    budget: float | None
    positive: Any
    min_group: float | None
    deterministic: bool
    force: bool

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
    ) -> float:
        """Return the accuracy of the decisions really made."""
        check_paired(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X, sensitive_features=sensitive_features, ids=ids)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _request(self) -> Request:
        return read_request(
            self.criterion, self.tolerance, self.confidence, self.costs, self.budget
        )

    def _orient(self, sample: Sample, *, matters: bool) -> None:
        self._positive = positive_class(sample.classes, self.positive, matters=matters)
        self.positive_ = sample.classes.tolist()[self._positive]

    def _chooser(self, request: Request, judged: Sample) -> Chooser:
        """Start a pool of group-blind rules."""
        groups = len(judged.groups)
        if groups > MOST_BLIND_GROUPS:
            raise InputError(
                f"There are {groups:,} groups, and one rule can serve up to {MOST_BLIND_GROUPS}. "
                "Merge some, or leave small ones out with `min_group`."
            )
        pool = RulePool(judged, self._positive)
        rows = np.bincount(judged.codes + 1, minlength=groups + 1)[1:]
        chooser = Chooser(pool, request, judged.groups.names, rows, self.deterministic, self.force)
        chooser.check_rates_defined()
        return chooser

    def _adopt(self, choice: Choice, chooser: Chooser, judged: Sample) -> None:
        self.rule_, self.bound_ = choice.rule, choice.bound
        self.left_to_chance_ = dict(zip(chooser.names, choice.left_to_chance.tolist(), strict=True))
        self._report(chooser.request, judged, choice.rule.probability(chooser.pool.columns))

    def _report(self, request: Request, judged: Sample, probability: Floats) -> None:
        """Measure the decisions really made, in which rows that look alike may share a draw."""
        decided = decide(probability, self.seed_, judged.X, judged.ids)
        gaps = measure(judged, self._positive, decided, request.level)
        self.gap_ = float(np.max([gaps[name].value for name in request.criteria]))
        if judged.ids is not None or tie_noise(probability, judged) <= _TIES_MATTER:
            return
        self.bound_ = float(
            np.nanmax([self.bound_, *(gaps[name].high for name in request.criteria)])
        )
        reached = self.bound_ if request.mode == "promise" else self.gap_
        if request.has_tolerance and reached > max(request.tolerances.values()) + 1e-9:
            warnings.warn(
                f"Many rows are identical and so share a draw, which leaves a gap of "
                f"{self.gap_:.3f}, or up to {self.bound_:.3f} on new people. To keep the "
                "tolerance, pass `ids` to fit and predict, or set `deterministic=True`.",
                stacklevel=2,
            )

    def _labels(self, probability: Floats, X: Any, ids: Any) -> Any:
        decided = decide(probability, self.seed_, X, ids)
        return self.classes_[np.where(decided, self._positive, 1 - self._positive)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
