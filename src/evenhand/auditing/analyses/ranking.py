"""How a score ranks each group: ROC curves, AUC and the distribution of scores."""

import math

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.measuring import Quantity, gaps_between
from evenhand.auditing.metrics import AUC
from evenhand.auditing.scope import Scope
from evenhand.auditing.verdicts import JUDGED, judged
from evenhand.counting.labels import NO, YES
from evenhand.counting.levels import Levels
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Flags, Floats, Ints, share, totals
from evenhand.stats.intervals import Limits, critical, wilson

_BARS = 20
_LARGE_AUC_GAP = 0.05


@analysis("roc", "auc", *JUDGED, when=lambda cells: cells.roles.score and cells.roles.has_outcomes)
def ranking_quality(scope: Scope) -> Tables:
    auc, size = _auc(scope)
    tables = {"roc": _roc_rows(scope, _steps(scope)), "auc": auc_rows(scope, (auc, size))}
    own, sizes = auc[None, scope.compared], size[scope.compared]
    limits = Limits.around(own, *wilson(own, sizes, scope.z()))
    [gap] = gaps_between(scope, [Quantity("auc", "AUC", "outcomes of both kinds")], own, limits)
    if AUC in scope.request.metrics:
        return tables | judged(scope, {"auc": [gap]})
    finding = gap.finding
    if gap.between and finding.group and finding.reference:
        finding = gap.between(finding.group, finding.reference)
        is_large = finding.differs and abs(finding.difference) > _LARGE_AUC_GAP
        tables["findings"] = [scope.finding_row(finding, leads=is_large)]
    return tables


def auc_rows(scope: Scope, found: tuple[Floats, Floats] | None = None) -> list[Row]:
    auc, size = found or _auc(scope)
    low, high = wilson(auc, size, critical(scope.standard.confidence))
    return scope.rows(group=scope.attribute.names, value=auc, low=low, high=high)


def _steps(scope: Scope) -> Ints:
    """The strata's first levels, less any that would make a step of only a few people."""
    firsts = scope.score_strata.firsts
    below = np.append(0, np.cumsum(_people_at_levels(scope)))[firsts].tolist()
    kept, people = [0], scope.attribute.people.sum()
    for at in range(1, len(firsts)):
        if min(below[at] - below[kept[-1]], people - below[at]) >= FEWEST_SHOWN:
            kept.append(at)
    return firsts[kept]


def _people_at_levels(scope: Scope) -> Floats:
    levels = scope.levels
    return totals(levels.level[levels.of_cell], scope.cells.people, len(levels.low))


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


def _auc(scope: Scope) -> tuple[Floats, Floats]:
    """The AUC, and the size at which a rate would have DeLong's variance."""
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

    def spread(outcome: int) -> Floats:
        """With survey weights, it is the larger of the weighted spread and the linearised one."""
        squares, heavy = (correct[outcome] - auc[group]) ** 2, levels.squares or levels
        linearised = totals(group, heavy.weight[outcome] * squares, levels.groups)
        return np.maximum(mean(squares, outcome), share(linearised, heavy.whole[outcome]))

    variance = sum(share(spread(each), np.maximum(sizes[each] - 1, 0), np.inf) for each in correct)
    fewest = np.minimum(sizes[NO], sizes[YES])
    return auc, np.maximum(share(auc * (1 - auc), variance, 0.0), fewest)


@analysis("distribution", when=lambda cells: cells.roles.ranked)
def score_histogram(scope: Scope) -> Tables:
    """A histogram of each group's scores, on bars that all groups share."""
    levels, direction = scope.levels, scope.cells.roles.direction
    if len(levels.low) <= _BARS and _people_at_levels(scope).min() >= FEWEST_SHOWN:
        bar, starts, ends = np.arange(len(levels.low)), levels.low, levels.high
    else:
        edges = _round_edges(float(levels.low[0]), float(levels.high[-1]))
        bar = np.searchsorted(edges[1:-1], levels.score, "right")
        starts = edges[:-1]
        ends = edges[1:]
    place = levels.group * len(starts) + bar[levels.level]
    weight = totals(place, levels.weight.sum(axis=0), levels.groups, len(starts))
    start, end = levels.blurred(np.sort([direction * starts, direction * ends], axis=0))
    shares = weight / weight.sum(axis=1, keepdims=True)
    return {"distribution": scope.rows_by_group(start=start, end=end, share=shares)}


def _round_edges(least: float, most: float) -> Floats:
    """Edges at round numbers, since the least and the greatest score are each one person's."""
    span = (most - least) or abs(most) or 1.0
    unit = 10.0 ** math.floor(math.log10(span / _BARS))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each * _BARS >= span)
    first = math.floor(least / step)
    return step * np.arange(first, max(math.ceil(most / step), first + 1) + 1, dtype=np.float64)
