"""How well something predicts membership of a group, on rows that it was not fitted on."""

import numpy as np

from evenhand.stats.arrays import Floats, share, totals

NEARLY_THE_GROUP = 0.95  # an AUC

_PRIOR_ROWS = 2


def auc_of(scores: Floats, members: Floats, others: Floats) -> tuple[float, float]:
    """The AUC and DeLong's variance, from how many of each side have each score."""
    values, level = np.unique(scores, return_inverse=True)
    own, rest = (totals(level, each, len(values)) for each in (members, others))
    if not (own.any() and rest.any()):
        return np.nan, np.nan
    beats = (np.cumsum(rest) - rest / 2) / rest.sum()
    beaten = 1 - (np.cumsum(own) - own / 2) / own.sum()
    auc = float(np.average(beats, weights=own))
    sides = ((own, beats), (rest, beaten))
    return auc, float(sum(side @ (place - auc) ** 2 / side.sum() ** 2 for side, place in sides))


def held_out_auc(scores: Floats, members: Floats, others: Floats) -> tuple[float, float]:
    """The mean AUC of folds, and its variance. Each argument is shaped (folds, cells)."""
    # Folds are ranked apart, since pooling their scores drags a useless predictor under 0.5.
    found = np.array([auc_of(*fold) for fold in zip(scores, members, others, strict=True)])
    found = found[~np.isnan(found[:, 0])]
    if not len(found):
        return np.nan, np.nan
    return float(found[:, 0].mean()), float(found[:, 1].mean() / len(found))


def auc_of_levels(members: Floats, others: Floats) -> tuple[float, float]:
    """`held_out_auc` of each level's share of members in the other folds."""
    own, rest = members.sum(axis=0) - members, others.sum(axis=0) - others
    usual = share(own.sum(axis=1), (own + rest).sum(axis=1), 0.0)[:, None]
    scores = (own + _PRIOR_ROWS * usual) / (own + rest + _PRIOR_ROWS)
    return held_out_auc(scores, members, others)
