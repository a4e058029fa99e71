"""What a promise about new people takes: limits to plan with, and when it is not worth making."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from evenhand.stats.arrays import Flags, Floats
from evenhand.stats.intervals import Limits, critical, pair_count, wilson

POOL_ROWS = 10  # with no promise, each group and outcome borrows this many rows from the pool


_TIGHTENINGS = 30
_SPARE = 1e-5
_MOST_GAIN_LOST = 0.2
_MOST_EXTRA_CHANCE = 0.15
_TOLERANCES = [step / 1000 for step in range(1, 100)] + [step / 100 for step in range(10, 101)]
_GROWTHS = [1.5**step for step in range(1, 35)]
_SAFETY = 1.5  # a new sample is not this one magnified, so advice on rows leaves room


def promise_z(confidence: float, rates: int, groups: int) -> float:
    return critical(confidence, rates * pair_count(groups))


def rule_limits(rates: Floats, sizes: Floats, z: float, constant: Flags) -> Limits:
    """The limits of rules' rates. A `constant` rule, "no one" or "everyone", has no error."""
    low, high = wilson(rates, sizes, z, corrected=True)
    return Limits.around(rates, np.where(constant, rates, low), np.where(constant, rates, high))


def tightened[Rule](
    solve: Callable[[Floats], Rule | None], bounds: Callable[[Rule], Floats], tolerances: Floats
) -> Rule | None:
    """Solve for ever tighter gaps, until the rule's own bounds are within the tolerances.

    The programme's margins add up straight, and a bound's add in squares. The two agree only
    where groups have similar rates.
    """
    gaps = tolerances
    for attempt in range(_TIGHTENINGS):
        rule = solve(gaps)
        if rule is None or not (over := (excess := bounds(rule) - tolerances) > 1e-9).any():
            return rule
        gaps = np.maximum(gaps - over * (excess + _SPARE) * 1.1 * 2**attempt, 0)
    return None


def is_lottery(
    cost: float, textbook_cost: float, constant_cost: float, extra_chance: Floats
) -> bool:
    """Whether a promise is kept mostly by ignoring the score.

    `extra_chance` is how much more of each group it leaves to chance than the textbook solution.
    """
    gain = constant_cost - textbook_cost
    wasteful = cost - textbook_cost > _MOST_GAIN_LOST * gain + 1e-9
    return bool(wasteful or extra_chance.max() > _MOST_EXTRA_CHANCE)


def is_nearly_constant(selected: float, base_rate: float) -> bool:
    """Whether almost no one, or almost everyone, is selected, even for an outcome this rare."""
    return selected < min(0.02, base_rate / 4) or 1 - selected < min(0.02, (1 - base_rate) / 4)


def least_tolerance(supported: Callable[[float], bool], above: float) -> float | None:
    """A round tolerance that `supported` has accepted, next to one that it has not."""
    return first_accepted([each for each in _TOLERANCES if each > above], supported)


def least_growth(supported: Callable[[float], bool]) -> float | None:
    """How many times the rows it would take for `supported` to accept."""
    growth = first_accepted(_GROWTHS, supported)
    return growth and growth * _SAFETY


def first_accepted[Option](
    options: Sequence[Option], accepted: Callable[[Option], bool]
) -> Option | None:
    """Search by halves, among options that are more acceptable as they go."""
    place = bisect_left(options, True, key=accepted)
    return options[place] if place < len(options) else None
