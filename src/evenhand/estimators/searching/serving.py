"""The chosen model at work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evenhand.estimators.learners import own_cutoff, score
from evenhand.estimators.searching.candidates import columns_at
from evenhand.estimators.searching.search import Judged
from evenhand.stats.arrays import Floats
from evenhand.stats.curves import Sigmoid, fit_sigmoid

_CLIP = 1e-9


@dataclass(frozen=True)
class Serving:
    """`calibration` is one rising curve for everyone, so it changes no decision."""

    model: Any
    kept: Sequence[int] | None
    cutoff: float
    classes: Any
    positive: int
    calibration: Sigmoid

    @classmethod
    def of(cls, chosen: Judged, positive: int) -> Self:
        candidate, judge = chosen.candidate, chosen.judge
        clip = _CLIP if own_cutoff(candidate.model) else None
        calibration = fit_sigmoid(candidate.scores, judge.outcome * 1.0, judge.weights, clip)
        return cls(
            candidate.model,
            candidate.kept,
            chosen.cutoff,
            judge.rows.classes,
            positive,
            calibration,
        )

    def predict(self, X: Any) -> Any:
        return self.classes[
            np.where(self._scores(X) >= self.cutoff, self.positive, 1 - self.positive)
        ]

    def predict_proba(self, X: Any) -> Floats:
        chance = self.calibration(self._scores(X))
        return np.column_stack([1 - chance, chance] if self.positive else [chance, 1 - chance])

    def _scores(self, X: Any) -> Floats:
        takes_all = self.kept is None or X.shape[1] == len(self.kept)
        return score(
            self.model,
            X if takes_all else columns_at(X, self.kept),
            self.classes.tolist()[self.positive],
        )
