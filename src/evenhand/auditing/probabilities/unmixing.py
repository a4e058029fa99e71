"""Each group's rates, by regressing outcomes and decisions on the probabilities of the groups.

If the probabilities are calibrated, and say nothing of a result beyond the group, then
P(result | p) = Σ p_g · P(result | g). Weighting rows by p pulls every group toward the mean.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import narwhals as nw
import numpy as np

from evenhand.counting.observations import Observations
from evenhand.criteria import Cell, Rate
from evenhand.errors import InputError
from evenhand.messages import listing
from evenhand.regression.design import Design
from evenhand.regression.opening import open_rows
from evenhand.regression.rows import Rows
from evenhand.stats.arrays import Floats, share
from evenhand.stats.least_squares import independent_terms, inverse

SLOTS: tuple[Cell, ...] = ((0, 0), (0, 1), (1, 0), (1, 1))


def slots_of(cells: Sequence[Cell]) -> Floats:
    return np.array([each in cells for each in SLOTS], dtype=np.float64)


@dataclass(frozen=True)
class Spread:
    """A rate for each group, its error, and an error that also serves to compare groups."""

    centre: Floats
    error: Floats
    paired_error: Floats


@dataclass(frozen=True)
class Unmixed:
    """The terms are each group's probability, then a dummy for each outcome and decision."""

    rows: Rows
    gram: Floats
    people: float

    @classmethod
    def of(cls, observed: Observations, chances: Mapping[str, nw.Expr], slot: nw.Expr) -> Self:
        count = len(chances)
        design = Design(list(chances.values()), [slot + count], [count + np.arange(len(SLOTS))], {})
        rows = open_rows(observed, design, {})
        gram, people = rows.gram()
        squares = gram[:count, :count]
        is_told = np.diag(squares) > 0
        is_told[is_told] = independent_terms(squares[np.ix_(is_told, is_told)])
        if not is_told.all():
            raise InputError(
                "The probabilities say too little to tell "
                f"{listing(np.array(list(chances))[~is_told].tolist())} from the other groups: "
                "they are all 0, or vary only in step with the others'. Add them to another "
                "group's, or use better ones."
            )
        return cls(rows, gram, float(people.sum()))

    @property
    def count(self) -> int:
        return len(self.gram) - len(SLOTS)

    @cached_property
    def weighted(self) -> Floats:
        """The weight in each group and slot, if each row is shared out by its probabilities."""
        return self.gram[: self.count, self.count :]

    @cached_property
    def inverse(self) -> Floats:
        return inverse(self.gram[: self.count, : self.count])

    @cached_property
    def shares(self) -> Floats:
        """Each group's share in each slot. Chance can take one a little past 0 or 1."""
        return np.asarray(self.inverse @ self.weighted)

    @cached_property
    def weight(self) -> Floats:
        """The weight in each group and slot, moved into range by decision, then by outcome."""
        by_decision = self.shares.reshape(-1, 2, 2).sum(axis=1, keepdims=True).clip(0, 1)
        cells = self.shares.reshape(-1, 2, 2).clip(0)
        shares = by_decision * share(cells, cells.sum(axis=1, keepdims=True), 0.0)
        return np.asarray(shares.reshape(-1, len(SLOTS)) * self.weighted.sum(axis=1, keepdims=True))

    def spreads(self, rates: Sequence[Rate]) -> tuple[list[Spread], float]:
        """Each rate's sandwich errors, in one scan; and everyone's effective number."""
        count, zeros = self.count, np.zeros(len(SLOTS))
        pairs = list(combinations(range(count), 2))
        everyone = np.append(np.zeros(count), np.ones(len(SLOTS)))
        forms, products, centres = [0 * everyone, everyone], [[(1, 1), (0, 0)]], []
        for rate in rates:
            counted, given = slots_of(rate.counted), slots_of(rate.given)
            whole = self.shares @ given
            centres.append(centre := share(self.shares @ counted, np.maximum(whole, 0)))
            first = len(forms)
            for group in range(count):
                excess = counted - np.nan_to_num(centre[group]) * given
                forms.append(np.append(self.inverse[group], zeros) / max(whole[group], 1e-9))
                forms.append(np.append(-self.shares @ excess, excess))
                forms.append(-forms[-1])
            own = range(first, len(forms), 3)
            products += [[(at, at + 1), (0, 0)] for at in own]
            products += [[(own[a], own[a] + 1), (own[b], own[b] + 2)] for a, b in pairs]
        sums, units = self.rows.squares(np.array(forms).T, np.array(products))
        found = []
        for centre, each in zip(
            centres,
            sums[1:].reshape(len(rates), -1) * units / max(units - count, 1e-9),
            strict=True,
        ):
            alone, apart = each[:count], np.zeros((count, count))
            apart[np.triu_indices(count, 1)] = each[count:]
            # Estimates err in opposite ways, so each is widened until every pair's errors add up.
            widening = share(apart + apart.T, alone + alone[:, None], 1.0).max(axis=1).clip(1)
            found.append(Spread(centre, np.sqrt(alone), np.sqrt(alone * widening)))
        return found, float(self.weighted.sum() ** 2 / sums[0])
