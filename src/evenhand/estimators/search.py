"""Finding rules worth adding to a pool: column generation on the mixing programme."""

from collections.abc import Callable

import numpy as np

from evenhand.estimators.programme import Programme, Solution
from evenhand.stats.arrays import Floats

_STEPS = (0.5, 0.25, 0.1)
_RECENT_COLUMNS = 3
_WORTHWHILE = 2e-4  # of the cost: one error in five thousand decisions
_PRICING_ROUNDS = 25  # for each price that is free to vary
_MOST_PRICING_ROUNDS = 300
_DAMPING = 0.5

# Distances between prices, as a root mean square over people. A plain error's price is 1.
_FIRST_REACH, _WIDENING = 0.55, 1.5
_SETTLED = 0.12  # what a refit can still gain goes as the square of this


def blend_models(programme: Programme, gaps: Floats | None = None) -> Solution:
    """Try blends of the columns around the best mixture, with no fitting.

    Mixing a rule that goes too far with one that falls short gives a point on the chord between
    them. Blending their scores reaches the curve above it, and leaves fewer people to chance.
    """
    pool, solution = programme.pool, programme.solve(gaps)
    count = len(pool.columns)
    if count < 2:
        return solution
    corners = np.eye(count)[np.unique([0, *range(count)[-_RECENT_COLUMNS:]])]
    for step in _STEPS:
        if (centre := _centre(programme, solution)) is None:
            break
        pool.sweep(centre)
        for corner in corners:
            pool.sweep(centre + step * (corner - centre))
            pool.sweep(centre - step * (corner - centre))
        solution = programme.solve(gaps)
    return settle(programme, gaps)


def settle(programme: Programme, gaps: Floats | None = None) -> Solution:
    """Offer the one blend that the best mixture averages to."""
    if (centre := _centre(programme, programme.solve(gaps))) is not None:
        programme.pool.sweep(centre)
    return programme.solve(gaps)


def refit_models(
    programme: Programme, fit: Callable[[Floats], Floats | None], most: int
) -> Solution:
    """Ask `fit` for a model at the programme's prices, until its models stop helping.

    `fit` returns the model's scores on the pool's rows, or None if the prices leave one class.
    """
    pool, solution = programme.pool, programme.solve()
    prices, reach, idle = programme.plain_prices, _FIRST_REACH, 0
    free = _free_prices(programme)
    # With one price, blends of two models cover the rest of the way. With more, they fall short.
    settled = _SETTLED if free == 1 else _SETTLED / 2
    for turn in range(most):
        step = solution.prices - prices
        distance = np.sqrt(np.average(step**2, weights=pool.people))
        if distance < (settled if turn else 1e-9) or idle > 1 + free // 2:
            break
        # Early prices overshoot, since only a lottery can meet the gap yet.
        prices, reach = prices + step * min(1, reach / distance), reach * _WIDENING
        if (scores := fit(prices)) is not None:
            pool.extend(scores[None])
            pool.sweep(np.eye(len(pool.columns))[-1])
        cost, solution = solution.cost, blend_models(programme)
        idle = idle + 1 if cost - solution.cost < _WORTHWHILE else 0
    return solution


def follow_prices(programme: Programme, gaps: Floats | None = None) -> Solution:
    """Search when the columns are each cell's probability.

    The best rule at any prices is then known: select a person whose expected price is below 0.
    """
    pool, solution = programme.pool, programme.solve(gaps)
    free, idle = _free_prices(programme), 0
    best = programme.plain_prices
    for _ in range(min(_PRICING_ROUNDS * free, _MOST_PRICING_ROUNDS)):
        if (centre := _centre(programme, solution)) is not None:
            best = -centre.reshape(best.shape)
        pool.sweep(-best.ravel())
        pool.sweep(-(best + _DAMPING * (solution.prices - best)).ravel())
        cost, solution = solution.cost, programme.solve(gaps)
        idle = idle + 1 if cost - solution.cost < _WORTHWHILE / 20 else 0
        if idle > 2 + free:
            break
    return settle(programme, gaps)


def _centre(programme: Programme, solution: Solution) -> Floats | None:
    """The mean blend of a mixture's rules, apart from the constant ones."""
    rule = programme.rule(solution)
    chances = rule.chances * np.isfinite(rule.cuts)
    return chances @ rule.blends / chances.sum() if chances.any() else None


def _free_prices(programme: Programme) -> int:
    return len(programme.tolerances) * (len(programme.pool.people) - 2)
