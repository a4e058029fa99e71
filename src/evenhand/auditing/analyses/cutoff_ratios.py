"""The ratios of a score's rates at a few cut-offs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evenhand.auditing.finding import Finding, best_place, compared, priorities
from evenhand.auditing.pairs import Pairs
from evenhand.auditing.standard import EXCEEDS, UNDECIDED, WITHIN
from evenhand.stats.arrays import Ints
from evenhand.stats.intervals import Limits, fisher_of_rates

if TYPE_CHECKING:
    from evenhand.auditing.analyses.distributions import RateCurves

# Ratios are taken at the cut-offs that select these shares. Tails are too thin to be shown alike.
_BULK = (0.1, 0.2, 0.5, 0.8, 0.9)
_TAILS = (0.01, 0.02, 0.05, 0.95, 0.98, 0.99)


class CutoffRatios:
    """The ratios of one rate at a few cut-offs, shaped (cut-offs, anchors, groups)."""

    def __init__(self, curves: RateCurves) -> None:
        self.curves, self.scope = curves, (scope := curves.scope)
        self.bulk, tails = self._columns()
        self.columns, rates = np.union1d(self.bulk, tails), 2 if curves.rate.needs_outcomes else 1
        self.standard, self.side = replace(scope.standard, tolerance=None), scope.side(curves.rate)
        # Showing that any ratio fails takes intervals that hold together. Passing all does not.
        self.searched = self._pairs(self.columns, scope.anchors, scope.z(rates * len(self.columns)))
        is_open = np.zeros(self.searched.low.shape, dtype=bool)
        plain = self._pairs(self.bulk, scope.anchors, scope.z())
        is_open[np.searchsorted(self.columns, self.bulk)] = plain.verdict != WITHIN
        self.distinct = scope.anchors[:, None] != np.arange(len(scope.compared))
        self.verdicts = np.minimum(self.searched.objection, np.where(is_open, UNDECIDED, WITHIN))
        self.verdicts[:, ~self.distinct] = WITHIN
        self.against = self.verdicts[:, np.searchsorted(scope.anchors, scope.reference)].min(axis=0)
        self.verdict = int(self.verdicts.min())

    @cached_property
    def over_all_pairs(self) -> int:
        """To pass, the pairs that hold no anchor have to be within the limit too."""
        everyone = np.arange(len(self.scope.compared))
        if self.verdict != WITHIN or len(everyone) == len(self.scope.anchors):
            return self.verdict
        for column in self.bulk:
            found = self._pairs(column[None], everyone, self.scope.z()).verdict[0]
            if (found[~np.eye(len(everyone), dtype=bool)] != WITHIN).any():
                return UNDECIDED
        return WITHIN

    def finding(self, verdict: int, *, only_if_large: bool) -> Finding | None:
        scope, searched, anchors = self.scope, self.searched, self.scope.anchors
        allowed = scope.nameable_pairs[anchors] & ~np.isnan(searched.difference)
        if only_if_large:
            allowed &= searched.is_large
        elif (allowed & (self.verdicts == verdict)).any() or verdict == EXCEEDS:
            allowed &= self.verdicts == verdict
        usual = scope.usual_pairs[anchors]
        priority = priorities(self.verdicts, verdict, searched.evidence, searched.is_large, usual)
        if not (place := best_place(priority, allowed)):
            return None
        pair = [int(anchors[place[1]]), place[2]]
        values, limits = searched.at(place)
        sizes = self.curves.sizes_at[pair, self.columns[place[0]]]
        p = fisher_of_rates(values.tolist(), sizes.tolist()) * len(self.columns)
        finding = self.curves.finding_at(int(self.columns[place[0]]), pair, verdict)._replace(
            p_value=math.nan if self.curves.open_ended else min(p, 1.0),
            priority=priority[place],
        )
        return scope.in_order(compared(finding, self.standard, values, limits, self.side))

    def _columns(self) -> tuple[Ints, Ints]:
        pooled = self.curves.pooled
        rarer = np.minimum(pooled, 1 - pooled)

        def nearest(shares: Sequence[float], least: float) -> Ints:
            # The shares fall as the cut-off rises.
            usable = np.flatnonzero(rarer >= least)
            found = np.searchsorted(-pooled[usable], np.negative(shares))
            return np.unique(usable[found.clip(max=len(usable) - 1)])

        if not rarer.max():  # everyone has the same score, so there is no cut-off
            return np.zeros(0, dtype=np.int64), np.zeros(1, dtype=np.int64)
        bulk = nearest(_BULK, min(0.95 * _BULK[0], rarer.max()))
        return bulk, nearest(_TAILS, min(0.5 * _TAILS[0], rarer.max()))

    def _pairs(self, columns: Ints, some: Ints, z: float) -> Pairs:
        curves = self.curves
        value, bottom, top = (
            each[:, columns].T for each in (curves.value, curves.bottom, curves.top)
        )
        limits = Limits.of_rates(
            (bottom + top) / 2, curves.sizes_at[:, columns].T, z, (top - bottom) / 2
        )
        rows, every = np.s_[:, some, None], np.s_[:, None]
        return Pairs(
            self.standard, (value[rows], value[every]), (limits[rows], limits[every]), self.side
        )
