"""Each person's estimated chance of being in each (group, outcome) cell, from features alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import chance, fit_learner, fresh, prepare, split_pipeline
from evenhand.stats.arrays import Floats

_FEWEST_ROWS = 10  # with fewer on either side, a model would learn nothing or fail


@dataclass(frozen=True, eq=False)
class GroupModel:
    """Models of the group: one set for everyone, or one for each outcome.

    Each group is told from the rest by its own model, so the learner need only handle two classes.
    A plain number stands where a model would have too few rows, and None for "whoever is left".
    """

    preprocessor: Any
    models: list[list[Any]]
    marker: Any  # the label that the models give to "in this group"

    @classmethod
    def fit(
        cls, learner: Any, sample: Sample, positive: int, by_outcome: bool, seed: int
    ) -> GroupModel:
        head, last = split_pipeline(fresh(learner, seed))
        sample = prepare(head, sample)
        parts = [sample]
        if by_outcome:
            outcomes = (1 - positive, positive)
            parts = [sample.take(np.flatnonzero(sample.labels == each)) for each in outcomes]
        models = [_fit_each(last, part, seed) for part in parts]
        return cls(head, models, sample.classes.tolist()[1])

    def cells(self, X: Any, outcome: Floats) -> Floats:
        """Return a row of chances for each group and outcome, given the outcome's chance."""
        features = X if self.preprocessor is None else self.preprocessor.transform(X)
        groups = np.stack([self._groups(each, features, len(outcome)) for each in self.models], 1)
        return np.reshape(groups * [1 - outcome, outcome], (-1, len(outcome)))

    def _groups(self, models: list[Any], features: Any, count: int) -> Floats:
        chances = np.zeros((len(models), count))
        for row, model in zip(chances, models, strict=True):
            if model is not None:
                row[:] = model if isinstance(model, float) else chance(model, features, self.marker)
        chances[models.index(None)] = (1 - chances.sum(axis=0)).clip(0)
        return np.asarray(chances / chances.sum(axis=0))


def _fit_each(learner: Any, sample: Sample, seed: int) -> list[Any]:
    codes = sample.codes % (len(sample.groups) + 1)
    rows = np.bincount(codes, minlength=len(sample.groups) + 1)
    models: list[Any] = []
    for group, count in enumerate(rows):
        own = codes == group
        if group == rows.argmax():
            models.append(None)
        elif count < _FEWEST_ROWS:
            models.append(float(np.average(own, weights=sample.weights)))
        else:
            marked = replace(sample, labels=own.astype(np.int64))
            models.append(fit_learner(fresh(learner, seed), marked, seed))
    return models
