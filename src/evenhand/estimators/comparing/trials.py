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
from evenhand.estimators.learners import ask, fit_learner, fresh, split_pipeline, wanted
from evenhand.estimators.metrics import CriterionGap, measure
from evenhand.messages import Message, listing, message, respell_options
from evenhand.results import Row
from evenhand.stats.arrays import Flags
from evenhand.stats.intervals import critical, effective_sizes, wilson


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

    def attempt(self, method: Method) -> Attempt:
        start, decided, reason = time.perf_counter(), None, None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                decided = self._decide(fresh(method.estimator, self.seed))
            except EvenhandError as error:
                # That advice counts a method's own held-out rows, and `compare` counts them all.
                reason = respell_options(str(error), _without_min_group)
            except Exception as error:  # a learner can raise anything, and the others still count
                reason = f"{type(error).__name__}: {_first_line(error)}"
        said = [_first_line(w.message) for w in caught if issubclass(w.category, UserWarning)]
        return Attempt(method, decided, reason, time.perf_counter() - start, said)

    def _decide(self, estimator: Any) -> Flags:
        train, test = self.train, self.test
        ids = {"ids": train.ids} if isinstance(estimator, DecidingClassifier) else {}
        model = fit_learner(estimator, train, self.seed, **ids)
        groups = test.groups.table(test.codes)
        predicted = ask(model, "predict", test.X, sensitive_features=groups, ids=test.ids)
        return np.asarray(np.asarray(predicted) == test.classes[self.positive])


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
    accuracy = np.average(decided == (trial.test.labels == trial.positive), weights=weights)
    everyone = np.zeros(len(weights), dtype=np.int64)
    (size,) = effective_sizes(weights, everyone, 1, trial.test.persons)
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


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(":.") + "."


def _without_min_group(option: str, value: str | None) -> str:
    return f"`{option}`" if value is None or option == "min_group" else f"`{option}={value}`"
