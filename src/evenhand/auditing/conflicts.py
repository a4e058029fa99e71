"""Whether base rates differ, and what meeting one criterion would then force on another."""

import numpy as np

from evenhand.auditing.decisions import rate_gap, rate_rows
from evenhand.auditing.scope import Scope, Tables
from evenhand.criteria import RATES
from evenhand.data.answers import NO, YES
from evenhand.stats import conflicts
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, critical, wilson

_DIFFER = "base rates differ"
_INFORMATIVE = f"{_DIFFER}, and the model says something about the outcome"
_IMPERFECT = f"{_DIFFER}, and the model is neither always right nor always wrong"


def audit_base_rates(scope: Scope) -> Tables:
    rate = RATES["base_rate"]
    estimates = scope.confusion.estimate([rate])
    gap = rate_gap(scope, rate, estimates, estimates.limits(scope.z()), 0)
    tables: Tables = {"base_rate_gaps": [gap.row(scope)]}
    if scope.cells.decision is None:
        tables["rates"] = rate_rows(scope, [rate], estimates)
    base_rates = estimates.value[0, scope.compared]
    fpr, tpr = pooled = _pooled_rates(scope)
    if np.isnan([gap.value, fpr, tpr]).any():
        return tables

    base_rates = base_rates[~np.isnan(base_rates)]
    sizes = np.array([scope.confusion.least_sizes([each]).sum() for each in (NO, YES)])
    limits = Limits.around(pooled, *wilson(pooled, sizes, critical(scope.standard.confidence)))
    differ = gap.low > 0
    informative = differ and bool(limits.differences()[0].max() > 0)
    imperfect = differ and abs(tpr - fpr) < 1
    forced = conflicts.under_separation(base_rates, tpr, fpr)
    spread = {name: float(np.ptp(values)) for name, values in forced.items()}
    tables["conflicts"] = scope.rows(
        met=["separation", "separation", "independence", "independence"],
        broken=["independence", "sufficiency", "separation", "sufficiency"],
        premise=[_INFORMATIVE, _IMPERFECT, _INFORMATIVE, _DIFFER],
        established=[informative, bool(imperfect), informative, differ],
        forced_gap=[
            spread["selection_rate"],
            float(np.fmax(spread["ppv"], spread["npv"])),
            conflicts.separation_gap_under_independence(base_rates, tpr, fpr),
            conflicts.sufficiency_gap_under_independence(base_rates),
        ],
        tpr=tpr,
        fpr=fpr,
    )
    return tables


def _pooled_rates(scope: Scope) -> Floats:
    """Everyone's FPR and TPR; for a score, at the cut-off that selects as many as are positive."""
    if scope.cells.decision is not None:
        table = scope.confusion.weight.sum(axis=0)[:4].reshape(2, 2)
        return share(table[:, 1], table.sum(axis=1))
    above = np.cumsum(scope.levels.pooled[:2, ::-1], axis=1)
    return share(above[:, np.abs(above.sum(axis=0) - above[YES, -1]).argmin()], above[:, -1])
