"""What meeting one criterion would force on another, given the groups' base rates."""

import math

import numpy as np

from evenhand.auditing.gaps import Gap
from evenhand.auditing.scope import Scope
from evenhand.counting.labels import NO, YES
from evenhand.results import Row
from evenhand.stats import conflicts
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import critical

_DIFFER = "base rates differ"
_INFORMATIVE = f"{_DIFFER}, and the model says something about the outcome"
_IMPERFECT = f"{_DIFFER}, and the model is neither always right nor always wrong"


def conflict_rows(scope: Scope, base_rates: Floats, gap: Gap) -> list[Row]:
    """`gap` is the gap in these base rates."""
    fpr, tpr = _pooled_rates(scope).tolist()
    if math.isnan(gap.value + fpr + tpr):
        return []
    base_rates, differ = base_rates[~np.isnan(base_rates)], gap.low > 0
    sizes = (scope.confusion.least_sizes([each]).sum() for each in (NO, YES))
    noise = sum(
        (r * n + 1) * ((1 - r) * n + 1) / (n + 2) ** 3
        for r, n in zip((fpr, tpr), sizes, strict=True)
    )
    informative = differ and abs(tpr - fpr) > critical(scope.standard.confidence) * math.sqrt(noise)
    imperfect = differ and abs(tpr - fpr) < 1
    forced = conflicts.under_separation(base_rates, tpr, fpr)
    spread = {name: float(np.ptp(values)) for name, values in forced.items()}
    return scope.rows(
        met=["separation", "separation", "independence", "independence"],
        broken=["independence", "sufficiency", "separation", "sufficiency"],
        premise=[_INFORMATIVE, _IMPERFECT, _INFORMATIVE, _DIFFER],
        established=[informative, imperfect, informative, differ],
        forced_gap=[
            spread["selection_rate"],
            float(np.fmax(spread["ppv"], spread["npv"])),
            conflicts.separation_gap_under_independence(base_rates, tpr, fpr),
            conflicts.sufficiency_gap_under_independence(base_rates),
        ],
        tpr=tpr,
        fpr=fpr,
    )


def _pooled_rates(scope: Scope) -> Floats:
    """Everyone's FPR and TPR; for a score, at the cut-off that selects as many as are positive."""
    if scope.cells.decision is not None:
        table = scope.confusion.weight.sum(axis=0)[:4].reshape(2, 2)
        return share(table[:, 1], table.sum(axis=1))
    above = np.cumsum(scope.levels.pooled[:2, ::-1], axis=1)
    return share(above[:, np.abs(above.sum(axis=0) - above[YES, -1]).argmin()], above[:, -1])
