"""What the estimators share: routing of the groups, options, and the learner's own limits."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, is_regressor
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import check_is_fitted, validate_data

from evenhand.errors import InputError
from evenhand.estimators.inputs import Sample, check_paired, read_sample
from evenhand.estimators.prefit import is_foreign
from evenhand.estimators.splits import splits_by_group
from evenhand.options import MOST_SEED, whole_number


def _fit_requests(routing: Any) -> Mapping[str, Any]:
    """What a learner's own `fit` asks for. One that takes callbacks is a router with a request."""
    if isinstance(routing, MetadataRouter):
        own = dict(routing).get("$self_request")
        return dict(own.router.fit.requests) if own else {}
    return dict(routing.fit.requests)


class GroupEstimator(BaseEstimator):
    """An estimator whose `fit` needs the groups, and so asks for them without being told to."""

    __metadata_request__fit: ClassVar = {"sensitive_features": True}


class LearnerWrapper(MetaEstimatorMixin, GroupEstimator):
    """An estimator around the user's learner. X reaches the learner as it was given."""

    estimator: Any
    random_state: Any

    def get_metadata_routing(self) -> Any:
        """Also ask for the fit arguments that the learner asks for, such as `eval_set`."""
        request = super().get_metadata_routing()
        if isinstance(self.estimator, BaseEstimator) and not is_foreign(self.estimator):
            with suppress(NotImplementedError):  # from the few ensembles that route nothing
                for name, alias in _fit_requests(get_routing_for_object(self.estimator)).items():
                    if alias and name not in request.fit.requests:
                        request.fit.add_request(param=name, alias=alias)
        if splits_by_group(getattr(self, "cv", None)):
            request.fit.add_request(param="groups", alias=True)
        return request

    def _done(self) -> Self:
        self._fitted = True
        return self

    def _begin(self, X: Any, sample: Sample) -> Sample:
        validate_data(self, X, skip_check_array=True)
        self.groups_, self.seed_ = sample.groups, seed_from(self.random_state)
        return sample

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_fitted", False)

    def _check_new(self, X: Any, **others: Any) -> int:
        check_is_fitted(self)
        count = check_paired(X, **others)
        if getattr(X, "ndim", 2) == 1:  # the learner says how to reshape it, unless it takes text
            return count
        try:
            with warnings.catch_warnings():  # if it minds a lack of names, the learner says so
                warnings.simplefilter("ignore", UserWarning)
                validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from None
        return count

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if not is_foreign(self.estimator):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


class Wrapper(ClassifierMixin, LearnerWrapper):
    """A classifier around the user's learner."""

    def _read(
        self,
        X: Any,
        y: Any,
        sensitive_features: Any,
        sample_weight: Any,
        ids: Any,
        fit_params: Mapping[str, Any],
    ) -> Sample:
        # A fit that is refused halfway must not leave its parts mixed with an earlier fit's.
        self._fitted = False
        check_learner(self.estimator)
        sample = read_sample(X, y, sensitive_features, sample_weight, ids, fit_params=fit_params)
        self.classes_ = sample.classes
        return self._begin(X, sample)


def check_learner(learner: Any) -> None:
    if is_foreign(learner):
        return
    if (
        isinstance(learner, type)
        or not hasattr(learner, "fit")
        or (hasattr(learner, "__sklearn_tags__") and is_regressor(learner))
    ):
        raise InputError(
            f"`estimator` is {learner!r}. Give a classifier, such as LogisticRegression()."
        )


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return whole_number("random_state", random_state, 0, MOST_SEED)
    return int(check_random_state(random_state).randint(2**31 - 1))
