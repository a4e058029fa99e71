"""What meeting one criterion would force on another, given the groups' base rates."""

import math

import numpy as np

from evenhand.auditing.finding import Finding
from evenhand.auditing.gaps import Gap
from evenhand.auditing.scope import Scope
from evenhand.counting.labels import NO, YES
from evenhand.results import Row, Tables
from evenhand.stats import conflicts
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import critical

_DIFFER = "base rates differ"
_INFORMATIVE = f"{_DIFFER}, and the model says something about the outcome"
_IMPERFECT = f"{_DIFFER}, and the model is neither always right nor always wrong"


def conflict_tables(scope: Scope, gap: Gap) -> Tables:
    """`gap` is the gap in base rates. Conflicts are worked out for its surest pair of groups."""
    finding = gap.finding
    if gap.between and finding.group and finding.reference:
        finding = gap.between(finding.group, finding.reference)
        found = [scope.finding_row(finding, leads=False)]
        return {
            "base_rate_gaps": [gap.row(scope)],
            "findings": found,
            "conflicts": _rows(scope, finding),
        }
    return {"base_rate_gaps": [gap.row(scope)], "findings": []}


def _rows(scope: Scope, finding: Finding) -> list[Row]:
    fpr, tpr = _pooled_rates(scope).tolist()
    if math.isnan(fpr + tpr):
        return []
    base_rates, differ = np.array([finding.value, finding.reference_value]), finding.differs
    base_rates = 1 - base_rates if finding.complement else base_rates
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
        group=finding.group,
        reference=finding.reference,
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
