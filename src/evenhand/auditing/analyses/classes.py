"""With several classes, how often each group's class is right."""

from dataclasses import replace

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.rates import rate_rows
from evenhand.auditing.scope import Scope
from evenhand.counting.cells import Cells
from evenhand.counting.labels import MISSING, NO
from evenhand.criteria import RATES
from evenhand.groups.encoding import UNKNOWN
from evenhand.results import Tables


@analysis("accuracy", when=lambda cells: cells.roles.multiclass and cells.roles.label)
def class_accuracy(scope: Scope) -> Tables:
    """Accuracy is estimated as the base rate of being right."""

    def right(cells: Cells) -> Cells:
        outcome = np.where(cells.outcome == UNKNOWN, MISSING, cells.outcome == cells.decision)
        return replace(cells, outcome=outcome, decision=np.full(len(outcome), NO))

    scope = replace(scope, cells=scope.cells.changed(right))
    rates = [RATES["base_rate"]]
    return {"accuracy": rate_rows(scope, rates, scope.confusion.estimate(rates))}
