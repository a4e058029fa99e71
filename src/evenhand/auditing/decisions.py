"""The audit of yes-or-no decisions: rates, gaps and impact ratios."""

import math
from collections.abc import Sequence

import numpy as np

from evenhand.auditing.gaps import Gap, Ratios, gap_between, judged
from evenhand.auditing.scope import Scope, Tables
from evenhand.criteria import FOUR_FIFTHS, RATES, Rate, criteria_measurable
from evenhand.data.confusion import Estimates
from evenhand.data.tables import Row
from evenhand.stats.arrays import share
from evenhand.stats.intervals import Limits, critical, fisher_exact

_ROUNDING = 1e-12


def audit_decisions(scope: Scope) -> Tables:
    has_outcomes = scope.cells.roles.has_outcomes
    rates = [rate for rate in RATES.values() if has_outcomes or not rate.needs_outcomes]
    estimates = scope.confusion.estimate(rates)
    criteria = criteria_measurable(has_outcomes)
    limits = {n: estimates.limits(scope.z(n)) for n in {len(each.rates) for each in criteria}}
    measured = {
        criterion: [
            rate_gap(scope, rate, estimates, limits[len(criterion.rates)], rates.index(rate))
            for rate in criterion.rates
        ]
        for criterion in criteria
    }
    impact, ratios = _impact(scope, estimates, limits[1], rates.index(RATES["selection_rate"]))
    return judged(scope, measured, ratios) | {
        "rates": rate_rows(scope, rates, estimates),
        "impact": impact,
    }


def rate_gap(scope: Scope, rate: Rate, estimates: Estimates, limits: Limits, at: int) -> Gap:
    values = estimates.value[at, scope.compared]
    return gap_between(scope, rate.name, rate.words, values, limits[at][scope.compared], rate.among)


def rate_rows(scope: Scope, rates: Sequence[Rate], estimates: Estimates) -> list[Row]:
    limits = estimates.limits(critical(scope.standard.confidence), corrected=False)
    blank = estimates.value * 0
    rows = scope.rows_by_group(
        metric=np.array([rate.name for rate in rates]),
        count=estimates.count.T,
        total=estimates.total.T,
        value=estimates.value.T,
        low=(limits.bottom - limits.down + blank).clip(0, 1).T,
        high=(limits.top + limits.up + blank).clip(0, 1).T,
    )
    for row in rows:
        if math.isnan(row["value"]):
            row["reason"] = f"no {RATES[row['metric']].among}"
    return rows


def _impact(
    scope: Scope, estimates: Estimates, limits: Limits, at: int
) -> tuple[list[Row], Ratios]:
    """Each group's rate of the favourable decision, against the highest."""
    compared, limits, favourable = scope.compared, limits[at], int(not scope.cells.roles.adverse)
    if not favourable:
        limits = limits.complement()
    favoured = scope.confusion.weight[:, favourable::2].sum(axis=1)
    whole, people = scope.confusion.weight.sum(axis=1), scope.attribute.people
    rate, size = favoured / whole, estimates.sizes[0, at]
    best = compared[rate[compared].argmax()]
    # Cross-multiplied, so that 3/5 against 3/4 is exactly 0.8.
    ratio = share(favoured * whole[best], whole * favoured[best])
    low, high = limits[compared].ratios()
    least, most = low.min(axis=1), high.min(axis=1)

    rows = scope.rows(
        group=scope.attribute.names,
        count=scope.confusion.people[:, favourable::2].sum(axis=1),
        total=people,
        rate=rate,
    )
    counts = [(round(r * n), max(round(n), 1)) for r, n in zip(rate, size, strict=True)]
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
