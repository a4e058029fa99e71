"""The errors of a predicted number, by group."""

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.gaps import Quantity, gaps_between
from evenhand.auditing.scope import Scope
from evenhand.counting.labels import NO
from evenhand.errors import InputError
from evenhand.results import Tables
from evenhand.stats.arrays import Floats, share, totals
from evenhand.stats.intervals import Limits, pair_count

_LARGEST = 1e150

ERROR_WORDS = {
    "mean_prediction": "mean prediction",
    "mean_error": "mean error",
    "mae": "mean absolute error",
    "rmse": "root mean squared error",
}


@analysis("errors", "error_gaps", when=lambda cells: cells.roles.prediction)
def prediction_errors(scope: Scope) -> Tables:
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

    moments = {name: mean(sums) for name, sums in cells.moments.items()}
    centred = cells.moments["prediction"] / cells.weight - moments["prediction"][attribute.index]
    spreads = {"mean_prediction": (moments["prediction"], mean(cells.weight * centred**2))}
    if "error" in moments:
        for metric, first, second in (
            ("mean_error", "error", "square"),
            ("mae", "absolute", "square"),
            ("rmse", "square", "fourth"),
        ):
            spreads[metric] = moments[first], moments[second] - moments[first] ** 2

    def limits(metric: str, comparisons: int) -> Floats:
        value, variance = spreads[metric]
        freedom = np.where(size > 1.5, size - 1, np.nan)
        t = -stdtrit(freedom, (1 - scope.standard.confidence) / (2 * comparisons))
        margin = t * np.sqrt(np.maximum(variance, 0) / freedom)
        if metric in ("mae", "rmse"):
            # Sizes of errors are skewed, so their limits are set on a log scale.
            ends = value * np.exp(np.outer([0, -1, 1], share(margin, value, 0.0).clip(max=50)))
            return np.asarray(np.sqrt(ends) if metric == "rmse" else ends)
        return np.array([value, value - margin, value + margin])

    tables: Tables = {"errors": [], "error_gaps": []}
    for metric in spreads:
        _, low, high = limits(metric, 1)
        value = np.sqrt(spreads[metric][0]) if metric == "rmse" else spreads[metric][0]
        tables["errors"] += scope.rows(
            group=attribute.names,
            metric=metric,
            total=attribute.people,
            value=value,
            low=low,
            high=high,
        )
        _, low, high = limits(metric, pair_count(len(scope.compared)))[:, scope.compared]
        value = np.where(np.isnan(low), np.nan, value[scope.compared])
        quantity, around = Quantity(metric, ERROR_WORDS[metric]), Limits.around(value, low, high)
        [gap] = gaps_between(scope, [quantity], value[None], around[None])
        tables["error_gaps"].append(gap.row(scope))
    return tables
