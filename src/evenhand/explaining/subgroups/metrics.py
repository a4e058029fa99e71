"""What a search can look for. Each metric is the mean of one value over some of the rows."""

from dataclasses import dataclass

import narwhals as nw

from evenhand.counting.observations import Observations
from evenhand.counting.roles import Roles
from evenhand.errors import InputError
from evenhand.io.validation import RowCheck
from evenhand.options import choice

METRIC_WORDS = {
    "error_rate": "error rate",
    "fpr": "false positive rate",
    "fnr": "false negative rate",
    "selection_rate": "selection rate",
    "miscalibration": "outcome rate less the score",
    "mae": "mean absolute error",
    "mean_error": "mean error",
}
OF_DECISIONS = ("error_rate", "fpr", "fnr", "selection_rate")
OF_NUMBERS = ("mae", "mean_error")


@dataclass(frozen=True)
class Metric:
    """`among` is 1 for the rows that count. `signs` are the ways in which a value is worse."""

    value: nw.Expr
    among: nw.Expr
    signs: tuple[int, ...] = (1,)
    variance: nw.Expr | None = None  # of a row's value, where the model itself claims one


def metric_named(metric: str | None, roles: Roles) -> str:
    """The metric asked for, or else the one that the columns suggest."""
    decided = bool(roles.decision or roles.threshold)
    usual = (
        "mae"
        if roles.prediction
        else "miscalibration"
        if not decided
        else "error_rate"
        if roles.label
        else "selection_rate"
    )
    name = choice("metric", metric or usual, METRIC_WORDS)
    if name in OF_DECISIONS:
        has_model, model = decided, "a `decision` or a `threshold`"
    else:
        has_model, model = (
            (bool(roles.prediction), "a `prediction`")
            if name in OF_NUMBERS
            else (bool(roles.score), "a `score`")
        )
    if not has_model or not (roles.label or name == "selection_rate"):
        outcomes = "" if name == "selection_rate" else ", and true values in `label`"
        raise InputError(f"The metric {name!r} needs {model}{outcomes}.")
    return name


def metric_of(name: str, observed: Observations) -> Metric:
    roles, everyone = observed.roles, nw.lit(1.0, nw.Float64)
    if name == "selection_rate":
        return Metric(observed.decided(), everyone, (1 if roles.adverse else -1,))
    if name in OF_NUMBERS:
        error = nw.col(str(roles.prediction)) - nw.col(str(roles.label))
        return Metric(error.abs(), everyone) if name == "mae" else Metric(error, everyone, (1, -1))
    outcome = observed.outcomes()
    if name == "miscalibration":
        score = nw.col(str(roles.score))
        remedy = "Miscalibration is of probabilities; `calibrate` turns any score into them."
        observed.require(
            RowCheck(str(roles.score), (score < 0) | (score > 1), "not from 0 to 1", remedy)
        )
        chance = 1 - score if roles.reverse else score
        return Metric(outcome - chance, everyone, (1, -1), chance * (1 - chance))
    among = {"error_rate": everyone, "fpr": 1 - outcome, "fnr": outcome}[name]
    return Metric((observed.decided() - outcome).abs(), among)
