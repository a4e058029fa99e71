"""Fair representations as a transformer and a classifier."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted, validate_data

from evenhand.errors import RefusalError
from evenhand.estimators.base import GroupEstimator, seed_from
from evenhand.estimators.inputs import Sample, check_paired, positive_class, read_sample
from evenhand.messages import message
from evenhand.options import number, whole_number
from evenhand.stats.arrays import Floats
from evenhand.stats.guarantee import is_nearly_constant
from evenhand.stats.prototypes import PrototypeLoss, fit_prototypes

_CHECKS = {"accept_sparse": "csr", "dtype": np.float64}


class FairRepresentation(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, GroupEstimator
):
    """Describe each row by its membership of a few prototypes, which every group fills alike.

    This is the method of Zemel et al. 2013. Use it as a step before a learner, or by itself:
    `predict` is a logistic regression on the memberships. Neither needs the group. Features are
    put on one scale inside, and the same options suit rare and common outcomes.

    Equal memberships are a penalty on the fitted rows, and no promise about others.

    Args:
        n_prototypes: The number of columns that `transform` gives.
        parity: The weight of equal memberships against predicting the label. Raise it for a smaller
            gap.
        reconstruction: The weight of keeping the rest of what the features say.
        alpha: The strength of the ridge penalty that keeps small data from being memorised.
        max_iter: Steps of L-BFGS. More steps improve the fit slowly, and are not needed for a sound
            one.
        budget: The share of people for whom `predict` gives the positive class, of two.
        positive: That class. Needed with `budget`, unless the labels are 0/1, true/false or yes/no.
        force: Have `predict` answer even if it gives nearly everyone one class.
        random_state: Seeds the prototypes' starting points.

    Attributes:
        prototypes_: array (n_prototypes, n_features), in the units of X.
        classifier_: the logistic regression behind `predict`.
        n_iter_: the steps taken.

    Examples:
        >>> from evenhand.demos import adult_arrays
        >>> from evenhand.estimators import FairRepresentation
        >>> X, y, sex = adult_arrays()
        >>> FairRepresentation(max_iter=5).fit(X, y, sensitive_features=sex).transform(X).shape
        (6000, 10)
    """

    def __init__(
        self,
        *,
        n_prototypes: int = 10,
        parity: float = 1.4,
        reconstruction: float = 0.1,
        alpha: float = 0.5,
        max_iter: int = 150,
        budget: float | None = None,
        positive: Any = None,
        force: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.parity = parity
        self.reconstruction = reconstruction
        self.alpha = alpha
        self.max_iter = max_iter
        self.budget = budget
        self.positive = positive
        self.force = force
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> Self:
        """Learn the prototypes."""
        whole_number("n_prototypes", self.n_prototypes, 2, 1000)
        whole_number("max_iter", self.max_iter, 1)
        costs = {name: getattr(self, name) for name in ("parity", "reconstruction", "alpha")}
        for name, value in costs.items():
            number(name, value, 0, 1e6)
        check_paired(X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight)
        sample = read_sample(self._rows(X, reset=True), y, sensitive_features, sample_weight)
        self.classes_, self.groups_ = sample.classes, sample.groups
        objective = PrototypeLoss(sample.X, sample.labels, sample.codes, sample.weights, **costs)
        self._model, self.n_iter_ = fit_prototypes(
            objective, self.n_prototypes, self.max_iter, seed_from(self.random_state)
        )
        self.prototypes_ = self._model.mean + self._model.centres * self._model.scale
        self._n_features_out = self.n_prototypes
        memberships = self._model.memberships(sample.X)
        self.classifier_ = LogisticRegression(solver="newton-cholesky").fit(
            memberships, sample.y, sample.weights
        )
        self._set_cutoff(sample, self.classifier_.predict_proba(memberships))
        return self

    def transform(self, X: Any) -> Floats:
        """Return each row's memberships, which sum to 1."""
        return self._memberships(X)

    def predict(self, X: Any) -> Any:
        """Return the likeliest class given the memberships alone, unless there is a `budget`."""
        chances = self.predict_proba(X)
        if self._constant_share is not None and not self.force:
            text = (
                f"The likeliest class is the same for {self._constant_share:.1%} of people, which "
                "is nearly constant. Say what share to select with `budget`, or use predict_proba."
            )
            raise RefusalError(message("nearly_constant", text, selected=1 - self._constant_share))
        if self._cutoff is None:
            return self.classes_[chances.argmax(axis=1)]
        positive, cutoff = self._cutoff
        return self.classes_[np.where(chances[:, positive] > cutoff, positive, 1 - positive)]

    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability, given the memberships alone."""
        memberships = self._memberships(X)
        return self.classifier_.predict_proba(memberships)

    def _set_cutoff(self, sample: Sample, chances: Floats) -> None:
        self._cutoff: tuple[int, float] | None = None
        self._constant_share: float | None = None
        if self.budget is not None:
            positive = positive_class(sample.classes, self.positive, matters=True)
            below = 1 - number("budget", self.budget, 0, 1)
            cutoff = np.quantile(
                chances[:, positive], below, weights=sample.weights, method="inverted_cdf"
            )
            self._cutoff = positive, float(cutoff)
            return
        predicted = chances.argmax(axis=1)
        usual = np.bincount(predicted, sample.weights).argmax()
        selected, real = (
            np.average(each != usual, weights=sample.weights) for each in (predicted, sample.labels)
        )
        if is_nearly_constant(float(selected), float(real)):
            self._constant_share = float(1 - selected)

    def _memberships(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._model.memberships(self._rows(X, reset=False))

    def _rows(self, X: Any, *, reset: bool) -> Any:
        rows = validate_data(self, X, reset=reset, **_CHECKS)
        return sparse.csr_array(rows) if sparse.issparse(rows) else rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
