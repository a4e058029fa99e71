"""How a score ranks each group: ROC curves, AUC and the distribution of scores."""

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.scope import Scope
from evenhand.counting.labels import NO, YES
from evenhand.counting.levels import Levels
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Flags, Floats, Ints, share, totals
from evenhand.stats.intervals import critical, wilson

_BARS = 20


@analysis("roc", "auc", when=lambda cells: cells.roles.score and cells.roles.has_outcomes)
def ranking_quality(scope: Scope) -> Tables:
    return {"roc": _roc_rows(scope, scope.score_strata.firsts), "auc": _auc_rows(scope)}


def roc_points(levels: Levels, thresholds: Ints) -> tuple[Floats, Floats]:
    """FPR and TPR shaped (groups, thresholds + 1), from "no one" up through these levels."""
    descending = np.append(thresholds, len(levels.low))[::-1]
    above = levels.at_or_above(np.arange(levels.groups)[:, None], descending)
    fpr, tpr = (share(above[each], above[each][:, -1:]).clip(0, 1) for each in (NO, YES))
    return fpr, tpr


def moved(fpr: Floats, tpr: Floats) -> Flags:
    """Mark the points of each curve that are defined and differ from the one before."""
    return np.asarray(np.diff(fpr + tpr, prepend=-1.0) > 0)


def _roc_rows(scope: Scope, thresholds: Ints) -> list[Row]:
    fpr, tpr = roc_points(scope.levels, thresholds)
    edges = np.array([np.nan, *map(scope.levels.edge, thresholds[::-1].tolist())])
    edges *= scope.cells.roles.direction
    group, point = np.nonzero(moved(fpr, tpr))
    names = np.array(scope.attribute.names, dtype=object)
    return scope.rows(
        group=names[group], threshold=edges[point], fpr=fpr[group, point], tpr=tpr[group, point]
    )


def _auc_rows(scope: Scope) -> list[Row]:
    """The AUC, with Wilson limits at the size that gives DeLong's variance."""
    levels = scope.levels
    group, weight, whole = levels.group, levels.weight[:2], levels.whole[:2]
    under = levels.below[:2, :-1] - levels.below[:2, levels.bounds[group]] + weight / 2
    # The share of the other outcome that each person is ranked correctly against.
    beaten = share(under, whole[:, group], 0.0)
    correct = {YES: beaten[NO], NO: 1 - beaten[YES]}

    def mean(values: Floats, outcome: int) -> Floats:
        return share(totals(group, weight[outcome] * values, levels.groups), whole[outcome])

    auc = np.where(whole.all(axis=0), mean(correct[YES], YES), np.nan).clip(0, 1)
    sizes = {outcome: scope.confusion.least_sizes([outcome]) for outcome in correct}
    variance = sum(
        share(mean((correct[each] - auc[group]) ** 2, each), np.maximum(sizes[each] - 1, 0), np.inf)
        for each in correct
    )
    fewest = np.minimum(sizes[NO], sizes[YES])
    size = np.maximum(share(auc * (1 - auc), variance, 0.0), fewest)
    low, high = wilson(auc, size, critical(scope.standard.confidence))
    return scope.rows(group=scope.attribute.names, value=auc, low=low, high=high)


@analysis("distribution", when=lambda cells: cells.roles.ranked)
def score_histogram(scope: Scope) -> Tables:
    """A histogram of each group's scores, on bars that all groups share."""
    levels, direction = scope.levels, scope.cells.roles.direction
    if len(levels.low) <= _BARS:
        bar, starts, ends = np.arange(len(levels.low)), levels.low, levels.high
    else:
        first, last = levels.low[0], levels.high[-1]
        if levels.are_probabilities and last - first > 0.5:
            first, last = 0.0, 1.0
        edges = np.linspace(first, last, _BARS + 1)
        bar, starts, ends = (
            np.searchsorted(edges[1:-1], levels.score, "right"),
            edges[:-1],
            edges[1:],
        )
    place = levels.group * len(starts) + bar[levels.level]
    weight = totals(place, levels.weight.sum(axis=0), levels.groups, len(starts))
    start, end = levels.blurred(np.sort([direction * starts, direction * ends], axis=0))
    shares = weight / weight.sum(axis=1, keepdims=True)
    return {"distribution": scope.rows_by_group(start=start, end=end, share=shares)}
