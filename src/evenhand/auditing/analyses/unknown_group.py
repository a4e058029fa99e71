"""How the people of unknown group are served. No verdict covers them, so a finding has to."""

from dataclasses import replace

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.distributions import rate_curves
from evenhand.auditing.analyses.rates import rate_gaps
from evenhand.auditing.scope import Scope
from evenhand.criteria import RATES
from evenhand.groups.grouping import Group
from evenhand.results import Tables

_REST = Group(("",), ("",))


@analysis("findings")
def unknown_group(scope: Scope) -> Tables:
    attribute = scope.attribute
    if attribute.statuses[-1] != "unknown" or attribute.few[-1] or len(attribute.columns) > 1:
        return {}
    is_unknown = np.arange(len(attribute.groups)) == len(attribute.groups) - 1
    two = attribute.merged([_REST, attribute.groups[-1]], is_unknown.astype(np.int64))
    # They are compared with all the others together, which then stand as the reference.
    apart = Scope(scope.cells, two, replace(scope.request, references={attribute.columns[0]: ""}))
    has_outcomes = scope.cells.roles.has_outcomes
    rates = [r for r in RATES.values() if r.is_linear and (has_outcomes or not r.needs_outcomes)]
    if scope.cells.decision is None:
        gaps = [each.gap(len(rates)) for each in rate_curves(apart, rates).values()]
    else:
        gaps = rate_gaps(
            apart, [(rate, len(rates)) for rate in rates], apart.confusion.estimate(rates)
        )
    beyond = [
        each
        for each in (gap.finding for gap in gaps)
        if each.differs
        and scope.standard.is_beyond(np.array(each.difference), np.array(each.ratio))
    ]
    if not beyond:
        return {}
    finding = max(beyond, key=lambda each: each.priority)
    finding = finding._replace(
        reference=None, verdict=None, limit="unknown_group", limiting=None, why=""
    )
    return {"findings": [scope.finding_row(finding)]}
