"""Finding rules worth adding to a pool: column generation on the mixing programme."""

from collections.abc import Callable

import numpy as np

from evenhand.repairing.blind.pool import BlindPool
from evenhand.repairing.driver import Driver, Fit
from evenhand.repairing.pool import Mixture
from evenhand.repairing.programme import Programme
from evenhand.stats.arrays import Floats

Improve = Callable[[BlindPool, Programme, Floats | None], Mixture]

_INNER_AIMS = (0.9, 0.75, 0.5, 0.25)
_STEPS = (0.5, 0.25, 0.1)
_RECENT_COLUMNS = 3
_WORTHWHILE = 2e-4  # of the cost: one error in five thousand decisions
_PRICING_ROUNDS = 25  # for each price that is free to vary
_MOST_PRICING_ROUNDS = 300
_DAMPING = 0.5

# Distances between prices, as a root mean square over people. A plain error's price is 1.
_FIRST_REACH, _WIDENING = 0.55, 1.5
_SETTLED = 0.12  # what a refit can still gain goes as the square of this


def fit_searched(pool: BlindPool, driver: Driver, improve: Improve) -> Fit:
    """Finish a search with the rules that the driver will also look for, and let it choose."""
    programme = driver.programme
    if pool.request.deterministic:
        # One rule meets the gaps only if some mixture well inside them averages to it.
        for aim in _INNER_AIMS if programme.tolerances.any() else (1.0,):
            improve(pool, programme, programme.tolerances * aim)
    if programme.promised:
        improve(pool, driver.estimated, None)
    return driver.fit_or_refuse()


def blend_models(pool: BlindPool, programme: Programme, gaps: Floats | None = None) -> Mixture:
    """Try blends of the columns around the best mixture, with no fitting.

    Mixing a rule that goes too far with one that falls short gives a point on the chord between
    them. Blending their scores reaches the curve above it, and leaves fewer people to chance.
    """
    mixture = programme.solve(gaps)
    count = len(pool.columns)
    if count < 2:
        return mixture
    corners = np.eye(count)[np.unique([0, *range(count)[-_RECENT_COLUMNS:]])]
    for step in _STEPS:
        if (centre := _centre(pool, mixture)) is None:
            break
        pool.sweep(centre)
        for corner in corners:
            pool.sweep(centre + step * (corner - centre))
            pool.sweep(centre - step * (corner - centre))
        mixture = programme.solve(gaps)
    return settle(pool, programme, gaps)


def settle(pool: BlindPool, programme: Programme, gaps: Floats | None = None) -> Mixture:
    """Offer the one blend that the best mixture averages to."""
    if (centre := _centre(pool, programme.solve(gaps))) is not None:
        pool.sweep(centre)
    return programme.solve(gaps)


def refit_models(
    pool: BlindPool, programme: Programme, fit: Callable[[Floats], Floats | None], most: int
) -> Mixture:
    """Ask `fit` for a model at the programme's prices, until its models stop helping.

    `fit` returns the model's scores on the pool's rows, or None if the prices leave one class.
    """
    mixture = programme.solve()
    prices, reach, idle = pool.cost_prices, _FIRST_REACH, 0
    free = _free_prices(pool)
    # With one price, blends of two models cover the rest of the way. With more, they fall short.
    settled = _SETTLED if free == 1 else _SETTLED / 2
    for turn in range(most):
        step = pool.prices(programme, mixture) - prices
        distance = np.sqrt(np.average(step**2, weights=pool.whole))
        if distance < (settled if turn else 1e-9) or idle > 1 + free // 2:
            break
        # Early prices overshoot, since only a lottery can meet the gap yet.
        prices, reach = prices + step * min(1, reach / distance), reach * _WIDENING
        if (scores := fit(prices)) is not None:
            pool.extend(scores[None])
            pool.sweep(np.eye(len(pool.columns))[-1])
        cost, mixture = mixture.cost, blend_models(pool, programme)
        idle = idle + 1 if cost - mixture.cost < _WORTHWHILE else 0
    return mixture


def follow_prices(pool: BlindPool, programme: Programme, gaps: Floats | None = None) -> Mixture:
    """Search when the columns are each cell's probability.

    The best rule at any prices is then known: select a person whose expected price is below 0.
    """
    mixture = programme.solve(gaps)
    free, idle = _free_prices(pool), 0
    best = pool.cost_prices
    for _ in range(min(_PRICING_ROUNDS * free, _MOST_PRICING_ROUNDS)):
        if (centre := _centre(pool, mixture)) is not None:
            best = -centre.reshape(best.shape)
        pool.sweep(-best.ravel())
        pool.sweep(-(best + _DAMPING * (pool.prices(programme, mixture) - best)).ravel())
        cost, mixture = mixture.cost, programme.solve(gaps)
        idle = idle + 1 if cost - mixture.cost < _WORTHWHILE / 20 else 0
        if idle > 2 + free:
            break
    return settle(pool, programme, gaps)


def _centre(pool: BlindPool, mixture: Mixture) -> Floats | None:
    """The mean blend of a mixture's rules, apart from the constant ones."""
    rule = pool.rule(mixture)
    chances = rule.chances * np.isfinite(rule.cuts)
    return chances @ rule.blends / chances.sum() if chances.any() else None


def _free_prices(pool: BlindPool) -> int:
    return pool.request.rates_held * (len(pool.names) - 1)
