"""Each group's rates and their gaps: all of them for decisions, the base rate alone for a score."""

import math
from collections.abc import Sequence

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.conflicts import conflict_rows
from evenhand.auditing.analyses.impact import impact_of
from evenhand.auditing.gaps import Quantity, gaps_between
from evenhand.auditing.scope import Scope
from evenhand.auditing.verdicts import JUDGED, judged
from evenhand.counting.confusion import Estimates
from evenhand.criteria import RATES, Rate, criteria_measurable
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
    rates = [rate for rate in RATES.values() if has_outcomes or not rate.needs_outcomes]
    rates = rates if decided else [_BASE]
    estimates = scope.confusion.estimate(rates)
    tables: Tables = {"rates": rate_rows(scope, rates, estimates)}

    # A rate's gap is measured for each number of rates that it has to hold together with.
    criteria = criteria_measurable(has_outcomes) if decided else []
    wanted = [(rate, len(each.rates)) for each in criteria for rate in each.rates]
    wanted += [(_BASE, 1)] if has_outcomes else []
    compared = estimates.of([rates.index(rate) for rate, _ in wanted], scope.compared)
    limits = compared.limits(np.array([[scope.z(together)] for _, together in wanted]))
    quantities = [Quantity(rate.name, rate.words, _needs(scope, rate)) for rate, _ in wanted]
    gaps = dict(zip(wanted, gaps_between(scope, quantities, compared.value, limits), strict=True))

    if decided:
        sizes = estimates.sizes[0, rates.index(_SELECTION)]
        tables["impact"], ratios = impact_of(scope, limits[wanted.index((_SELECTION, 1))], sizes)
        measured = {each: [gaps[rate, len(each.rates)] for rate in each.rates] for each in criteria}
        tables |= judged(scope, measured, ratios)
    if has_outcomes:
        tables["base_rate_gaps"] = [gaps[_BASE, 1].row(scope)]
        tables["conflicts"] = conflict_rows(scope, compared.value[-1], gaps[_BASE, 1])
    return tables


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
            row["reason"] = f"no {_needs(scope, RATES[row['metric']])}"
    return rows


def _needs(scope: Scope, rate: Rate) -> str:
    unsure = rate.among.endswith("decisions") and scope.confusion.unlabelled.any()
    return f"{rate.among} with a known outcome" if unsure else rate.among
