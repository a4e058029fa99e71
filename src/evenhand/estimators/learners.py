"""Fitting and questioning the user's learner, whatever it accepts."""

import re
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
from evenhand.estimators.prefit import is_foreign
from evenhand.estimators.splits import splits_by_group
from evenhand.stats.arrays import Floats, Ints

_DIGITS = 11
# As scikit-learn, LightGBM, XGBoost and CatBoost name these.
_CLASS_WEIGHTS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)
_EVEN = ("None", "False", "1", "1.0")
_STOPPING = ("early_stopping_round", "early_stopping_rounds", "callbacks")
_VALIDATION = re.compile("(^|_)(eval_|early_stopping|callbacks$)|_val$")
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
    if is_foreign(learner) or isinstance(split_pipeline(learner)[1], FrozenEstimator):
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
    options |= _group_arguments(learner, sample) | _fit_arguments(learner, sample)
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
    own = {
        name: value
        for name, value in sample.fit_params.items()
        if name.partition("__")[0] in head.named_steps
    }
    with config_context(enable_metadata_routing=False):
        X = head.fit_transform(sample.X, sample.y, **_group_arguments(head, sample), **own)
    rest = {
        name.split("__", 1)[-1]: value
        for name, value in sample.fit_params.items()
        if name not in own
    }
    return replace(sample, X=X, fit_params=rest)


def without_early_stopping(learner: Any, fitted: Any, sample: Sample) -> tuple[Any, Sample]:
    """Ready a booster for labels that its validation rows lack. It keeps `fitted`'s rounds."""
    last, done = split_pipeline(learner)[1], split_pipeline(_inside(fitted))[1]
    settings = last.get_params(deep=False)
    changes: dict[str, Any] = {name: None for name in _STOPPING if settings.get(name)}
    if rounds := getattr(done, "best_iteration_", 0) or getattr(done, "best_iteration", -1) + 1:
        changes["n_estimators" if "n_estimators" in settings else "iterations"] = rounds
    last.set_params(**changes)
    kept = {
        name: value for name, value in sample.fit_params.items() if not _VALIDATION.search(name)
    }
    return learner, replace(sample, fit_params=kept)


def favours_a_class(learner: Any) -> bool:
    """Whether the user has moved the learner's cut-off, by class weights or by resampling."""
    learner = _inside(learner)
    if not hasattr(learner, "get_params"):
        return False
    return any(
        hasattr(value, "fit_resample")
        or (name.rpartition("__")[2] in _CLASS_WEIGHTS and str(value) not in _EVEN)
        for name, value in learner.get_params().items()
    )


def own_cutoff(model: Any) -> float:
    """The `score` from which a model predicts the positive class."""
    return 0.0 if _gives_margins(model) else 0.5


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
    return steady(values)


def class_chances(model: Any, X: Any, classes: Any, **metadata: Any) -> Floats:
    """Each class's probability, shaped (classes, rows)."""
    if (
        not hasattr(model, "predict_proba")
        or np.asarray(model.classes_).tolist() != classes.tolist()
    ):
        raise InputError(
            "For several classes, the learner needs `predict_proba`, and the same classes as y."
        )
    return steady(ask(model, "predict_proba", X, **metadata)).T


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


def steady(scores: Any) -> Floats:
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
    """The name under which weights reach the classifier inside a learner, if they can."""
    if isinstance(learner, Pipeline):
        if any(hasattr(step, "fit_resample") for _, step in learner.steps):
            return None
        step, last = learner.steps[-1]
        name = _weight_argument(last)
        return name and f"{step}__{name}"
    inner = None if isinstance(learner, GroupEstimator) else getattr(learner, "estimator", None)
    if inner is not None and hasattr(learner, "refit"):  # a search passes weights on
        return _weight_argument(inner)
    if inner is not None and _weight_argument(inner) != "sample_weight":
        return None
    return "sample_weight" if has_fit_parameter(learner, "sample_weight") else None


def _fit_arguments(learner: Any, sample: Sample) -> dict[str, Any]:
    """The user's own. In a Pipeline, those that name no step are for the classifier."""
    given = dict(sample.fit_params)
    groups = given.pop("groups", sample.ids)
    steps, last = "", learner
    while isinstance(last, Pipeline):
        steps, last = f"{steps}{last.steps[-1][0]}__", last[-1]
    if groups is not None and splits_by_group(getattr(last, "cv", None)):
        given["groups"] = np.asarray(groups)
    return {name if "__" in name else steps + name: value for name, value in given.items()}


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
