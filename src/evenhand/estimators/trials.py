"""One method's turn in a comparison, and the table of them all."""

import re
import time
import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import EvenhandError, listing
from evenhand.estimators.comparison import SCHEMA
from evenhand.estimators.deciding import Decider
from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import ask, fit_learner, fresh, split_pipeline, wanted
from evenhand.estimators.lineup import Method
from evenhand.estimators.measuring import Gap, measure
from evenhand.stats.arrays import Flags
from evenhand.stats.intervals import critical, wilson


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
                reason = re.sub(r"`min_group=\d+`", "`min_group`", str(error))
            except Exception as error:  # a learner can raise anything, and the others still count
                reason = f"{type(error).__name__}: {_first_line(error)}"
        said = [_first_line(w.message) for w in caught if issubclass(w.category, UserWarning)]
        return Attempt(method, decided, reason, time.perf_counter() - start, said)

    def _decide(self, estimator: Any) -> Flags:
        train, test = self.train, self.test
        ids = {"ids": train.ids} if isinstance(estimator, Decider) else {}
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
) -> tuple[pl.DataFrame, list[str]]:
    """Return a row for each method and criterion, and notes on what needs explaining."""
    rows = []
    concerned: dict[str, dict[str, None]] = defaultdict(dict)
    for attempt in attempts:
        method, gaps = attempt.method, dict[str, Gap]()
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
            gap = gaps.get(criterion, Gap())
            found = {"gap": gap.value, "gap_low": gap.low, "gap_high": gap.high}
            rows.append(row | found | {"criterion": criterion})
            if gap.undefined:
                concerned[gap.undefined][method.name] = None
        for warning in attempt.warnings:
            concerned[f"The fit warned: {warning}"][method.name] = None
    notes = [f"{note} This concerns {listing(names, 3)}." for note, names in concerned.items()]
    return _mark_unbeaten(pl.DataFrame(rows, SCHEMA).fill_nan(None)), notes


def _overall(trial: Trial, decided: Flags, confidence: float) -> dict[str, float]:
    weights = trial.test.weights
    accuracy = np.average(decided == (trial.test.labels == trial.positive), weights=weights)
    everyone = np.zeros(len(weights), dtype=np.int64)
    (size,) = trial.test.effective_sizes(everyone == 0, everyone, 1)
    low, high = wilson(accuracy, size, critical(confidence))
    return {
        "accuracy": float(accuracy),
        "accuracy_low": float(low),
        "accuracy_high": float(high),
        "selection_rate": float(np.average(decided, weights=weights)),
    }


def _mark_unbeaten(table: pl.DataFrame) -> pl.DataFrame:
    accuracy, gap, criterion = (table[name].to_numpy() for name in ("accuracy", "gap", "criterion"))
    better, closer = accuracy[:, None] - accuracy, gap - gap[:, None]
    beats = (
        (criterion[:, None] == criterion) & (better >= 0) & (closer >= 0) & (better + closer > 0)
    )
    return table.with_columns(unbeaten=~beats.any(axis=0) & ~np.isnan(gap))


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(":.") + "."
