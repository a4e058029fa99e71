"""Fitting and questioning the user's learner, whatever it accepts."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from evenhand.errors import InputError
from evenhand.estimators.base import GroupEstimator
from evenhand.estimators.inputs import Sample
from evenhand.stats.arrays import Floats, Ints

_DIGITS = 11
_SUREST = 1e-12  # a learner's 0 or 1 is moved in by this much, to have finite log-odds


def fresh(learner: Any, seed: int) -> Any:
    """Clone a learner, seeding whatever in it the user left unseeded."""
    copy = clone(learner)
    if not isinstance(copy, FrozenEstimator):
        unseeded = [
            name
            for name, value in copy.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        copy.set_params(**dict.fromkeys(unseeded, seed))
    return copy


def check_refittable(learner: Any) -> None:
    if isinstance(split_pipeline(learner)[1], FrozenEstimator):
        raise InputError(
            "This method refits the learner, and a FrozenEstimator cannot be refitted. Pass it "
            "unfrozen, or use PolicyClassifier, which repairs a fitted model."
        )


def fit_learner(learner: Any, sample: Sample, seed: int, **options: Any) -> Any:
    """Fit in place. A learner that takes no weights gets rows repeated in proportion to them."""
    if (sample.weights != 1).any():
        if (name := _weight_argument(learner)) is not None:
            options[name] = sample.weights
        else:
            sample = sample.take(_repeats(sample.weights, seed))
            sample = replace(sample, weights=np.ones(len(sample)))
    options |= _group_arguments(learner, sample)
    # With routing on, a Pipeline would reject weights that the user never asked it to take.
    with config_context(enable_metadata_routing=False):
        return learner.fit(sample.X, sample.y, **options)


def split_pipeline(learner: Any) -> tuple[Any, Any]:
    """Part a learner into the steps that prepare features, or None, and the classifier."""
    # A subclass may resample rows between steps, so it stays whole.
    if type(learner) is not Pipeline:
        return None, learner
    return (learner[:-1] if len(learner) > 1 else None), learner[-1]


def prepare(head: Any, sample: Sample) -> Sample:
    """Fit the steps that prepare features, once, so that only the classifier is refitted."""
    if head is None:
        return sample
    options = _group_arguments(head, sample)
    with config_context(enable_metadata_routing=False):
        return replace(sample, X=head.fit_transform(sample.X, sample.y, **options))


def wanted(model: Any, method: str, *names: str) -> set[str]:
    """Say which of these arguments a model's method takes, at any depth."""
    try:
        with config_context(enable_metadata_routing=True):
            return set(get_routing_for_object(_inside(model)).consumes(method, names))
    except NotImplementedError:  # from the few ensembles that route nothing
        return set()


def ask(model: Any, method: str, X: Any, **metadata: Any) -> Any:
    """Call a fitted model's method with whichever of the metadata it takes."""
    given = [name for name, value in metadata.items() if value is not None]
    taken = {name: metadata[name] for name in wanted(model, method, *given)} if given else {}
    if not taken:
        return getattr(model, method)(X)
    with config_context(enable_metadata_routing=True):
        return getattr(_inside(model), method)(X, **taken)


def score(model: Any, X: Any, positive: Any, **metadata: Any) -> Floats:
    """The positive class's probability; failing that its margin; failing that the decision."""
    column = _column(model, positive)
    if hasattr(model, "predict_proba"):
        values = np.asarray(ask(model, "predict_proba", X, **metadata))[:, column]
    elif hasattr(model, "decision_function"):
        values = np.ravel(ask(model, "decision_function", X, **metadata)) * (2 * column - 1)
    else:
        values = np.asarray(ask(model, "predict", X, **metadata)) == positive
    return _steady(values)


def margin(model: Any, X: Any, positive: Any) -> Floats:
    """A score on the scale of log-odds, which models can be blended on."""
    values = score(model, X, positive)
    return values if _gives_margins(model) else logit(values.clip(_SUREST, 1 - _SUREST))


def chance(model: Any, X: Any, positive: Any) -> Floats:
    """A score between 0 and 1."""
    return as_chance(model, score(model, X, positive))


def as_chance(model: Any, values: Floats) -> Floats:
    return expit(values) if _gives_margins(model) else values


def _gives_margins(model: Any) -> bool:
    return not hasattr(model, "predict_proba") and hasattr(model, "decision_function")


def _column(model: Any, positive: Any) -> int:
    classes = np.asarray(model.classes_).tolist()
    if len(classes) != 2 or positive not in classes:
        raise InputError(
            f"The learner was fitted on the classes {classes}, which do not match y. Fit it on "
            "the same two labels."
        )
    return int(classes.index(positive))


def _steady(scores: Any) -> Floats:
    """Drop the last digits, which matrix products change with the size of the batch."""
    values = np.asarray(scores, dtype=np.float64)
    if not np.isfinite(values).all():
        raise InputError("The learner gave NaN or infinite scores. Check it, and its input.")
    scale = 10.0 ** (_DIGITS - np.ceil(np.log10(np.abs(values).clip(1e-280))))
    return np.asarray(np.rint(values * scale) / scale)


def _inside(model: Any) -> Any:
    if isinstance(model, FrozenEstimator):
        return _inside(model.estimator)
    return _inside(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _weight_argument(learner: Any) -> str | None:
    if isinstance(learner, Pipeline):
        step, last = learner.steps[-1]
        name = _weight_argument(last)
        return name and f"{step}__{name}"
    if hasattr(learner, "refit") and hasattr(learner, "estimator"):  # a search passes weights on
        return _weight_argument(learner.estimator)
    return "sample_weight" if has_fit_parameter(learner, "sample_weight") else None


def _group_arguments(learner: Any, sample: Sample) -> dict[str, Any]:
    """The arguments for those of evenhand's own estimators that the learner holds."""
    if isinstance(learner, Pipeline):
        return {
            f"{step}__{name}": value
            for step, each in learner.steps
            for name, value in _group_arguments(each, sample).items()
        }
    if not isinstance(learner, GroupEstimator):
        return {}
    return {
        "sensitive_features": sample.groups.table(sample.codes),
        "sample_weight": sample.weights,
    }


def _repeats(weights: Floats, seed: int) -> Ints:
    """Systematic resampling: a row appears as often as its weight says, to within one."""
    whole = (weights == np.rint(weights)).all() and weights.mean() <= 10
    if whole:
        return np.arange(len(weights)).repeat(weights.astype(np.int64))
    random = np.random.default_rng(seed)
    order = random.permutation(len(weights))
    reach = np.cumsum(weights[order])
    points = (np.arange(len(weights)) + random.random()) * (reach[-1] / len(weights))
    return np.sort(order[np.searchsorted(reach, points).clip(max=len(weights) - 1)])
