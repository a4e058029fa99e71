"""Ranking quality. Tied scores count as their average over every order, so they earn chance."""

from collections.abc import Mapping

import numpy as np

from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.ragged import Indices
from evenhand.rec.evaluation.ranking import Ranks
from evenhand.results import Row
from evenhand.stats.arrays import Floats, share, totals
from evenhand.stats.intervals import critical, wilson


def ndcg(ranks: Ranks, k: int) -> Floats:
    """Each case's discounted gain in the top `k`, over the most that its clicks could gain."""
    discounts = 1 / np.log2(np.arange(k) + 2)
    ideal: Floats = np.cumsum(discounts)[np.minimum(ranks.above.lengths, k) - 1]
    return _gains(ranks, discounts) / ideal


def recall(ranks: Ranks, k: int) -> Floats:
    """The share of each case's clicks that are in the top `k`."""
    return _gains(ranks, np.ones(k)) / ranks.above.lengths


def mrr(ranks: Ranks) -> Floats:
    """MIND's MRR: the mean of 1 / rank over all of an impression's clicks, not only its first."""
    deepest = (ranks.above.values + ranks.tied).max(initial=0)
    return _gains(ranks, 1 / np.arange(1, deepest + 1)) / ranks.above.lengths


def auc(ranks: Ranks, candidates: Indices) -> Floats:
    """MIND's AUC, within each impression. It is NaN where everything shown was clicked."""
    clicks = ranks.above.lengths
    places = totals(ranks.above.rows, ranks.above.values + (ranks.tied - 1) / 2, len(clicks))
    return 1 - share(places - clicks * (clicks - 1) / 2, clicks * (candidates - clicks))


def impression_metrics(ranks: Ranks, candidates: Indices) -> dict[str, Floats]:
    return {
        "auc": auc(ranks, candidates),
        "mrr": mrr(ranks),
        "ndcg@5": ndcg(ranks, 5),
        "ndcg@10": ndcg(ranks, 10),
    }


def catalogue_metrics(ranks: Ranks, k: int) -> dict[str, Floats]:
    return {f"ndcg@{k}": ndcg(ranks, k), f"recall@{k}": recall(ranks, k)}


def quality_rows(
    metrics: Mapping[str, Floats], users: Indices, groups: UserGroups | None, confidence: float
) -> list[Row]:
    """Average each case's metrics, for everyone and for each group."""
    members: dict[str | None, Indices] = {None: np.arange(len(users))}
    if groups is not None:
        codes = groups.codes[users]
        members |= {name: np.flatnonzero(codes == code) for code, name in enumerate(groups.names)}
    return [
        {"group": group, "metric": metric, **mean_of(values[cases], users[cases], confidence)}
        for group, cases in members.items()
        for metric, values in metrics.items()
        if len(cases)
    ]


def mean_of(values: Floats, users: Indices, confidence: float) -> Row:
    """Average values between 0 and 1, allowing for users who have several.

    The interval is Wilson's, at the number of independent yes-or-no answers that would be as
    precise. So it stays between 0 and 1, and has a width even when every value is 0.
    """
    defined = ~np.isnan(values)
    people, owners = np.unique(users[defined], return_inverse=True)
    if not len(people):
        return {"users": 0}
    mean = float(values[defined].mean())
    residuals = np.bincount(owners, values[defined] - mean) / len(owners)
    variance = residuals @ residuals * len(people) / max(len(people) - 1, 1)
    size = mean * (1 - mean) / variance if variance > 1e-15 else len(people)
    low, high = wilson(mean, size, critical(confidence))
    return {"users": len(people), "value": mean, "low": float(low), "high": float(high)}


def _gains(ranks: Ranks, worth: Floats) -> Floats:
    """Sum, for each case, what its clicks' places are worth."""
    running = np.concatenate([[0], np.cumsum(worth)])
    first = np.minimum(ranks.above.values, len(worth))
    last = np.minimum(ranks.above.values + ranks.tied, len(worth))
    gains = share(running[last] - running[first], ranks.tied, 0.0)
    return totals(ranks.above.rows, gains, len(ranks.above))
