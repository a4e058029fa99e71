"""Each group's table of outcomes against decisions, and the rates estimated from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

import numpy as np

from evenhand.counting.attributes import Attribute
from evenhand.counting.cells import Cells
from evenhand.counting.labels import MISSING, NO, YES
from evenhand.criteria import Rate
from evenhand.stats.arrays import Floats, Ints, share, totals
from evenhand.stats.intervals import Limits, wilson

SLOTS = 6  # (no, yes or missing outcome) × (no or yes decision)

# Kish's effective size stands unless weights go with the result enough to add this much variance.
_KISH_MARGIN = 1.1


@dataclass(frozen=True)
class Estimates:
    """Some rates for each group, as arrays shaped (rates, groups).

    `possible` and `sizes` have one more leading axis, over the extreme ways of filling in missing
    outcomes. Sizes are effective ones, which allow for weights and clusters.
    """

    count: Floats
    total: Floats
    value: Floats
    possible: Floats
    sizes: Floats

    def limits(self, z: float | Floats, *, corrected: bool = True) -> Limits:
        """Wilson limits that hold however the missing outcomes fall."""
        known = np.fmax(self.possible, 0)
        low, high = wilson(known, self.sizes, z, corrected=corrected)
        if len(known) == 1:
            return Limits.around(known[0], low[0], high[0])
        bottom, top = known.min(axis=0), known.max(axis=0)
        return Limits(bottom, top, bottom - low.min(axis=0), high.max(axis=0) - top)

    def of(self, rates: Sequence[int], groups: Ints) -> Estimates:
        """These rates, by their places, for these groups."""
        return type(self)(*(each.take(rates, -2).take(groups, -1) for each in vars(self).values()))


@dataclass(frozen=True)
class Confusion:
    """Sums shaped (groups, slots). With clusters, `products` adds a second axis of slots."""

    people: Floats
    weight: Floats
    weight2: Floats
    products: Floats | None = None

    @classmethod
    def of(cls, cells: Cells, attribute: Attribute) -> Confusion:
        return cls.indexed(cells, attribute.index, attribute.link_index, len(attribute.groups))

    @classmethod
    def indexed(
        cls, cells: Cells, index: Ints, link_index: tuple[Ints, Ints] | None, groups: int
    ) -> Confusion:
        place = index * SLOTS + _slot(cells)
        people, weight, weight2 = (
            totals(place, each, groups, SLOTS)
            for each in (cells.people, cells.weight, cells.weight2)
        )
        if not (cells.links and link_index):
            return cls(people, weight, weight2)
        (one, other), (group, other_group) = cells.links, link_index
        place = (group * SLOTS + _slot(one)) * SLOTS + _slot(other)
        products = totals(place, one.weight * (group == other_group), groups, SLOTS, SLOTS)
        return cls(people, weight, weight2, products)

    @classmethod
    def at_thresholds(
        cls, cells: Cells, attribute: Attribute, thresholds: Sequence[float]
    ) -> Iterator[Confusion]:
        """One for each of these thresholds, which run from the most selecting to the fewest."""
        if cells.links and set(thresholds) <= set(cells.roles.threshold):
            yield from (cls.of(cells.at_threshold(each), attribute) for each in thresholds)
            return
        groups, bands = len(attribute.groups), len(thresholds) + 1
        band = np.searchsorted(cells.roles.direction * np.array(thresholds), cells.low, "right")
        place = (attribute.index * 3 + cells.outcome) * bands + band
        sums = [
            totals(place, each, groups, 3, bands)
            for each in (cells.people, cells.weight, cells.weight2)
        ]
        if cells.links:
            # With the rows gone, a cluster's rows are taken to fall on one side together.
            sums[2] *= cls.of(cells, attribute)._largest_design_effect()[:, None, None]
        below = np.cumsum(sums, axis=-1)
        for at in range(len(thresholds)):
            sides = np.stack([below[..., at], below[..., -1] - below[..., at]], axis=-1)
            people, weight, weight2 = sides.reshape(3, groups, SLOTS)
            yield cls(people, weight, weight2)

    def _largest_design_effect(self) -> Floats:
        alone = replace(self, products=None)
        among = ([NO], [YES], [NO, YES])
        effects = [share(alone.least_sizes(each), self.least_sizes(each), 1.0) for each in among]
        return np.asarray(np.max(effects, axis=0))

    @cached_property
    def unlabelled(self) -> Floats:
        """How many in each group have no outcome."""
        return np.asarray(self.people[:, 2 * MISSING :].sum(axis=1))

    def weight_among(self, rates: Sequence[Rate]) -> Floats:
        """The weight of the people whom each rate is taken over, shaped (rates, groups)."""
        return np.asarray(_masks(tuple(rates))[1][0] @ self.weight.T)

    def estimate(self, rates: Sequence[Rate]) -> Estimates:
        counted, given = _masks(tuple(rates))
        filled = slice(1, None) if self.unlabelled.any() else slice(0, 1)
        whole = given @ self.weight.T
        value = share(counted @ self.weight.T, whole)
        sizes = self._sizes(counted[filled], given[filled], value[filled], whole[filled])
        count, total = counted[0] @ self.people.T, given[0] @ self.people.T
        return Estimates(count, total, value[0], value[filled], sizes)

    def least_sizes(self, outcomes: Sequence[int]) -> Floats:
        """Effective sizes among people with these outcomes, if each cluster always acts as one."""
        if self._is_plain:
            return np.asarray(self.weight.reshape(-1, 3, 2)[:, list(outcomes)].sum(axis=(1, 2)))
        given = np.repeat([outcome in outcomes for outcome in range(3)], 2).astype(float)
        return share((self.weight @ given) ** 2, self._squared(given), 0.0)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether effective sizes are simply head counts."""
        return self.products is None and bool((self.weight == self.weight2).all())

    def _squared(self, values: Floats) -> Floats:
        """The sum, over each group's clusters or rows, of the square of their weighted values."""
        if self.products is None:
            return np.asarray((values**2 * self.weight2).sum(axis=-1))
        return np.asarray(((values[..., None, :] @ self.products)[..., 0, :] * values).sum(axis=-1))

    def _sizes(self, counted: Floats, given: Floats, value: Floats, whole: Floats) -> Floats:
        if self._is_plain:
            return whole
        by_rows = share(whole**2, given @ self.weight2.T, 0.0)
        rate = np.nan_to_num(value)
        residual = counted[..., None, :] - rate[..., None] * given[..., None, :]
        spread = self._squared(residual)
        linearised = share(rate * (1 - rate) * whole**2, np.maximum(spread, 0), np.inf)
        if self.products is None:
            return np.minimum(by_rows, _KISH_MARGIN * linearised)
        # Few clusters, or few events, say little about how alike a cluster's rows are. So the
        # estimate leans toward the worst case, in which they are identical.
        worst = share(whole**2, self._squared(given[..., None, :]), 0.0)
        evidence = worst * np.minimum(rate, 1 - rate)
        shrunk = share(evidence + 1, share(evidence, linearised, 0.0) + share(1, worst, np.inf))
        return np.minimum(by_rows, shrunk)


def _slot(cells: Cells) -> Ints:
    return 2 * cells.outcome + (0 if cells.decision is None else cells.decision)


@cache
def _masks(rates: tuple[Rate, ...]) -> tuple[Floats, Floats]:
    """The slots that each rate counts and is taken over: as seen, then for each way of filling."""
    ways: list[tuple[int, ...] | None] = [None, *product((0, 1), repeat=2)]
    masks = np.zeros((2, len(ways), len(rates), SLOTS))
    for (way, filling), (at, rate) in product(enumerate(ways), enumerate(rates)):
        for outcome, decision in product(range(3), range(2)):
            cell = (outcome, decision)
            if outcome == MISSING and (filling or not rate.needs_outcomes):
                cell = (filling[decision] if filling else 0, decision)
            masks[:, way, at, 2 * outcome + decision] = cell in rate.counted, cell in rate.given
    return masks[0], masks[1]
