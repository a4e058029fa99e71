"""Whether a group's difference from the reference group is moving from period to period."""

import numpy as np

from evenhand.auditing.scope import Scope
from evenhand.criteria import RATES
from evenhand.data.confusion import Confusion
from evenhand.data.tables import Row
from evenhand.stats.arrays import share
from evenhand.stats.intervals import critical


def drift_rows(scope: Scope) -> list[Row]:
    """Fit a weighted line to each difference. All the slopes' intervals hold together."""
    cells, reference = scope.cells, scope.reference
    periods, groups = len(cells.names["period"]), len(scope.attribute.groups)
    outcomes_known = cells.roles.has_outcomes and not scope.confusion.unlabelled.any()
    rates = [r for r in RATES.values() if r.is_linear and (outcomes_known or not r.needs_outcomes)]
    index = scope.attribute.index * periods + cells.codes["period"]
    estimates = Confusion.indexed(cells, index, None, groups * periods).estimate(rates)
    overall = scope.confusion.estimate(rates)
    shape = len(rates), groups, periods
    effect = share(overall.sizes[0], overall.total, 0.0)[..., None]
    size = np.minimum(estimates.sizes[0].reshape(shape), estimates.total.reshape(shape) * effect)
    value, size = (
        np.nan_to_num(estimates.value).reshape(shape)[:, scope.compared],
        size[:, scope.compared],
    )

    # Weights come from sizes alone, so that they do not favour periods with extreme rates.
    inverse = share(1, size, np.inf)
    weight = 1 / (inverse + inverse[:, [reference]])
    smoothed = (value * size + 1) / (size + 2)
    noise = share(smoothed * (1 - smoothed), size, 0.0)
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
    return [row for row in rows if row["group"] != row["reference"]]
