"""Impact ratios: each group's rate of the favourable decision, against the highest."""

import numpy as np

from evenhand.auditing.gaps import Ratios
from evenhand.auditing.scope import Scope
from evenhand.criteria import FOUR_FIFTHS
from evenhand.results import Row
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, fisher_exact

_ROUNDING = 1e-12


def impact_of(scope: Scope, limits: Limits, size: Floats) -> tuple[list[Row], Ratios]:
    """`limits` are those of the compared groups' selection rates; `size` is every group's."""
    compared, favourable = scope.compared, int(not scope.cells.roles.adverse)
    if not favourable:
        limits = limits.complement()
    favoured = scope.confusion.weight[:, favourable::2].sum(axis=1)
    whole, people = scope.confusion.weight.sum(axis=1), scope.attribute.people
    rate = favoured / whole
    best = compared[rate[compared].argmax()]
    # Cross-multiplied, so that 3/5 against 3/4 is exactly 0.8.
    ratio = share(favoured * whole[best], whole * favoured[best])
    low, high = limits.ratios()
    least, most = low.min(axis=1), high.min(axis=1)

    rows = scope.rows(
        group=scope.attribute.names,
        count=scope.confusion.people[:, favourable::2].sum(axis=1),
        total=people,
        rate=rate,
    )
    counts = [
        (round(r * n), max(round(n), 1)) for r, n in zip(rate.tolist(), size.tolist(), strict=True)
    ]
    for place, group in enumerate(compared if favoured[best] else ()):
        rows[group] |= {
            "value": ratio[group],
            "low": least[place],
            "high": most[place],
            "highest": scope.attribute.groups[best].name,
            "under_four_fifths": bool(ratio[group] < FOUR_FIFTHS - _ROUNDING),
            "p_value": None if group == best else fisher_exact(*counts[group], *counts[best]),
            "shortfall": (rate[best] - rate[group]) * people[group],
        }
    lowest, reference = int(rate[compared].argmin()), scope.reference
    return rows, Ratios(
        float(ratio[compared[lowest]]),
        float(least.min()),
        float(most.min()),
        lowest,
        int(rate[compared].argmax()),
        int(size[compared].argmin()),
        (
            np.minimum(low[:, reference], low[reference]),
            np.minimum(high[:, reference], high[reference]),
        ),
    )
