"""Each group's rates and their gaps: all of them for decisions, the base rate alone for a score."""

import math
from collections.abc import Sequence

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.conflicts import conflict_tables
from evenhand.auditing.analyses.impact import impact_rows
from evenhand.auditing.gaps import Gap
from evenhand.auditing.measuring import Quantity, gaps_between
from evenhand.auditing.scope import Scope
from evenhand.auditing.verdicts import JUDGED, judged
from evenhand.counting.confusion import Estimates
from evenhand.criteria import ALL_RATES, RATES, Rate, criteria_measurable
from evenhand.results import Row, Tables
from evenhand.stats.intervals import critical

_SELECTION, _BASE = RATES["selection_rate"], RATES["base_rate"]


@analysis(
    "rates",
    "impact",
    "base_rate_gaps",
    "conflicts",
    *JUDGED,
    when=lambda cells: cells.decision is not None or cells.roles.has_outcomes,
)
def group_rates(scope: Scope) -> Tables:
    has_outcomes, decided = scope.cells.roles.has_outcomes, scope.cells.decision is not None
    rates = rates_given(scope)
    estimates = scope.confusion.estimate(rates)
    criteria = {each.name: each.rates for each in criteria_measurable(has_outcomes) if decided}
    criteria |= {each.name: (each,) for each in scope.request.metrics if isinstance(each, Rate)}

    # A rate's gap is measured for each number of rates that it has to hold together with.
    wanted = [(rate, len(own)) for own in criteria.values() for rate in own]
    wanted += [(_BASE, 1)] if has_outcomes else []
    chosen = estimates.of([rates.index(rate) for rate, _ in wanted], scope.compared)
    gaps = dict(zip(wanted, rate_gaps(scope, wanted, chosen), strict=True))

    measured = {name: [gaps[rate, len(own)] for rate in own] for name, own in criteria.items()}
    tables = judged(scope, measured) | {"rates": rate_rows(scope, rates, estimates)}
    if decided:
        tables["impact"] = impact_rows(
            scope, estimates.of([rates.index(_SELECTION)], scope.compared)
        )
    if has_outcomes:
        conflicts = conflict_tables(scope, gaps[_BASE, 1])
        tables |= conflicts | {"findings": tables["findings"] + conflicts["findings"]}
    return tables


def rates_given(scope: Scope) -> list[Rate]:
    """The rates that this audit gives for each group."""
    has_outcomes = scope.cells.roles.has_outcomes
    if scope.cells.decision is None:
        return [_BASE] if has_outcomes else []
    asked = [each for each in scope.request.metrics if isinstance(each, Rate)]
    every = dict.fromkeys([*RATES.values(), *asked])
    return [rate for rate in every if has_outcomes or not rate.needs_outcomes]


def rate_gaps(scope: Scope, wanted: Sequence[tuple[Rate, int]], estimates: Estimates) -> list[Gap]:
    """The gap in each rate, which has to hold together with this many."""
    limits = estimates.limits(np.array([[scope.z(together)] for _, together in wanted]))
    quantities = [
        Quantity(
            rate.name,
            rate.words,
            _needs(scope, rate),
            scope.side(rate),
            sizes,
            scope.takes_impact_ratio(rate),
        )
        for (rate, _), sizes in zip(wanted, estimates.sizes[0], strict=True)
    ]
    return gaps_between(scope, quantities, estimates.value, limits)


def rate_rows(scope: Scope, rates: Sequence[Rate], estimates: Estimates) -> list[Row]:
    limits = estimates.limits(critical(scope.standard.confidence), corrected=False)
    blank = estimates.value * 0
    rows = scope.rows_by_group(
        metric=np.array([rate.name for rate in rates]),
        count=estimates.count.T,
        total=estimates.total.T,
        value=estimates.value.T,
        low=(limits.bottom - limits.down + blank).T,
        high=np.minimum(limits.top + limits.up + blank, 1).T,
    )
    for row in rows:
        if math.isnan(row["value"]):
            row["reason"] = f"no {_needs(scope, ALL_RATES[row['metric']])}"
    return rows


def _needs(scope: Scope, rate: Rate) -> str:
    unsure = rate.among.endswith("decisions") and scope.confusion.unlabelled.any()
    return f"{rate.among} with a known outcome" if unsure else rate.among
