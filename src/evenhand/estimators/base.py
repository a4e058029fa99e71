"""What the estimators share: routing of the groups, options, and the learner's own limits."""

from numbers import Integral
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, is_regressor
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evenhand.errors import InputError
from evenhand.estimators.inputs import Sample, check_paired, read_sample
from evenhand.options import MOST_SEED, whole_number


class GroupEstimator(BaseEstimator):
    """An estimator whose `fit` needs the groups, and so asks for them without being told to."""

    __metadata_request__fit: ClassVar = {"sensitive_features": True}


class Wrapper(MetaEstimatorMixin, ClassifierMixin, GroupEstimator):
    """A classifier around the user's learner. X reaches the learner as it was given."""

    estimator: Any
    random_state: Any

    def _read(
        self, X: Any, y: Any, sensitive_features: Any, sample_weight: Any, ids: Any = None
    ) -> Sample:
        # A fit that is refused halfway must not leave its parts mixed with an earlier fit's.
        self._fitted = False
        check_learner(self.estimator)
        sample = read_sample(X, y, sensitive_features, sample_weight, ids)
        validate_data(self, X, skip_check_array=True)
        self.classes_, self.groups_ = sample.classes, sample.groups
        self.seed_ = seed_from(self.random_state)
        return sample

    def _done(self) -> Self:
        self._fitted = True
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_fitted", False)

    def _check_new(self, X: Any, **others: Any) -> int:
        check_is_fitted(self)
        return check_paired(X, **others)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        return tags


def check_learner(learner: Any) -> None:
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
