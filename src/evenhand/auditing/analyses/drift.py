"""Whether a group's difference from the reference group is moving, or jumped in the last period."""

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.slices import Slices
from evenhand.auditing.scope import Scope
from evenhand.counting.cells import Cells
from evenhand.groups.encoding import UNKNOWN, renumbered
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Tables
from evenhand.stats.arrays import Floats, share, totals
from evenhand.stats.intervals import critical


def _has_periods(cells: Cells) -> bool:
    roles = cells.roles
    return bool(roles.period and cells.decision is not None and not (roles.multiclass or roles.by))


@analysis("drift", when=_has_periods)
def drift(scope: Scope) -> Tables:
    """Fit a weighted line to each difference, and set the last period against those before it.

    All of an attribute's intervals hold together.
    """
    cells = scope.cells.where(lambda each: each.codes["period"] != UNKNOWN)
    scope = Scope.of(cells, scope.attribute.columns, scope.request)
    if len(scope.compared) < 2:
        return {}
    periods, reference = len(scope.cells.names["period"]), scope.reference
    slices = Slices(scope, scope.cells.codes["period"], periods)
    value, size = np.nan_to_num(slices.value[:, scope.compared]), slices.size[:, scope.compared]
    smoothed = (value * size + 1) / (size + 2)
    noise = share(smoothed * (1 - smoothed), size, 0.0)
    difference, noise = value - value[:, [reference]], noise + noise[:, [reference]]

    # Weights come from sizes alone, so that they do not favour periods with extreme rates.
    inverse = share(1, size, np.inf)
    weight = 1 / (inverse + inverse[:, [reference]])
    mix = share(weight, weight.sum(axis=-1, keepdims=True))
    time = np.arange(periods) - (mix * np.arange(periods)).sum(axis=-1, keepdims=True)
    spread = (mix * time**2).sum(axis=-1, keepdims=True)
    lever = share(mix * time, np.where(spread > 1e-12, spread, 0))
    is_last = np.arange(periods) == periods - 1
    before = share(weight * ~is_last, (weight * ~is_last).sum(axis=-1, keepdims=True))
    latest = slices.total[:, scope.compared, -1:]
    is_enough = np.minimum(latest, latest[:, [reference]]) >= FEWEST_SHOWN
    jump = np.where(is_enough & (periods > 2), is_last - before, np.nan)

    tests = len(slices.rates) * (len(scope.compared) - 1) * (2 if periods > 2 else 1)
    z = critical(scope.standard.confidence, tests)

    def estimate(contrast: Floats) -> tuple[Floats, Floats]:
        variance = np.maximum(
            (contrast**2 * noise).sum(axis=-1), _clustered(scope, slices, contrast)
        )
        return (contrast * difference).sum(axis=-1).T, z * np.sqrt(variance).T

    (slope, margin), (change, change_margin) = estimate(lever), estimate(jump)
    middle = (mix * difference).sum(axis=-1).T
    first, last = middle + slope * time[..., 0].T, middle + slope * time[..., -1].T
    moving = np.where(np.abs(last) > np.abs(first), "widening", "narrowing")
    rows = scope.rows_by_group(
        scope.names,
        reference=scope.names[reference],
        metric=np.array([rate.name for rate in slices.rates]),
        first=first,
        last=last,
        value=slope,
        low=slope - margin,
        high=slope + margin,
        trend=np.where(np.abs(slope) > margin, moving, "not established"),
        period=scope.cells.names["period"][-1],
        earlier=difference[..., -1].T - change,
        latest=difference[..., -1].T + 0 * change,
        change=change,
        change_low=change - change_margin,
        change_high=change + change_margin,
        # Under a steady trend the last period differs too, so a jump has to be the better account.
        changed=share(np.abs(change), change_margin) > np.fmax(share(np.abs(slope), margin), 1),
    )
    return {"drift": [row for row in rows if row["group"] != row["reference"]]}


def _clustered(scope: Scope, slices: Slices, contrast: Floats) -> Floats:
    """The cluster-robust variance of a contrast over periods, since periods can share people."""
    variance = np.zeros(contrast.shape[:2])
    if not (links := scope.cells.links) or not (groups := scope.attribute.link_index):
        return variance
    compared, periods = scope.compared, contrast.shape[-1]
    place = renumbered(scope.attribute.compared)
    one, other = place[groups[0]], place[groups[1]]
    when, other_when = (end.codes["period"] for end in links)
    for at, rate in enumerate(slices.rates):
        product = links[0].weight.copy()
        for end, group in zip(links, groups, strict=True):
            cell = (at, group, end.codes["period"])
            among = np.isin(end.outcome, rate.outcomes) | (not rate.needs_outcomes)
            product *= among * share(
                end.decision - np.nan_to_num(slices.value[cell]), slices.weight[cell], 0.0
            )
        in_reference = (one == scope.reference) & (other == scope.reference)
        shared = totals(when * periods + other_when, product * in_reference, periods, periods)
        # A link within a group adds to its variance, and one to the reference takes away twice.
        sign = ((other == one) - 2.0 * (other == scope.reference)) * (one != UNKNOWN)
        terms = product * sign * contrast[at, one, when] * contrast[at, one, other_when]
        variance[at] = totals(one.clip(0), np.nan_to_num(terms), len(compared))
        variance[at] += ((contrast[at] @ shared) * contrast[at]).sum(axis=-1)
    return variance
