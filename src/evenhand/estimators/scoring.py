"""Scorers that carry the groups through `cross_validate` and searches."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.utils.metadata_routing import MetadataRequest

from evenhand.criteria import CRITERIA, Criterion, criterion_named
from evenhand.errors import InputError
from evenhand.estimators.inputs import check_paired, positive_class, read_sample
from evenhand.estimators.learners import ask
from evenhand.estimators.metrics import SYMMETRIC, measure
from evenhand.options import choice


@dataclass(frozen=True)
class Scorer:
    """Scores the decisions that an estimator really makes. Without a criterion, by `metric`."""

    criterion: Criterion | None = None
    positive: Any = None
    min_group: float = 0
    metric: Any = "accuracy"

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
        sample_weight: Any = None,
    ) -> float:
        check_paired(X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight)
        told = _Told(estimator, {"sensitive_features": sensitive_features, "ids": ids})
        if self.criterion is None:
            return self._by_metric(told, X, y, sample_weight)
        predicted = told.predict(X)
        sample = read_sample(np.asarray(predicted), y, sensitive_features, sample_weight)
        name = self.criterion.name
        positive = positive_class(sample.classes, self.positive, matters=name not in SYMMETRIC)
        decided = sample.classes[positive] == sample.X
        return -measure(sample.without_groups_under(self.min_group), positive, decided)[name].value

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=repr(self))
        for name in ("sensitive_features", "ids", "sample_weight"):
            request.score.add_request(param=name, alias=True)
        return request

    def __repr__(self) -> str:
        if self.criterion:
            return f"gap_scorer({self.criterion.name!r})"
        return "accuracy_scorer()" if self.metric == "accuracy" else f"scorer({self.metric!r})"

    def _by_metric(self, told: _Told, X: Any, y: Any, sample_weight: Any) -> float:
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        try:
            return float(get_scorer(self.metric)(told, X, y, **weighted))
        except AttributeError as error:
            if hasattr(told, "predict_proba") or "predict_proba" not in str(error):
                raise
            raise InputError(
                f"{self!r} needs scores, and {type(told.estimator).__name__} gives decisions. "
                "Choose a metric of decisions, such as f1 or balanced_accuracy."
            ) from None


@dataclass(frozen=True)
class _Told:
    """An estimator whose methods are given the groups and ids, if they take them."""

    estimator: Any
    metadata: Mapping[str, Any]

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.estimator, name)
        if name not in ("predict", "predict_proba", "decision_function"):
            return found
        return wraps(found)(lambda X: ask(self.estimator, name, X, **self.metadata))


def scorer(metric: Any) -> Scorer:
    """Return a scorer of any metric that gives the groups and ids to estimators that take them.

    Args:
        metric: a name that scikit-learn knows, such as "f1"; one of its scorers; or a function of
            outcomes and decisions for which higher is better.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import PolicyClassifier, scorer
        >>> X, y, sex = adult_arrays()
        >>> model = PolicyClassifier(LogisticRegression()).fit(X, y, sensitive_features=sex)
        >>> scorer("balanced_accuracy")(model, X, y, sensitive_features=sex) > 0.6
        True
    """
    if isinstance(metric, str):
        return Scorer(metric=choice("metric", metric, get_scorer_names()))
    if not callable(metric):
        raise InputError(
            f'`metric` must be a name such as "f1", a scorer or a function, not {metric!r}.'
        )
    return Scorer(metric=metric if hasattr(metric, "get_metadata_routing") else make_scorer(metric))


def gap_scorer(criterion: str, *, positive: Any = None, min_group: int = 0) -> Scorer:
    """Return a scorer of a criterion's gap, negated because scikit-learn maximises scores.

    The score is NaN when a rate is undefined in some group, as when a fold holds none of its
    positive outcomes. Groups with fewer than `min_group` rows in a fold are left out.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import gap_scorer
        >>> X, y, sex = adult_arrays()
        >>> model = LogisticRegression().fit(X, y)
        >>> round(gap_scorer("independence")(model, X, y, sensitive_features=sex), 1)
        -0.1
    """
    return Scorer(criterion_named(criterion), positive, min_group)


def accuracy_scorer() -> Scorer:
    """Return a scorer of accuracy that gives the groups and ids to estimators that take them.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import accuracy_scorer
        >>> X, y, sex = adult_arrays()
        >>> model = LogisticRegression().fit(X, y)
        >>> round(accuracy_scorer()(model, X, y), 1)
        0.8
    """
    return Scorer()


def scorers(*, positive: Any = None, min_group: int = 0) -> dict[str, Scorer]:
    """Return `accuracy` and `neg_<criterion>_gap` for every criterion, to pass as `scoring`.

    Equal opportunity and predictive equality need to know the `positive` label, unless the labels
    are 0/1, true/false or yes/no.

    Examples:
        >>> from evenhand.estimators import scorers
        >>> list(scorers())[:2]
        ['accuracy', 'neg_independence_gap']
    """
    gaps = {
        f"neg_{name}_gap": gap_scorer(name, positive=positive, min_group=min_group)
        for name in CRITERIA
    }
    return {"accuracy": accuracy_scorer(), **gaps}
