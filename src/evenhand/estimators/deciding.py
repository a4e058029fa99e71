"""What the classifiers that meet a criterion share: their request, and how they decide."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import accuracy_score

from evenhand.criteria import CRITERIA
from evenhand.errors import RefusalError
from evenhand.estimators.base import Wrapper
from evenhand.estimators.draws import decide, tie_noise
from evenhand.estimators.inputs import Sample, check_paired, positive_class
from evenhand.estimators.metrics import SYMMETRIC, measure
from evenhand.groups.encoding import Encoded
from evenhand.messages import message
from evenhand.repairing.blind.pool import BlindPool
from evenhand.repairing.driver import Fit
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Floats

TIES_MATTER = 0.25  # of the variance that sampling gives a group's rate anyway


def positive_matters(request: Request) -> bool:
    """Whether the result depends on which class is called positive."""
    uneven = request.costs is not None and request.costs[0] != request.costs[1]
    uneven |= request.min_ratio is not None and "independence" in request.criteria
    return uneven or request.budget is not None or not set(request.criteria) <= set(SYMMETRIC)


@contextmanager
def counting_held_out(judged: Sample, sample: Sample) -> Iterator[None]:
    """Say which rows a refusal's counts are of."""
    try:
        yield
    except RefusalError as error:
        if len(judged) == len(sample) or "rows" not in error.message.facts:
            raise
        said = error.message
        text = (
            f"{said} Rows here are those held out to judge on: {len(judged):,} of {len(sample):,}."
        )
        raise RefusalError(message(said.kind, text, **said.facts, held_out=len(judged))) from None


class DecidingClassifier(Wrapper):
    """A classifier whose decisions can be partly drawn."""

    __metadata_request__fit: ClassVar = {"ids": True}
    __metadata_request__predict: ClassVar = {"ids": True}
    __metadata_request__score: ClassVar = {"ids": True, "sensitive_features": True}

    criterion: Any
    tolerance: Any
    min_ratio: float | None
    adverse: bool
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
        return Request.of(
            self.criterion or ("independence" if self.min_ratio else "separation"),
            self.tolerance,
            self.confidence,
            self.costs,
            self.budget,
            deterministic=self.deterministic,
            force=self.force,
            min_ratio=self.min_ratio,
            adverse=self.adverse,
        )

    def _orient(self, sample: Sample, *, matters: bool) -> None:
        self._positive = positive_class(sample.classes, self.positive, matters=matters)
        self.positive_ = sample.classes.tolist()[self._positive]

    def _blind_pool(self, request: Request, judged: Sample) -> BlindPool:
        groups = Encoded(judged.groups.names, judged.codes)
        outcome = judged.labels == self._positive
        return BlindPool(request, groups, outcome, judged.weights, judged.persons)

    def _adopt(self, pool: BlindPool, fit: Fit, judged: Sample) -> None:
        self.rule_, request = pool.rule(fit.mixture), pool.request
        rates = {rate for name in request.criteria for rate in CRITERIA[name].rates}
        self.bound_ = max(fit.programme.bound(fit.mixture, rate) for rate in rates)
        self.ratio_bound_ = min(
            (1 - fit.programme.bound(fit.mixture, each) for each in request.ratios),
            default=math.nan,
        )
        chance = pool.left_to_chance(fit.mixture).tolist()
        self.left_to_chance_ = dict(zip(pool.names, chance, strict=True))
        self._report(pool.request, judged, self.rule_.probability(pool.columns))

    def _report(self, request: Request, judged: Sample, probability: Floats) -> None:
        """Measure the decisions really made, in which rows that look alike may share a draw."""
        decided = decide(probability, self.seed_, judged.X, judged.ids)
        gaps = measure(judged, self._positive, decided, request.level)
        self.gap_ = float(np.max([gaps[name].value for name in request.criteria]))
        if judged.ids is not None or tie_noise(probability, judged) <= TIES_MATTER:
            return
        self.bound_ = float(
            np.nanmax([self.bound_, *(gaps[name].high for name in request.criteria)])
        )
        reached = self.bound_ if request.mode == "promise" else self.gap_
        if request.min_ratio or (
            request.has_tolerance and reached > max(request.tolerances.values()) + 1e-9
        ):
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
