"""How well an attacker did, with intervals, and what that says."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from evenhand.rec.data.ragged import Indices
from evenhand.rec.leakage.attackers import ATTACKERS
from evenhand.rec.leakage.folds import Folds
from evenhand.rec.leakage.views import View
from evenhand.rec.results import INVALID, LEAKS, NOT_DETECTED
from evenhand.results import Row
from evenhand.stats.arrays import Floats, share, totals
from evenhand.stats.intervals import critical

# In cross-validation each user's label also shapes the guesses about the others. When there is
# nothing to find, that about doubles the variance that independent guesses would have.
CROSS_VALIDATION_SPREAD = 2**0.5
RESAMPLES = 200
WATCHED = 10  # the most visits of one user that an attacker puts together
# A test is called invalid only on strong evidence, since an audit makes dozens of them.
INVALID_BELOW_ERRORS = 3

Estimate = tuple[float, float]  # a value and its standard error


def attack(
    view: View, folds: Folds, confidence: float, seed: int
) -> tuple[list[Row], Row, Row | None]:
    """Run every attacker on the real labels and on shuffled ones.

    Return their figures and the verdict on each user's latest visit; then the verdict on several
    visits together, if most users have several.
    """
    places = folds.places(view)
    wanted = np.zeros(len(places), bool)
    wanted[view.visits.thinned(WATCHED)] = True
    wanted &= folds.audited[places]
    firsts = np.flatnonzero(view.visits.latest[wanted])
    labels, counts = folds.labels[places[wanted][firsts]], np.diff(firsts, append=wanted.sum())
    guesses = {name: folds.guesses(each, view, wanted) for name, each in ATTACKERS.items()}
    latest = {name: each[firsts] for name, each in guesses.items()}

    random, rows = np.random.default_rng(seed), list[Row]()
    shares = np.bincount(folds.labels[:, 0]) / len(folds.labels)
    for shuffled, (name, scores) in product(range(labels.shape[1]), latest.items()):
        truth, own = labels[:, shuffled], scores[:, shuffled].astype(float)
        likeliest = (own / shares**0.5).argmax(1)  # were the groups of one size
        figures = {"auc": macro_auc(own, truth), **balanced(likeliest, truth, random)}
        rows += [
            {"attacker": name, "shuffled": bool(shuffled), "metric": metric}
            | _interval(estimate, critical(confidence))
            for metric, estimate in figures.items()
        ]
    verdict = _judged(latest, labels, confidence)
    if (times := int(np.median(counts))) == 1:
        return rows, verdict, None
    means = {
        name: np.add.reduceat(each, firsts) / counts[:, None, None]
        for name, each in guesses.items()
    }
    return rows, verdict, _judged(means, labels, confidence) | {"times": times}


def _judged(scores: Mapping[str, Any], labels: Indices, confidence: float) -> Row:
    real, *shuffled = (
        {name: macro_auc(each[:, which], truth) for name, each in scores.items()}
        for which, truth in enumerate(labels.T)
    )
    return _verdict(real, confidence) | {
        "control": max(shuffled[0].values())[0] if shuffled else None
    }


def macro_auc(scores: Floats, labels: Indices) -> Estimate:
    """Average each class's AUC against the rest. The standard error is DeLong's."""
    values, influence = [], np.zeros(len(labels))
    for code, column in enumerate(scores.T):
        inside = labels == code
        wins = _share_below(column[~inside], column[inside])
        losses = 1 - _share_below(column[inside], column[~inside])
        values.append(wins.mean())
        influence[inside] += (wins - values[-1]) / len(wins)
        influence[~inside] += (losses - values[-1]) / len(losses)
    return float(np.mean(values)), float(np.linalg.norm(influence)) / len(values)


def balanced(guesses: Indices, labels: Indices, random: np.random.Generator) -> dict[str, Estimate]:
    """Return accuracy and macro-F as they would be if every group were the same size."""
    sizes = np.bincount(labels)
    count = len(sizes)
    rates = totals(labels * count + guesses, np.ones(len(labels)), count, count) / sizes[:, None]
    resampled = random.multinomial(sizes, rates, (RESAMPLES, count)) / sizes[:, None]
    tables = np.concatenate([rates[None], resampled])
    recalls = np.diagonal(tables, axis1=1, axis2=2)
    figures = {
        "balanced_accuracy": recalls.mean(1),
        "macro_f": share(2 * recalls, 1 + tables.sum(1)).mean(1),
    }
    return {name: (float(each[0]), float(each[1:].std())) for name, each in figures.items()}


def _share_below(others: Floats, values: Floats) -> Floats:
    others = np.sort(others)
    ranks = np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")
    return ranks / (2 * len(others))


def _interval(estimate: Estimate, z: float) -> Row:
    value, error = estimate
    margin = z * error * CROSS_VALIDATION_SPREAD
    return {"value": value, "low": max(value - margin, 0.0), "high": min(value + margin, 1.0)}


def _verdict(aucs: dict[str, Estimate], confidence: float) -> Row:
    """Judge by the best attacker, with an interval that allows for picking the best."""
    best = max(aucs, key=aucs.__getitem__)
    row: Row = {"attacker": best} | _interval(aucs[best], critical(confidence, len(aucs)))
    if row["low"] > 0.5:
        return row | {"verdict": LEAKS}
    if any(_interval(each, INVALID_BELOW_ERRORS)["high"] < 0.5 for each in aucs.values()):
        return row | {"verdict": INVALID}
    return row | {"verdict": NOT_DETECTED}
