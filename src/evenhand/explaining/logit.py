"""A logistic regression's odds ratios and average marginal effects, with robust variances."""

import numpy as np
from scipy.special import expit, log_expit

from evenhand.explaining.adjusted import Adjusted
from evenhand.explaining.linear import LinearModel, small_sample_factor
from evenhand.regression.batch import Batch
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.least_squares import inverse

_MOST_STEPS = 60
_FEWEST_A_TERM = 4  # of the rarer decision; with fewer, odds ratios are far too large
_CERTAIN = 1e-7
_UNBOUNDED = 12  # log-odds that only separation gives
_USE_LINEAR = "The linear `model` can still be used."


def logit_gaps(batch: Batch, linear: LinearModel, groups: Ints) -> tuple[list[Adjusted], float]:
    """Each group's gap, and how many people's decisions the terms settle outright."""
    y, dummies = batch.target, linear.design.groups
    rarer = min(batch.people @ y, batch.people @ (1 - y))
    if rarer < _FEWEST_A_TERM * len(linear.kept):
        reason = (
            f"The rarer decision went to {rarer:,.0f} people, too few for a logit with "
            f"{len(linear.kept):,} terms. {_USE_LINEAR}"
        )
        return [Adjusted(reason=reason)] * len(groups), 0.0
    # Every group has its own intercept, so that each term is a column of the batch.
    own = np.append(
        np.setdiff1d(linear.kept, dummies),
        np.append(np.intersect1d(linear.kept, dummies), dummies[linear.reference]),
    )
    coefficients, bread = _fitted(batch, own, linear)
    odds = batch.times(coefficients)
    chance, total = expit(odds), batch.weight.sum()
    unsettled = np.abs(chance - y) > _CERTAIN
    without_group = odds - coefficients[dummies][batch.group]

    def as_if(group: int) -> tuple[float, Floats]:
        """Everyone's mean chance were they in this group, and its gradient."""
        chances = expit(without_group + coefficients[dummies[group]])
        slope = batch.weight * chances * (1 - chances) / total
        gradient = batch.summed(slope)
        gradient[dummies] = np.where(np.arange(len(dummies)) == group, slope.sum(), 0)
        return float(batch.weight @ chances / total), gradient

    base, base_gradient = as_if(linear.reference)
    in_doubt = np.bincount(batch.group, unsettled, len(dummies)) > 0
    found = []
    for group in groups:
        contrast = np.zeros(batch.size)
        contrast[dummies[[group, linear.reference]]] = 1, -1
        coefficient = float(contrast @ coefficients)
        if not in_doubt[[group, linear.reference]].all() or abs(coefficient) > _UNBOUNDED:
            reason = (
                "The group and the controls settle every decision in it, or in the reference "
                f"(perfect separation), so there is no odds ratio. {_USE_LINEAR}"
            )
            found.append(Adjusted(reason=reason))
            continue
        mean, gradient = as_if(group)
        forms = bread @ np.column_stack([gradient - base_gradient, contrast])
        units = batch.by_unit(batch.times(forms) * (y - chance)[:, None])
        factor = (
            1.0
            if batch.cluster is None
            else small_sample_factor(batch.people.sum(), len(own), len(units))
        )
        spread = (units**2).sum(axis=0) * factor
        found.append(Adjusted(mean - base, spread[0], coefficient, spread[1]))
    return found, float(batch.people[~unsettled].sum())


def _fitted(batch: Batch, terms: Ints, linear: LinearModel) -> tuple[Floats, Floats]:
    """Newton's method. Return the coefficients, and the inverse of the information."""
    y, weight, block = batch.target, batch.weight, np.ix_(terms, terms)
    coefficients, bread = np.zeros(batch.size), np.zeros((batch.size, batch.size))
    usual = np.clip(linear.mean[0], 0.01, 0.99)
    coefficients[np.intersect1d(terms, linear.design.groups)] = np.log(usual / (1 - usual))

    def loss(odds: Floats) -> float:
        return float(-weight @ log_expit((2 * y - 1) * odds) / weight.sum())

    odds = batch.times(coefficients)
    now = loss(odds)
    for _ in range(_MOST_STEPS):
        chance = expit(odds)
        # The ridge only keeps a level that settles its decisions from making this singular.
        bread[block] = inverse(batch.gram(weight * chance * (1 - chance))[block], ridge=1e-13)
        step = bread @ batch.summed(weight * (y - chance))
        change = batch.times(step)
        while (after := loss(odds + change)) > now + 1e-15 and np.abs(change).max() > 1e-9:
            step, change = step / 2, change / 2
        coefficients, odds, now = coefficients + step, odds + change, after
        # Settled rows' odds grow for ever, so only the others' have to stop.
        if np.abs(change[np.abs(chance - y) > _CERTAIN / 10]).max(initial=0) < 1e-6:
            break
    return coefficients, bread
