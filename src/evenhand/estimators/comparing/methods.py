"""The methods that `compare` tries, each built around the user's learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from evenhand.criteria import CRITERIA
from evenhand.estimators.comparing.comparison import BASELINE
from evenhand.estimators.comparing.features import encoder
from evenhand.estimators.constrained import ConstrainedClassifier
from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import prepare, split_pipeline
from evenhand.estimators.postprocessing.calibrated_classifier import GroupCalibratedClassifier
from evenhand.estimators.postprocessing.policy_classifier import PolicyClassifier
from evenhand.estimators.preprocessing.fair_representation import FairRepresentation
from evenhand.estimators.preprocessing.linear_eraser import LinearEraser
from evenhand.estimators.preprocessing.quantile_repair import QuantileRepair
from evenhand.estimators.preprocessing.reweighing import Reweighing
from evenhand.repairing.request import Request

METHODS = (
    "reweighing",
    "quantiles",
    "erasure",
    "representation",
    "constrained",
    "blind",
    "thresholds",
    "calibration",
)


@dataclass(frozen=True)
class Method:
    name: str
    stage: str
    needs_group: bool
    estimator: Any


def lineup(
    learner: Any, train: Sample, wanted: Sequence[str], request: Request, positive: Any, seed: int
) -> Iterator[Method]:
    """The baseline, then the wanted methods. Those that aim at a criterion come once for each."""
    head, last = split_pipeline(learner)
    steps = [] if head is None else [("prepare", head)]
    if {"quantiles", "erasure", "representation"} & set(wanted) and not _gives_numbers(head, train):
        steps.append(("encode", encoder()))

    def after(repair: Any) -> Pipeline:
        return Pipeline([*steps, ("repair", repair), ("learn", last)])

    def aimed(name: str, stage: str, kind: Any, **options: Any) -> Iterator[Method]:
        for criterion, tolerance in request.criteria.items():
            estimator = kind(
                learner,
                criterion=criterion,
                tolerance=tolerance,
                confidence=request.confidence,
                costs=request.costs,
                budget=request.budget,
                positive=positive,
                random_state=seed,
                **options,
            )
            needs_group = options.get("blind") is False
            yield Method(f"{name}: {CRITERIA[criterion].words}", stage, needs_group, estimator)

    # The prototypes are few, so they bring their own classifier, and the learner is not needed.
    prototypes = Pipeline([*steps, ("learn", FairRepresentation(random_state=seed))])
    calibrated = GroupCalibratedClassifier(learner, cv=3, random_state=seed)
    methods = {
        "reweighing": [
            Method("Reweighing", "before", False, Reweighing(learner, random_state=seed))
        ],
        "quantiles": [Method("Quantile repair", "before", True, after(QuantileRepair()))],
        "erasure": [Method("Linear erasure", "before", False, after(LinearEraser()))],
        "representation": [Method("Fair representation", "before", False, prototypes)],
        "constrained": aimed("Constrained", "during", ConstrainedClassifier),
        "blind": aimed("Blind policy", "after", PolicyClassifier, blind=True),
        "thresholds": aimed("Thresholds", "after", PolicyClassifier, blind=False),
        "calibration": [Method("Calibration by group", "after", True, calibrated)],
    }
    yield Method(BASELINE, "baseline", False, learner)
    for name in METHODS:
        yield from methods[name] if name in wanted else ()


def _gives_numbers(head: Any, train: Sample) -> bool:
    """Whether the features that reach the classifier are all finite numbers."""
    try:
        check_array(prepare(head and clone(head), train).X, accept_sparse=True, dtype=float)
    except TypeError, ValueError:
        return False
    return True
