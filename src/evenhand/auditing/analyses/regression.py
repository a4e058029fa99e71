"""The errors of a predicted number, by group."""

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.measuring import Quantity, gaps_between
from evenhand.auditing.scope import Scope
from evenhand.counting.labels import NO
from evenhand.errors import InputError
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Floats, share, totals
from evenhand.stats.intervals import Limits, pair_count

_LARGEST = 1e150

_ERROR_MOMENTS = (
    ("mean_error", "error", "square"),
    ("mae", "absolute", "square"),
    ("rmse", "square", "fourth"),
)

ERROR_WORDS = {
    "mean_prediction": "mean prediction",
    "mean_error": "mean error",
    "mae": "mean absolute error",
    "rmse": "root mean squared error",
}


@analysis("errors", "error_gaps", when=lambda cells: cells.roles.prediction)
def prediction_errors(scope: Scope) -> Tables:
    tables: Tables = {"errors": error_rows(scope), "error_gaps": []}
    for metric, found in _estimates(scope, pair_count(len(scope.compared))).items():
        value, low, high = found[:, None, scope.compared]
        quantity = Quantity(metric, ERROR_WORDS[metric])
        value = np.where(np.isnan(low), np.nan, value)
        [gap] = gaps_between(scope, [quantity], value, Limits.around(value, low, high))
        tables["error_gaps"].append(gap.row(scope))
    return tables


def error_rows(scope: Scope) -> list[Row]:
    names, people = scope.attribute.names, scope.attribute.people
    return [
        row
        for metric, (value, low, high) in _estimates(scope, 1).items()
        for row in scope.rows(
            group=names, metric=metric, total=people, value=value, low=low, high=high
        )
    ]


def _estimates(scope: Scope, comparisons: int) -> dict[str, Floats]:
    """Each metric's values and limits, which hold for this many comparisons together."""
    from scipy.special import stdtrit  # slow to import, and only needed here

    cells, attribute = scope.cells, scope.attribute
    if (
        max(np.abs(sums).max() for sums in (cells.high, cells.low, *cells.moments.values()))
        > _LARGEST
    ):
        raise InputError("These numbers are too large to square. Give them in a larger unit.")
    size = scope.confusion.least_sizes([NO])
    whole = scope.confusion.weight.sum(axis=1)

    def mean(sums: Floats) -> Floats:
        return share(totals(attribute.index, sums, len(whole)), whole)

    def by_squares(name: str) -> Floats:
        """A mean with the squares of the weights. Tallies by 0.1.0 have only the weights' own."""
        sums = cells.moments.get(f"{name}2", cells.moments[name] * cells.weight2 / cells.weight)
        return mean(sums) / mean(cells.weight2)

    # Each metric's value and variance; then its variance when rows count by their squared weights,
    # which is the larger where weights go with it.
    value = mean(cells.moments["prediction"])
    squares = (cells.moments["prediction"] / cells.weight - value[attribute.index]) ** 2
    heavy = mean(cells.weight2 * squares) / mean(cells.weight2)
    spreads = {"mean_prediction": (value, mean(cells.weight * squares), heavy)}
    for metric, first, second in _ERROR_MOMENTS if "error" in cells.moments else ():
        value = mean(cells.moments[first])
        heavy = by_squares(second) - 2 * value * by_squares(first) + value**2
        spreads[metric] = value, mean(cells.moments[second]) - value**2, heavy

    def limits(metric: str) -> Floats:
        value, variance = spreads[metric][0], np.maximum(*spreads[metric][1:])

        freedom = np.where(size > 1.5, size - 1, np.nan)
        t = -stdtrit(freedom, (1 - scope.standard.confidence) / (2 * comparisons))
        margin = t * np.sqrt(np.maximum(variance, 0) / freedom)
        if metric in ("mae", "rmse"):
            # Sizes of errors are skewed, so their limits are set on a log scale.
            ends = value * np.exp(np.outer([0, -1, 1], share(margin, value, 0.0).clip(max=50)))
            ends[0] = value
            return np.asarray(np.sqrt(ends) if metric == "rmse" else ends)
        return np.array([value, value - margin, value + margin])

    return {metric: limits(metric) for metric in spreads}
