"""The models that a search tries, each fitted once and scored on the held-out rows."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from evenhand.errors import InputError
from evenhand.estimators.comparing.trials import first_line, needs_group
from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import (
    fit_learner,
    fresh,
    prepare,
    score,
    split_pipeline,
    without_early_stopping,
)
from evenhand.estimators.postprocessing.held_out_scores import is_frozen
from evenhand.estimators.prefit import adopted
from evenhand.messages import listing
from evenhand.options import several
from evenhand.stats.arrays import Flags, Floats

MOST_DROPPED = 40  # features, unless they are named


@dataclass(frozen=True, eq=False)
class Candidate:
    """`kept` has the places of the columns that it takes, if not all. A failure has a `reason`."""

    name: str
    kind: str
    model: Any = None
    scores: Any = None
    kept: Sequence[int] | None = None
    reason: str | None = None
    seconds: float = 0.0


class Workshop:
    """Fits candidates on `train`, and scores `test` with them."""

    def __init__(self, learner: Any, train: Sample, test: Sample, positive: int, seed: int) -> None:
        self.learner = learner
        self.train = train
        self.test = test
        self.positive = positive
        self.seed = seed
        self.label = train.classes.tolist()[positive]
        start = time.perf_counter()
        self._head, last = split_pipeline(fresh(learner, seed))
        prepared = prepare(self._head, train)
        self._features = test.X if self._head is None else self._head.transform(test.X)
        first = fit_learner(fresh(last, seed), prepared, seed)
        self._last, self._prepared = without_early_stopping(last, first, prepared)
        self.baseline = replace(
            self._whole("Baseline", "baseline", first), seconds=time.perf_counter() - start
        )

    def refit(self, name: str, worth: Floats) -> Candidate:
        """The learner on the better decision for each row, weighted by how much better it is."""

        def fit() -> Candidate:
            rows = self._prepared.relabelled(worth, self.positive)
            return self._whole(
                name, "refit", fit_learner(fresh(self._last, self.seed), rows, self.seed)
            )

        return _attempt(name, "refit", fit)

    def without(self, feature: str, places: Sequence[int]) -> Candidate:
        name = f"Without {feature}"
        kept = [at for at in range(self.train.X.shape[1]) if at not in places]

        def fitted_on(X: Any) -> Any:
            learner, rows = without_early_stopping(
                fresh(self.learner, self.seed), self.baseline.model, replace(self.train, X=X)
            )
            return fit_learner(learner, rows, self.seed)

        def dropped() -> Candidate:
            model = fitted_on(columns_at(self.train.X, kept))
            return Candidate(
                name,
                "dropped",
                model,
                score(model, columns_at(self.test.X, kept), self.label),
                kept,
            )

        def held_constant() -> Candidate:
            """For a Pipeline that picks its columns, and so needs them all."""
            model = fitted_on(_constant(self.train.X, places, self.train.X))
            scores = score(model, self.test.X, self.label)
            if not np.allclose(
                scores, score(model, _constant(self.test.X, places, self.train.X), self.label)
            ):
                raise InputError(
                    "The learner cannot do without this column. Add a version that can to `others`."
                )
            return Candidate(name, "dropped", model, scores)

        found = _attempt(
            name, "dropped", held_constant if _picks_columns(self.learner) else dropped
        )
        return (
            found
            if found.reason is None or _picks_columns(self.learner)
            else _attempt(name, "dropped", held_constant)
        )

    def other(self, name: str, given: Any) -> Candidate:
        def fit() -> Candidate:
            model = adopted(given, self.train.classes)
            if not is_frozen(model):
                model = fit_learner(fresh(model, self.seed), self.train, self.seed)
            if needs_group(model):
                raise InputError("It needs a person's group to decide.")
            return Candidate(name, "other", model, score(model, self.test.X, self.label))

        return _attempt(name, "other", fit)

    def membership(self, inside: Flags, rows: Any) -> Floats:
        """The learner's held-out scores for being in a group, fitted on these training rows."""
        marked = replace(self._prepared, labels=inside.astype(np.int64), fit_params={}).take(rows)
        model = fit_learner(fresh(self._last, self.seed), marked, self.seed)
        return score(model, self._features, self.train.classes.tolist()[1])

    def _whole(self, name: str, kind: str, last: Any) -> Candidate:
        """A candidate of the learner's own class, around a fitted last step."""
        model = last
        if type(self.learner) is Pipeline:
            steps = [
                *([] if self._head is None else self._head.steps),
                (self.learner.steps[-1][0], last),
            ]
            model = clone(self.learner).set_params(steps=steps)
        return Candidate(name, kind, model, score(last, self._features, self.label))


def droppable(X: Any, wanted: Any) -> Mapping[str, Sequence[int]]:
    """The features to try without, each with the places of its columns."""
    if isinstance(wanted, Mapping):
        return wanted
    shape = list(getattr(X, "shape", ()))
    width = shape[1] if len(shape) == 2 else 0
    names = (
        list(map(str, X.columns))
        if is_into_dataframe(X)
        else [f"column {at}" for at in range(width)]
    )
    if isinstance(wanted, bool) or wanted is None:
        return (
            {name: [at] for at, name in enumerate(names)}
            if wanted and 1 < width <= MOST_DROPPED
            else {}
        )
    chosen = [
        names[each] if isinstance(each, int) and 0 <= each < width else each
        for each in several(wanted)
    ]
    if stray := [each for each in chosen if each not in names]:
        raise InputError(
            f"`drop_features` names {listing(stray)}, which X lacks. It has {listing(names)}."
        )
    return {name: [names.index(name)] for name in chosen}


def columns_at(X: Any, kept: Sequence[int] | None) -> Any:
    return X if kept is None else _safe_indexing(X, list(kept), axis=1)


def _picks_columns(learner: Any) -> bool:
    """Whether it takes columns by their place, which dropping one would shift in silence."""
    chosen = (
        each[2]
        for name, value in learner.get_params().items()
        if name.endswith("transformers")
        for each in value
    )
    return any(not callable(each) for each in chosen)


def _constant(X: Any, places: Sequence[int], like: Any) -> Any:
    """X with these columns set to what the first row of `like` has."""
    if not is_into_dataframe(X):
        copy = X.copy()
        copy[:, places] = like[0, places]
        return copy
    frame, first = nw.from_native(X, eager_only=True), nw.from_native(like, eager_only=True).row(0)
    return frame.with_columns(
        nw.lit(first[at], frame.schema.dtypes()[at]).alias(frame.columns[at]) for at in places
    ).to_native()


def _attempt(name: str, kind: str, fit: Callable[[], Candidate]) -> Candidate:
    start = time.perf_counter()
    try:
        found = fit()
    except Exception as error:  # a learner can raise anything, and the others still count
        found = Candidate(name, kind, reason=first_line(error))
    return replace(found, seconds=time.perf_counter() - start)
