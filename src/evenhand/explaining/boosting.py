"""A gap after controls of any shape: a cross-fitted, doubly robust estimate with boosted trees.

It is what the group's people get, less what people of the reference group with the same controls
get (the effect on the treated of Chernozhukov et al. 2018).
"""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from evenhand.explaining.adjusted import Adjusted
from evenhand.explaining.linear import LinearModel
from evenhand.explaining.proxies import MOST_DENSITY_RATIO
from evenhand.regression.batch import Batch
from evenhand.stats.arrays import Floats
from evenhand.stats.least_squares import inverse

_FEWEST = 100  # people on each side
_MANY = 10_000  # from here on, fewer folds lose nothing
_NO_OVERLAP = 0.1  # with less, there is no adjusted gap


def boosted_gap(everyone: Batch, linear: LinearModel, group: int, seed: int) -> Adjusted:
    batch = everyone.take(np.isin(everyone.group, [group, linear.reference]))
    inside, y = batch.group == group, batch.target
    if min(inside.sum(), (~inside).sum()) < _FEWEST:
        return Adjusted(
            reason=f"Boosting needs {_FEWEST} people on each side. The linear `model` takes fewer."
        )
    weight = batch.weight / batch.weight.mean()
    baseline = batch.times(linear.effects.sum(axis=1))
    for_target = _features(batch, linear.coefficients)
    for_group = _features(batch, _leanings(batch, linear, inside))
    expected, propensity = np.zeros(len(y)), np.zeros(len(y))
    folds = batch.folds(2 if len(y) >= _MANY else 4, seed)
    for fold in np.unique(folds):
        held, train = folds == fold, folds != fold
        if np.ptp(inside[train] * 1) == 0:
            return Adjusted(
                reason="One side has too few clusters to cross-fit. Use the linear `model`."
            )
        # The trees start from the linear model, and so need only learn what it misses.
        model = _fit(
            HistGradientBoostingRegressor, for_target, y - baseline, weight, train & ~inside, seed
        )
        expected[held] = baseline[held] + model.predict(for_target[held])
        model = _fit(HistGradientBoostingClassifier, for_group, inside, weight, train, seed)
        propensity[held] = model.predict_proba(for_group[held])[:, 1]

    odds = propensity / np.maximum(1 - propensity, 1e-12)
    alike = odds <= MOST_DENSITY_RATIO * weight[inside].sum() / weight[~inside].sum()
    own, matched = inside & alike, np.where(~inside & alike, odds, 0)
    overlap = float(weight[own].sum() / weight[inside].sum())
    if overlap < _NO_OVERLAP or not matched.any():
        reason = (
            f"Only {overlap:.0%} of it has people like it in the reference group, by the controls."
        )
        return Adjusted(overlap=overlap, reason=reason)
    residual, influence, value = y - expected, np.zeros(len(y)), 0.0
    for side, sign in ((own, 1), (matched, -1)):
        mean = np.average(residual, weights=batch.weight * side)
        influence += sign * side * (residual - mean) / (batch.weight @ side)
        value += sign * float(mean)
    variance = float((batch.by_unit(influence[:, None]) ** 2).sum())
    return Adjusted(value, variance, value, variance, overlap)


def _features(batch: Batch, coefficients: Floats) -> Floats:
    """Numbers as they are. A category's levels go in the order of their linear effects."""
    # Ranks, so that levels with equal effects can still be told apart.
    order = np.argsort(np.argsort(coefficients, kind="stable"))
    return np.column_stack([batch.numbers[:, 1:], order[batch.codes[:, 1:]]])


def _leanings(batch: Batch, linear: LinearModel, inside: Any) -> Floats:
    """The linear effect of each term on being in the group."""
    terms = np.setdiff1d(linear.kept, linear.design.groups)
    centred = inside - np.average(inside, weights=batch.weight)
    gram, leanings = batch.gram(batch.weight), np.zeros(batch.size)
    leanings[terms] = (
        inverse(gram[np.ix_(terms, terms)], ridge=1e-6)
        @ batch.summed(batch.weight * centred)[terms]
    )
    return leanings


def _fit(kind: Any, features: Floats, target: Any, weight: Floats, rows: Any, seed: int) -> Any:
    count = int(rows.sum())
    model = kind(
        max_iter=40,
        learning_rate=0.2,
        max_leaf_nodes=int(np.clip(np.sqrt(count) / 8, 4, 63)),
        min_samples_leaf=int(np.clip(count / 50, 10, 40)),
        l2_regularization=1.0,
        early_stopping=False,
        random_state=seed,
    )
    return model.fit(features[rows], target[rows], weight[rows] if np.ptp(weight) else None)
