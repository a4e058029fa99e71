"""The `metrics` of an audit: rates by name, and any function of outcomes and decisions."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.criteria import ALL_RATES, CRITERIA, Rate, name_key
from evenhand.errors import InputError
from evenhand.options import choice, parameter_names, several
from evenhand.stats.arrays import Floats, share

MOST_ROWS_WRITTEN_OUT = 20_000_000

_OUTCOMES, _DECISIONS = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
_ROWS_FOR_WEIGHTS = 100_000  # weighted shares are written out at least this finely
_PROBE = np.array([53.0, 17, 7, 23])
_OF_SCORES = {"y_score", "y_prob", "y_proba"}  # scikit-learn's names for that argument
_SYNONYMS = {
    "true_positive_rate": "tpr",
    "false_positive_rate": "fpr",
    "false_negative_rate": "fnr",
    "true_negative_rate": "tnr",
    "sensitivity": "recall",
    "matthews_corrcoef": "mcc",
    "roc_auc": "auc",
    "f1_score": "f1",
}


@dataclass(frozen=True, repr=False)
class Metric:
    """`of_counts` takes the weights of true negatives, false positives, misses and hits."""

    name: str
    of_counts: Callable[[Floats], float]

    def __repr__(self) -> str:
        return self.name


def _f1(counts: Floats) -> float:
    _, false_positives, misses, hits = counts
    return float(share(2 * hits, 2 * hits + false_positives + misses))


def _balanced_accuracy(counts: Floats) -> float:
    table = counts.reshape(2, 2)
    return float(share(table.diagonal(), table.sum(axis=1)).mean())


def _matthews(counts: Floats) -> float:
    table = counts.reshape(2, 2)
    margins = table.sum(axis=0).prod() * table.sum(axis=1).prod()
    return float(share(counts[0] * counts[3] - counts[1] * counts[2], math.sqrt(margins)))


AUC = Metric("auc", lambda counts: math.nan)  # it comes from the score, and not from counts
_NAMED: dict[str, Rate | Metric] = {
    **ALL_RATES,
    "f1": Metric("f1", _f1),
    "balanced_accuracy": Metric("balanced_accuracy", _balanced_accuracy),
    "mcc": Metric("mcc", _matthews),
    "auc": AUC,
}


def parse_metrics(metrics: Any) -> tuple[Rate | Metric, ...]:
    """Check a name, a function, a list of them, or a dict from names to functions."""
    given = (
        metrics.items() if isinstance(metrics, Mapping) else ((None, m) for m in several(metrics))
    )
    found: dict[str, Rate | Metric] = {}
    for name, each in given:
        metric = _of_function(name, each) if callable(each) else _named(each)
        if found.setdefault(metric.name, metric) is not metric:
            raise InputError(
                f"Two `metrics` are called {metric.name!r}. Give a dict from names to functions."
            )
    return tuple(found.values())


def is_named(metric: Rate | Metric) -> bool:
    """Whether its name alone asks for it."""
    return _NAMED.get(metric.name) is metric


def metric_key(name: str) -> str:
    return _SYNONYMS.get(name_key(name), name_key(name))


def _named(name: Any) -> Rate | Metric:
    return _NAMED[choice("metrics", metric_key(name), _NAMED)]


def _of_function(name: object, function: Callable[..., Any]) -> Rate | Metric:
    own = getattr(getattr(function, "func", function), "__name__", "metric")
    name = str(name or own.replace("<lambda>", "metric"))
    if _OF_SCORES.intersection(parameter_names(function)):
        if name == "roc_auc_score":
            return AUC
        raise InputError(
            f"{name!r} takes scores, and a function in `metrics` is given decisions. Leave it out. "
            "With a `score`, an audit has each group's AUC and calibration."
        )
    metric = Metric(name, _Function(name, function))
    probed = metric.of_counts(_PROBE)
    if rate := ALL_RATES.get(name):
        counted, among = (
            sum(_PROBE[2 * y + d] for y, d in each) for each in (rate.counted, rate.given)
        )
        if math.isclose(probed, counted / among):
            return rate
    if rate or name in (*CRITERIA, "auc", "group", "people"):
        raise InputError(
            f"{name!r} is the name of another figure of an audit. Give `metrics` as a dict, with "
            "a new name for that function."
        )
    return metric


class _Function:
    """A function of `y_true` and `y_pred`, which is given rows that have the counts asked for."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name, self.function = name, function
        self.takes_weights = "sample_weight" in parameter_names(function)

    def __call__(self, counts: Floats) -> float:
        if self.takes_weights:
            present = counts > 0
            arguments = _OUTCOMES[present], _DECISIONS[present]
            options = {"sample_weight": counts[present]}
        else:
            repeats = self._whole(counts)
            arguments, options = (_OUTCOMES.repeat(repeats), _DECISIONS.repeat(repeats)), {}
        try:
            with warnings.catch_warnings(action="ignore"):  # about tables that lack a class
                value = float(self.function(*arguments, **options))
        except ZeroDivisionError:
            return math.nan
        except Exception as error:
            if not counts.all():
                return math.nan
            raise InputError(
                f"The metric {self.name!r} failed: {error}. It has to take outcomes and decisions "
                "as arrays of 0 and 1, and return one number."
            ) from error
        return value if math.isfinite(value) else math.nan

    def _whole(self, counts: Floats) -> Any:
        if counts.sum() > MOST_ROWS_WRITTEN_OUT:
            raise InputError(
                f"The metric {self.name!r} would be given over {MOST_ROWS_WRITTEN_OUT:,} rows. "
                "Let it take a `sample_weight` argument, and it is given four."
            )
        if abs(counts.sum() - round(counts.sum())) > 1e-6:
            counts = counts * max(_ROWS_FOR_WEIGHTS / counts.sum(), 1)
        return np.diff(np.cumsum(counts).round(), prepend=0).astype(int)
