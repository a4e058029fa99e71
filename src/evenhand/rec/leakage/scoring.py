"""How well an attacker did, with intervals, and what that says."""

import numpy as np

from evenhand.rec.data.ragged import Indices
from evenhand.rec.leakage.attackers import ATTACKERS, cross_validated
from evenhand.rec.leakage.views import View
from evenhand.rec.results import INVALID, LEAKS, NOT_DETECTED
from evenhand.results import Row
from evenhand.stats.arrays import Floats, share, totals
from evenhand.stats.intervals import critical

# In cross-validation each user's label also shapes the guesses about the others. When there is
# nothing to find, that about doubles the variance that independent guesses would have.
CROSS_VALIDATION_SPREAD = 2**0.5
RESAMPLES = 200
# A test is called invalid only on strong evidence, since an audit makes dozens of them.
INVALID_BELOW_ERRORS = 3

Estimate = tuple[float, float]  # a value and its standard error


def attack(view: View, labels: Indices, confidence: float, seed: int) -> tuple[list[Row], Row]:
    """Run every attacker on the real labels and on shuffled ones. Return rows and the verdict."""
    random = np.random.default_rng(seed)
    rows: list[Row] = []
    aucs: dict[bool, dict[str, Estimate]] = {False: {}, True: {}}
    for shuffled, truth in ((False, labels), (True, random.permutation(labels))):
        for name, attacker in ATTACKERS.items():
            scores = cross_validated(attacker, view, truth, seed)
            aucs[shuffled][name] = macro_auc(scores, truth)
            figures = {"auc": aucs[shuffled][name], **balanced(scores.argmax(1), truth, random)}
            rows += [
                {"attacker": name, "shuffled": shuffled, "metric": metric}
                | _interval(estimate, critical(confidence))
                for metric, estimate in figures.items()
            ]
    return rows, _verdict(aucs[False], confidence) | {"control": max(aucs[True].values())[0]}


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
