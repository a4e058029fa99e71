"""What meeting one criterion does to another, when base rates differ."""

import numpy as np

from evenhand.stats.arrays import Floats, share


def under_separation(base_rates: Floats, tpr: float, fpr: float) -> dict[str, Floats]:
    """Each group's other rates, if all groups had this TPR and FPR."""
    true, false = tpr * base_rates, fpr * (1 - base_rates)
    selected = true + false
    return {
        "selection_rate": selected,
        "ppv": share(true, selected),
        "npv": share(1 - base_rates - false, 1 - selected),
    }


def sufficiency_gap_under_independence(base_rates: Floats) -> float:
    """The least PPV or NPV gap of any decision that selects all groups equally.

    A base rate is s·PPV + (1 − s)·(1 − NPV), so with s shared, those two carry its whole gap.
    """
    return float(np.ptp(base_rates))


def separation_gap_under_independence(base_rates: Floats, tpr: float, fpr: float) -> float:
    """The least TPR or FPR gap, if the group with the highest base rate has this TPR and FPR."""
    return abs(tpr - fpr) * float(np.ptp(base_rates))
