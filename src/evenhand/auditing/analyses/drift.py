"""Whether a group's difference from the reference group is moving from period to period."""

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.slices import Slices
from evenhand.auditing.scope import Scope
from evenhand.counting.cells import Cells
from evenhand.groups.encoding import UNKNOWN
from evenhand.results import Tables
from evenhand.stats.arrays import share
from evenhand.stats.intervals import critical


def _has_periods(cells: Cells) -> bool:
    roles = cells.roles
    return bool(roles.period and cells.decision is not None and not (roles.multiclass or roles.by))


@analysis("drift", when=_has_periods)
def drift(scope: Scope) -> Tables:
    """Fit a weighted line to each difference. All the slopes' intervals hold together."""
    cells = scope.cells.where(lambda each: each.codes["period"] != UNKNOWN)
    scope = Scope.of(cells, scope.attribute.columns, scope.standard, scope.wanted)
    if len(scope.compared) < 2:
        return {}
    periods, reference = len(scope.cells.names["period"]), scope.reference
    slices = Slices(scope, scope.cells.codes["period"], periods)
    rates = slices.rates
    value, size, noise = (
        each[:, scope.compared]
        for each in (np.nan_to_num(slices.value), slices.size, slices.variance)
    )

    # Weights come from sizes alone, so that they do not favour periods with extreme rates.
    inverse = share(1, size, np.inf)
    weight = 1 / (inverse + inverse[:, [reference]])
    difference, noise = value - value[:, [reference]], noise + noise[:, [reference]]
    mix = share(weight, weight.sum(axis=-1, keepdims=True))
    time = np.arange(periods) - (mix * np.arange(periods)).sum(axis=-1, keepdims=True)
    spread = (mix * time**2).sum(axis=-1, keepdims=True)
    lever = share(mix * time, np.where(spread > 1e-12, spread, 0))
    slope, middle = (lever * difference).sum(axis=-1), (mix * difference).sum(axis=-1)
    z = critical(scope.standard.confidence, len(rates) * (len(scope.compared) - 1))
    margin = z * np.sqrt((lever**2 * noise).sum(axis=-1))
    first, last = middle + slope * time[..., 0], middle + slope * time[..., -1]
    moving = np.where(np.abs(last) > np.abs(first), "widening", "narrowing")
    rows = scope.rows_by_group(
        scope.names,
        reference=scope.names[reference],
        metric=np.array([rate.name for rate in rates]),
        first=first.T,
        last=last.T,
        value=slope.T,
        low=(slope - margin).T,
        high=(slope + margin).T,
        trend=np.where(np.abs(slope) > margin, moving, "not established").T,
    )
    return {"drift": [row for row in rows if row["group"] != row["reference"]]}
