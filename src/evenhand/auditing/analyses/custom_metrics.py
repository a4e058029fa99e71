"""Metrics that are not rates, such as F1: each group's, with an interval, and their gaps.

A table of outcomes against decisions is fixed by its base rate, TPR and FPR, whose errors are
independent. Each is moved to its own limits, and the changes in the metric are added in squares.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.gaps import Gap
from evenhand.auditing.measuring import Quantity, gaps_between
from evenhand.auditing.metrics import AUC, Metric
from evenhand.auditing.scope import Scope
from evenhand.auditing.sentences import metric_words
from evenhand.auditing.verdicts import JUDGED, judged
from evenhand.counting.labels import MISSING, NO, YES
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, critical, wilson


@analysis("rates", *JUDGED)
def custom_metrics(scope: Scope) -> Tables:
    metrics = _asked(scope)
    measured = {each.name: [_gap(scope, each)] for each in metrics}
    return {"rates": metric_rows(scope), **judged(scope, measured)} if metrics else {}


def metric_rows(scope: Scope) -> list[Row]:
    rows, known = [], scope.attribute.people - scope.confusion.unlabelled
    for metric in _asked(scope):
        value, limits = _estimate(scope, metric, critical(scope.standard.confidence))
        rows += scope.rows(
            group=scope.attribute.names,
            metric=metric.name,
            total=known,
            value=value,
            low=limits.bottom - limits.down,
            high=limits.top + limits.up,
        )
    return rows


def _asked(scope: Scope) -> list[Metric]:
    return [each for each in scope.request.metrics if isinstance(each, Metric) and each is not AUC]


def _gap(scope: Scope, metric: Metric) -> Gap:
    value, limits = _estimate(scope, metric, scope.z())
    own, words = np.s_[None, scope.compared], metric_words(metric.name)
    quantity = Quantity(metric.name, words, "cases to compute it from")
    if not any(metric.of_counts(1 + 99 * corner) < 0 for corner in np.eye(4)):
        return gaps_between(scope, [quantity], value[own], limits[own])[0]
    if scope.standard.tolerance is None:
        return Gap.unmeasured(
            scope, metric.name, f"The {words} can be negative, so it has no ratio."
        )
    request = replace(scope.request, standard=replace(scope.standard, least_ratio=None))
    [gap] = gaps_between(replace(scope, request=request), [quantity], value[own], limits[own])
    finding = gap.finding._replace(ratio=np.nan, ratio_low=np.nan, ratio_high=np.nan)
    against = {name: each for name, each in gap.against.items() if not name.startswith("judged")}
    return replace(gap, finding=finding, against=against)


def _estimate(scope: Scope, metric: Metric, z: float) -> tuple[Floats, Limits]:
    confusion = scope.confusion
    sizes = np.array([confusion.least_sizes(each) for each in ([NO, YES], [NO], [YES])])
    found = [
        _of_one(metric, slots.reshape(3, 2), own, z)
        for slots, own in zip(confusion.weight, sizes.T, strict=True)
    ]
    value, *limits = np.array(found).T
    return value, Limits(*limits)


def _of_one(metric: Metric, slots: Floats, sizes: Floats, z: float) -> list[float]:
    """A group's value; its least and greatest, however missing outcomes fall; and its margins."""
    table, unseen = slots[:MISSING], slots[MISSING]
    if not table.any() or np.isnan(value := metric.of_counts(table.ravel())):
        return [np.nan] * 5
    possible = [value]
    for outcomes in product((NO, YES), repeat=2) if unseen.any() else ():
        filled = table.copy()
        filled[outcomes, (0, 1)] += unseen
        possible.append(metric.of_counts(filled.ravel()))

    rates = np.array([table[YES].sum() / table.sum(), *share(table[:, 1], table.sum(axis=1), 0.5)])
    moved = np.tile(rates, (2, 3, 1))
    moved[:, range(3), range(3)] = wilson(rates, sizes, z, corrected=True)
    changes = [
        metric.of_counts(table.sum() * _shares(*each)) - value for each in moved.reshape(6, 3)
    ]
    by_rate = np.nan_to_num(changes).reshape(2, 3)
    down, up = (np.linalg.norm((side * by_rate).max(axis=0).clip(0)) for side in (-1, 1))
    return [value, np.nanmin(possible), np.nanmax(possible), float(down), float(up)]


def _shares(base_rate: float, fpr: float, tpr: float) -> Floats:
    no, yes = 1 - base_rate, base_rate
    return np.array([no * (1 - fpr), no * fpr, yes * (1 - tpr), yes * tpr])
