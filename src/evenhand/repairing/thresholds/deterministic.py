"""One threshold for each group, with no draws.

Every rate falls as a threshold rises, so given the other groups, the thresholds that keep a group
within the gaps form one range. From each of many starts, groups are first pulled into range, then
moved to their cheapest threshold in it. With two groups and few scores that is exact; otherwise
the gaps always hold, and the cost may be a little above the least.
"""

import numpy as np

from evenhand.repairing.pool import Mixture
from evenhand.repairing.programme import Programme
from evenhand.repairing.thresholds.candidates import Blend, Thresholds
from evenhand.stats.arrays import Floats, Ints

_MOST_STARTS = 1024
_MOST_ANCHORS = 16
_MOST_SWEEPS = 40
_WORK = 10_000_000  # starts × groups²
_SHARE_SLACK = 0.005
_ROUNDING = 1e-12


class DeterministicSearch:
    """Searches near a randomised solution, whose dual for a unit of share it keeps."""

    def __init__(
        self,
        programme: Programme,
        thresholds: Thresholds,
        near: Mixture,
        share: tuple[float, float],
    ) -> None:
        self._programme = programme
        self._thresholds = thresholds
        self._near = near
        self._share = share
        self._candidates = candidates = programme.candidates
        self._bounds = bounds = thresholds.bounds
        self._owners = len(bounds) - 1
        self._cost = candidates.cost + near.duals.share_dual * candidates.share
        self._cheapest = _RangeMinimum(self._cost)
        floors = np.array(list(programme.request.floors.values()))[:, None]
        allowed = (candidates.floored[:, 0] >= floors - _ROUNDING).all(axis=0)
        index = np.arange(len(allowed))
        self._first = np.minimum.reduceat(np.where(allowed, index, len(index) - 1), bounds[:-1])
        self._last = np.maximum.reduceat(np.where(allowed, index, 0), bounds[:-1])
        # Tied scores move in lumps, so the share can only be met to within half of one.
        self._slack = max(_SHARE_SLACK, thresholds.counts.levels.largest_share / 2)
        self._starts = self._anchored(Blend(thresholds[near.chosen], near.weights))

    def within(self, tolerances: Floats) -> Mixture | None:
        """The cheapest thresholds found that keep these gaps, if any do."""
        gaps, state = self._programme.slack(tolerances) + _ROUNDING, self._starts.copy()
        for _ in range(_MOST_SWEEPS):
            before = state.copy()
            for owner in range(self._owners):
                last = np.maximum(self._range(state, owner, gaps)[1], self._first[owner])
                state[:, owner] = np.minimum(state[:, owner], last)
            if (state == before).all():
                break
        found = [state := self._feasible(state, gaps)]
        for order in (range(self._owners), range(self._owners)[::-1]):
            found.append(moved := state.copy())
            for owner in [*order, *order]:
                moved[:, owner] = self._cheapest(*self._range(moved, owner, gaps))
        state = np.concatenate(found)
        if self._share != (0.0, 1.0):
            state = self._on_budget(state, gaps)
        if not len(state):
            return None
        best = state[self._cost[state].sum(axis=1).argmin()]
        return self._programme.mixture(best, np.ones(self._owners), self._near.duals)

    def _anchored(self, near: Blend) -> Ints:
        """Starts in which one group has some threshold, and the rest select as few as allowed."""
        thresholds, count = self._thresholds, len(self._cost)
        most = int(np.clip(_WORK / self._owners**2, 48, _MOST_STARTS))
        anchors = np.arange(count)
        if count > most:
            largest = np.argsort(-self._candidates.share[self._bounds[:-1]])
            largest = largest[: min(_MOST_ANCHORS, most // 48)]
            offsets = np.linspace(-1, 1, most // len(largest)) ** 3
            anchors = np.unique(thresholds.nearest(near.selection[:, None] + offsets)[largest])
        starts = np.tile(self._last, (len(anchors), 1))
        starts[np.arange(len(anchors)), thresholds.owner[anchors]] = anchors
        return np.asarray(starts.clip(self._first, self._last))

    def _range(self, state: Ints, owner: int, gaps: Floats) -> tuple[Ints, Ints]:
        """The first and last thresholds that keep one group within the gaps of all the others."""
        others = np.delete(state, owner, axis=1)
        start, own = self._bounds[owner], slice(self._bounds[owner], self._bounds[owner + 1])
        first = np.full(len(state), self._first[owner])
        last = np.full(len(state), self._last[owner])
        for lower, upper, gap in zip(
            self._candidates.lower[:, 0], self._candidates.upper[:, 0], gaps, strict=True
        ):
            ceiling, floor = lower[others].min(axis=1) + gap, upper[others].max(axis=1) - gap
            first = np.maximum(first, start + np.searchsorted(-upper[own], -ceiling))
            last = np.minimum(last, start + np.searchsorted(-lower[own], -floor, "right") - 1)
        return first, last

    def _feasible(self, state: Ints, gaps: Floats) -> Ints:
        state = np.unique(state, axis=0)
        for owner in range(self._owners):
            first, last = self._range(state, owner, gaps)
            state = state[(first <= state[:, owner]) & (state[:, owner] <= last)]
        return state

    def _on_budget(self, state: Ints, gaps: Floats) -> Ints:
        """Move each group as far as it may toward the share wanted. Keep what comes close."""
        shares = self._candidates.share

        def missing() -> Floats:
            total = shares[state].sum(axis=1)
            return np.asarray(total.clip(*self._share) - total)

        for owner in range(self._owners):
            start, own = self._bounds[owner], shares[self._bounds[owner] : self._bounds[owner + 1]]
            wanted = shares[state[:, owner]] + missing()
            nearest = start + np.searchsorted(-(own[:-1] + own[1:]) / 2, -wanted)
            state[:, owner] = nearest.clip(*self._range(state, owner, gaps))
        miss = np.abs(missing())
        return state[miss <= min(self._slack, miss.min(initial=1) + _SHARE_SLACK / 5)]


class _RangeMinimum:
    """Finds where the least value is in any range, from a table over ranges of doubling length."""

    def __init__(self, values: Floats) -> None:
        self._values, rows = values, [np.arange(len(values))]
        while (step := 2 ** (len(rows) - 1)) < len(values):
            rows.append(self._better(rows[-1], np.roll(rows[-1], -step)))
        self._table = np.array(rows)

    def __call__(self, first: Ints, last: Ints) -> Ints:
        row = np.log2(last - first + 1).astype(np.int64)
        return self._better(self._table[row, first], self._table[row, last + 1 - 2**row])

    def _better(self, one: Ints, other: Ints) -> Ints:
        return np.where(self._values[other] < self._values[one], other, one)
