"""Each group's linear rates within the values of another column: strata, or periods."""

import numpy as np

from evenhand.auditing.scope import Scope
from evenhand.counting.confusion import Confusion
from evenhand.criteria import RATES
from evenhand.stats.arrays import Ints, share


class Slices:
    """Arrays shaped (rates, groups, slices). `codes` is each cell's slice, of `slices` in all."""

    def __init__(self, scope: Scope, codes: Ints, slices: int) -> None:
        cells, groups = scope.cells, len(scope.attribute.groups)
        known = cells.roles.has_outcomes and not scope.confusion.unlabelled.any()
        self.rates = [r for r in RATES.values() if r.is_linear and (known or not r.needs_outcomes)]
        index = scope.attribute.index * slices + codes
        confusion = Confusion.indexed(cells, index, None, groups * slices)
        self.overall = scope.confusion.estimate(self.rates)
        within = confusion.estimate(self.rates)
        self.count, self.total, self.value, size = (
            each.reshape(len(self.rates), groups, slices)
            for each in (within.count, within.total, within.value, within.sizes[0])
        )
        self.weight = confusion.weight_among(self.rates).reshape(self.value.shape)
        # A cluster can span slices, so each slice takes its whole group's design effect.
        effect = share(self.overall.sizes[0], self.overall.total, 0.0)[..., None]
        self.size = np.minimum(size, self.total * effect)
