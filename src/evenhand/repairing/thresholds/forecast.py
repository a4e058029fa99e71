"""What to expect of a fitted rule on new people.

Two things separate that from the fitted rows. Thresholds are chosen where those rows were lucky,
so accuracy drops; and each group's rates have sampling error, so gaps that were closed reopen.
The first is estimated as the bootstrap estimates optimism: choose again on a resample, and see how
much better the choice looks there than on the rows themselves.
"""

import numpy as np

from evenhand.criteria import RATES, Rate
from evenhand.repairing.driver import Fit
from evenhand.repairing.thresholds.candidates import Blend
from evenhand.repairing.thresholds.pool import ThresholdPool
from evenhand.stats.arrays import Floats, share
from evenhand.stats.guarantee import POOL_ROWS

_BY_OUTCOME = (RATES["fpr"], RATES["tpr"])
_STEPS = 48
_RESAMPLES = 24
_POPULATIONS = 400
_MOST_DRAWS = 40_000

# A resample adds its noise to a curve that already has as much. The luck of a best threshold grows
# as the variance to the power 2/3, so the added half shows 2^(2/3) / 2 of what one sample has.
_RESAMPLE_SHORTFALL = 2 ** (1 / 3)


def expected_rates(pool: ThresholdPool, fit: Fit) -> Floats:
    """Each compared group's FPR and TPR on new people, shaped (2, groups)."""
    blend = pool.blend(fit.mixture)
    rates = blend.mean(
        np.array([blend.thresholds.rate(each, estimated=True) for each in _BY_OUTCOME])
    )
    if not pool.counts.cells.roles.has_outcomes:
        return rates
    chosen = 1 - blend.mean(blend.thresholds.constant.astype(float))
    return (rates - chosen * _optimism(pool, fit)).clip(0, 1)


def likely_populations(blend: Blend, rates: Floats) -> tuple[Floats, Floats]:
    """Draw populations that these rows could have come from.

    Returns what is selected, and the whole, each shaped (2, draws, groups).
    """
    counts, random = blend.thresholds.counts, np.random.default_rng(0)
    whole = counts.whole[:, counts.compared]
    shape = min(_POPULATIONS, _MOST_DRAWS // len(counts.compared)), len(counts.compared)
    errors = np.array([_standard_errors(blend, rate) for rate in _BY_OUTCOME])
    drawn = (rates[:, None] + errors[:, None] * random.standard_normal((2, *shape))).clip(0, 1)
    base = whole[1] / whole.sum(axis=0)
    size = counts.sizes(RATES["selection_rate"])[counts.compared]
    base = (base + np.sqrt(base * (1 - base) / size) * random.standard_normal(shape)).clip(0, 1)
    wholes = np.array([1 - base, base])
    return drawn * wholes, wholes


def _standard_errors(blend: Blend, rate: Rate) -> Floats:
    thresholds = blend.thresholds
    size = thresholds.counts.sizes(rate)[thresholds.group]
    size = size + (POOL_ROWS if thresholds.shrinkage.any() else 0)
    value = (thresholds.rate(rate, estimated=True) * size + 1) / (size + 2)
    return blend.mean(np.sqrt(value * (1 - value) / (size + 3)) * ~thresholds.constant)


def _optimism(pool: ThresholdPool, fit: Fit) -> Floats:
    """How far chance moved each group's FPR and TPR, at the threshold that was chosen.

    At the programme's duals, each group simply picks its cheapest threshold. So resample the
    group's curve, let it pick again, and see how much of that resample's noise it picked up.
    """
    duals, objective, thresholds = fit.cheapest.duals, pool.objective, pool.thresholds
    counts, owners = objective.counts, len(objective.counts.compared)
    grid = thresholds.nearest(np.tile(np.linspace(0, 1, _STEPS + 1), (owners, 1)))
    flat = grid.ravel()
    reduced = duals.reduced_costs(fit.programme.candidates[flat]).reshape(grid.shape)
    curves = np.array([thresholds[flat].rate(rate) for rate in _BY_OUTCOME]).reshape(2, *grid.shape)

    whole = counts.whole[:, counts.compared]
    costs = np.array(objective.request.unit_costs)
    slopes = (costs * [1, -1] + duals.share_dual)[:, None] * whole
    rate_duals = fit.programme.rate_duals(duals)[:, 0]
    for rate, dual in zip(objective.request.tolerances, rate_duals, strict=True):
        outcomes = list(rate.outcomes)
        slopes[outcomes] += dual * share(whole[outcomes], whole[outcomes].sum(axis=0), 0.0)

    sizes = np.array([counts.sizes(rate)[counts.compared] for rate in _BY_OUTCOME])
    scale = (1 - thresholds.shrinkage) * np.sqrt(share(1, sizes, 0.0))
    half = np.random.default_rng(0).standard_normal((_RESAMPLES // 2, 2, owners, _STEPS + 1))
    walk = np.cumsum(half * np.sqrt(np.diff(curves, prepend=0).clip(0)), axis=-1)
    noise = (walk - curves * walk[..., -1:]) * scale[..., None]
    noise = np.concatenate([noise, -noise])
    picked = (reduced + (slopes[..., None] * noise).sum(axis=1)).argmin(axis=-1)
    optimism = np.take_along_axis(noise, picked[:, None, :, None], axis=-1)
    return np.asarray(optimism[..., 0].mean(axis=0) * _RESAMPLE_SHORTFALL)
