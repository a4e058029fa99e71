"""How well each control, and all together, tell a group from the reference on held-out rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from evenhand.regression.batch import Batch
from evenhand.regression.design import Design
from evenhand.results import Row
from evenhand.stats.arrays import Flags, Floats, Ints, share, totals
from evenhand.stats.intervals import effective_sizes, wilson
from evenhand.stats.proxies import auc_of_levels, held_out_auc

SAMPLED = 10_000  # people of each group
MOST_DENSITY_RATIO = 20  # where a group is so much denser than the reference, it has no match

_FOLDS, _MOST_BINS = 4, 24
_PRIOR_ROWS = 5


def proxies_of(
    sample: Batch, design: Design, group: int, reference: int, z: float, seed: int
) -> tuple[list[Row], float]:
    """A row for each control and one for all of them; and the share of the group that overlaps."""
    batch = sample.take(np.isin(sample.group, [group, reference]))
    inside = batch.group == group
    if min(inside.sum(), (~inside).sum()) < 2 * _FOLDS:
        return [], np.nan
    sides = np.array([inside, ~inside]) * batch.weight
    # Each side is scaled to its effective size, which the variance is then for.
    sizes = effective_sizes(batch.weight, (~inside).astype(np.int64), 2, batch.cluster)
    sides *= (sizes / sides.sum(axis=1))[:, None]
    fold = batch.folds(_FOLDS, seed)
    levels = dict(_levels(batch, design, int(min(np.sqrt(sizes.min()), _MOST_BINS)) + 1))
    found: dict[str | None, tuple[float, float]] = {}
    for name, level in levels.items():
        count = int(level.max()) + 1
        found[name] = auc_of_levels(
            *(totals(fold * count + level, each, _FOLDS, count) for each in sides)
        )
    scores = _additive_scores(batch, levels, inside, sides, fold)
    held = fold == np.arange(_FOLDS)[:, None]
    found[None] = held_out_auc(
        np.broadcast_to(scores, held.shape), *(held * each for each in sides)
    )

    rows = []
    for column, (auc, variance) in found.items():
        size = max(float(share(auc * (1 - auc), variance, 0.0)), sizes.min())
        low, high = map(float, wilson(auc, size, z))
        rows.append({"column": column, "auc": auc, "low": low, "high": high})
    return rows, _overlap(scores, sides)


def _levels(batch: Batch, design: Design, bins: int) -> Iterator[tuple[str, Ints]]:
    """Each control as a few levels. Numbers are cut at their quantiles, with missing apart."""
    starts = [int(each[0]) for each in design.categories]
    for name, terms in design.controls.items():
        if terms[0] in starts:
            yield name, batch.codes[:, starts.index(terms[0])] - terms[0]
            continue
        values = batch.numbers[:, terms[0]]
        edges = np.unique(values)
        if len(edges) > _MOST_BINS:
            edges = np.unique(np.quantile(values, np.arange(1, bins) / bins, method="lower"))
        level = np.searchsorted(edges, values)
        yield name, np.where(batch.numbers[:, terms[1:]].any(axis=1), len(edges) + 1, level)


def _additive_scores(
    batch: Batch, levels: Mapping[str, Ints], inside: Flags, sides: Floats, fold: Ints
) -> Floats:
    """Each row's leaning to the group, by a ridge regression on the other folds' rows."""
    numbers = batch.numbers[:, 1:] - batch.numbers[:, 1:].mean(axis=0)
    numbers = np.column_stack([np.ones(len(batch)), share(numbers, numbers.std(axis=0), 0.0)])
    starts = np.cumsum([numbers.shape[1], *(each.max() + 1 for each in levels.values())])
    codes = (np.column_stack(list(levels.values())) + starts[:-1]).astype(np.int32)
    # The two sides count equally, so that a small group is not simply never predicted.
    weight = (sides / sides.sum(axis=1, keepdims=True)).sum(axis=0) * sides.sum(axis=1).min()
    terms = replace(batch, numbers=numbers, codes=codes, size=int(starts[-1]), weight=weight)
    rows = [fold == each for each in np.unique(fold)]
    parts = [terms.take(own) for own in rows]
    grams = [part.gram(part.weight) for part in parts]
    sums = [
        part.summed(part.weight * (inside[own] - 0.5))
        for part, own in zip(parts, rows, strict=True)
    ]
    whole, scores = sum(grams) + _PRIOR_ROWS * np.eye(terms.size), np.zeros(len(batch))
    for part, own, gram, summed in zip(parts, rows, grams, sums, strict=True):
        scores[own] = part.times(
            np.asarray(np.linalg.solve(whole - gram, sum(sums) - summed), np.float64)
        )
    return scores


def _overlap(scores: Floats, sides: Floats) -> float:
    """The share of the group below the longest tail of scores that the reference all but lacks."""
    values, level = np.unique(-scores, return_inverse=True)
    own, other = (np.cumsum(totals(level, each / each.sum(), len(values))) for each in sides)
    return float(1 - own[own > MOST_DENSITY_RATIO * other].max(initial=0).round(9))
