"""Impact ratios: each group's rate of the favourable decision, against a benchmark group's."""

import numpy as np

from evenhand.auditing.scope import Scope
from evenhand.counting.confusion import Estimates
from evenhand.criteria import FOUR_FIFTHS
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Row
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, fisher_of_rates

LEAST_BENCHMARK = 30  # people

_ROUNDING = 1e-12


def benchmark(rate: Floats, limits: Limits, people: Floats) -> int:
    """The place of the highest rate. A small group's counts only if it is surely the highest."""
    enough = people >= min(FEWEST_SHOWN, people.max() / 2)
    if not (large := people >= LEAST_BENCHMARK).any():
        return int(np.where(enough, rate, -1).argmax())
    best = int(np.where(large, rate, -1).argmax())
    surely_higher = enough & (limits.less(limits[best])[0] > 0)
    return int(np.where(large | surely_higher, rate, -1).argmax())


def impact_rows(scope: Scope, selected: Estimates) -> list[Row]:
    """`selected` holds the compared groups' selection rates."""
    compared, favourable = scope.compared, int(not scope.cells.roles.adverse)
    limits, size = selected.limits(scope.z())[0], selected.sizes[0, 0].tolist()
    if not favourable:
        limits = limits.complement()
    favoured = scope.confusion.weight[:, favourable::2].sum(axis=1)
    whole, people = scope.confusion.weight.sum(axis=1), scope.attribute.people
    rate = favoured / whole
    rows = scope.rows(
        group=scope.attribute.names,
        count=scope.confusion.people[:, favourable::2].sum(axis=1),
        total=people,
        rate=rate,
    )

    follows_reference = scope.has_named_reference and not scope.request.preset
    if scope.request.preset:  # the law's benchmark is the highest rate, however few have it
        place = int(rate[compared].argmax())
    else:
        place = (
            scope.reference
            if follows_reference
            else benchmark(rate[compared], limits, people[compared])
        )
    best = compared[place]
    if not favoured[best]:
        return rows
    # Cross-multiplied, so that 3/5 against 3/4 is exactly 0.8.
    ratio = share(favoured * whole[best], whole * favoured[best]).tolist()
    low, high = limits.ratios()
    least = low[:, place] if follows_reference else low.min(axis=1)
    for at, group in enumerate(compared.tolist()):
        pair = (rate[group], rate[best]), (size[at], size[place])
        rows[group] |= {
            "value": ratio[group],
            "low": low[at, place],
            "high": high[at, place] if np.isfinite(high[at, place]) else None,
            "least": least[at],
            "highest": scope.names[place],
            "under_four_fifths": ratio[group] < FOUR_FIFTHS - _ROUNDING,
            "p_value": None if group == best else fisher_of_rates(*pair),
            "shortfall": max(rate[best] - rate[group], 0) * people[group],
        }
    return rows
