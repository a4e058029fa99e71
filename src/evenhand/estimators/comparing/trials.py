"""One method's turn in a comparison, and the table of them all."""

import math
import time
import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.errors import EvenhandError
from evenhand.estimators.comparing.methods import Method
from evenhand.estimators.deciding import DecidingClassifier
from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import (
    as_chance,
    ask,
    fit_learner,
    fresh,
    score,
    split_pipeline,
    wanted,
)
from evenhand.estimators.metrics import CriterionGap, measure
from evenhand.estimators.postprocessing.calibrated_classifier import GroupCalibratedClassifier
from evenhand.messages import Message, listing, message, respell_options
from evenhand.repairing.request import Request
from evenhand.results import Row
from evenhand.stats.arrays import Flags, top_share
from evenhand.stats.intervals import critical, effective_sizes, weighting_efficiency, wilson

_SHARED_OPTIONS = (
    "criterion",
    "tolerance",
    "confidence",
    "costs",
    "budget",
    "positive",
    "min_group",
)


@dataclass(frozen=True, eq=False)
class Attempt:
    """A method's decisions on the held-out rows, or the reason that it made none."""

    method: Method
    decided: Flags | None
    reason: str | None
    seconds: float
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class Trial:
    train: Sample
    test: Sample
    positive: int
    seed: int
    request: Request

    def attempt(self, method: Method) -> Attempt:
        start, decided, reason = time.perf_counter(), None, None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                decided = self._decide(fresh(method.estimator, self.seed))
            except EvenhandError as error:
                reason = respell_options(str(error), _as_compare_has_it)
            except Exception as error:  # a learner can raise anything, and the others still count
                reason = f"{type(error).__name__}: {first_line(error)}"
        said = [first_line(w.message) for w in caught if issubclass(w.category, UserWarning)]
        return Attempt(method, decided, reason, time.perf_counter() - start, said)

    def _decide(self, estimator: Any) -> Flags:
        train, test, request = self.train, self.test, self.request
        takes_ids = isinstance(estimator, DecidingClassifier | GroupCalibratedClassifier)
        model = fit_learner(
            estimator, train, self.seed, **({"ids": train.ids} if takes_ids else {})
        )
        label = test.classes.tolist()[self.positive]
        told = {"sensitive_features": test.groups.table(test.codes)}
        # A method that aims at no criterion is still held to the same share, or the same costs.
        if hasattr(model, "predict_proba") or hasattr(model, "decision_function"):
            if request.budget is not None:
                return top_share(
                    score(model, test.X, label, **told), test.weights, request.budget, self.seed
                )
            if request.costs is not None:
                chance = as_chance(model, score(model, test.X, label, **told))
                return chance >= request.costs[0] / sum(request.costs)
        return np.asarray(np.asarray(ask(model, "predict", test.X, **told, ids=test.ids)) == label)


def needs_group(estimator: Any) -> bool:
    """Whether an estimator, or a step before it, takes the group to decide."""
    head, last = split_pipeline(estimator)
    if head is not None and wanted(head, "transform", "sensitive_features"):
        return True
    return not getattr(last, "blind", False) and bool(wanted(last, "predict", "sensitive_features"))


def tabulate(
    trial: Trial, attempts: list[Attempt], criteria: list[str], confidence: float
) -> tuple[list[Row], list[Message]]:
    """Return a row for each method and criterion, and notes on what needs explaining."""
    rows = []
    concerned: dict[str, dict[str, None]] = defaultdict(dict)
    for attempt in attempts:
        method, gaps = attempt.method, dict[str, CriterionGap]()
        row: dict[str, Any] = {
            "method": method.name,
            "stage": method.stage,
            "needs_group": method.needs_group,
        }
        row |= {"seconds": attempt.seconds, "reason": attempt.reason}
        if attempt.decided is not None:
            row |= _overall(trial, attempt.decided, confidence)
            gaps = measure(trial.test, trial.positive, attempt.decided, confidence)
        for criterion in criteria:
            gap = gaps.get(criterion, CriterionGap())
            found = {"gap": gap.value, "gap_low": gap.low, "gap_high": gap.high}
            rows.append(row | found | {"criterion": criterion})
            if gap.undefined:
                concerned[gap.undefined][method.name] = None
        for warning in attempt.warnings:
            concerned[f"The fit warned: {warning}"][method.name] = None
    notes = [
        message("caveat", f"{note} This concerns {listing(names, 3)}.", methods=list(names))
        for note, names in concerned.items()
    ]
    return [row | {"unbeaten": _is_pareto_optimal(row, rows)} for row in rows], notes


def _overall(trial: Trial, decided: Flags, confidence: float) -> dict[str, float]:
    weights = trial.test.weights
    right = decided == (trial.test.labels == trial.positive)
    accuracy = np.average(right, weights=weights)
    everyone = np.zeros(len(weights), dtype=np.int64)
    (size,) = effective_sizes(weights, everyone, 1, trial.test.persons)
    size *= weighting_efficiency(
        weights @ right, weights.sum(), weights**2 @ right, weights @ weights
    )
    low, high = wilson(accuracy, size, critical(confidence))
    return {
        "accuracy": float(accuracy),
        "accuracy_low": float(low),
        "accuracy_high": float(high),
        "selection_rate": float(np.average(decided, weights=weights)),
    }


def _is_pareto_optimal(row: Row, rows: list[Row]) -> bool:
    """Whether no other method is as good in both accuracy and this gap, and better in one."""
    if math.isnan(row["gap"]):
        return False
    own = row["accuracy"], row["gap"]
    rivals = [
        (other["accuracy"], other["gap"])
        for other in rows
        if other["criterion"] == row["criterion"] and other["gap"] <= row["gap"]
    ]
    return not any(rival != own and rival[0] >= own[0] for rival in rivals)


def first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(":.") + "."


def _as_compare_has_it(option: str, value: str | None) -> str:
    if option not in _SHARED_OPTIONS:
        return option.replace("_", " ")
    # That advice counts a method's own held-out rows, and `compare` counts them all.
    return f"`{option}`" if value is None or option == "min_group" else f"`{option}={value}`"
