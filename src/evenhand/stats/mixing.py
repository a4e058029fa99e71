"""The one linear programme: mix candidate rules at least cost, within given gaps.

Each *owner* picks a mixture of its own candidates, and decides for a block of groups. Candidates
can be added between solves, and `Solution.reduced_costs` says which are worth adding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import highspy
import numpy as np
from numpy.typing import NDArray

from evenhand.stats.arrays import Floats, Ints

_NEGLIGIBLE = 1e-9
_PERTURBATION = "dual_simplex_cost_perturbation_multiplier"
_STATUS = highspy.HighsModelStatus


@dataclass(frozen=True)
class Candidates:
    """Rules that can be mixed. The last axis of every array runs over the candidates.

    `lower` and `upper`, shaped (rates, groups per owner, candidates), are the rates that a
    candidate gives its owner's groups, or confidence limits for them. `floored` is shaped alike,
    and has the rates that floors apply to. `share` is its part of all the positive decisions.
    """

    owner: Ints
    cost: Floats
    share: Floats
    lower: Floats
    upper: Floats
    floored: Floats

    def __add__(self, more: Candidates) -> Candidates:
        pairs = zip(vars(self).values(), vars(more).values(), strict=True)
        return Candidates(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def __getitem__(self, chosen: Ints) -> Candidates:
        return Candidates(*(array[..., chosen] for array in vars(self).values()))


@dataclass(frozen=True)
class Solution:
    """A solution: a weight for each candidate in the order added, and the duals.

    A dual is what one more unit of the quantity adds to a candidate's reduced cost. Those of
    rates are shaped (rates, groups per owner, owners).
    """

    weights: Floats
    cost: float
    owner_duals: Floats
    share_dual: float
    lower_duals: Floats
    upper_duals: Floats
    floor_duals: Floats

    def reduced_costs(self, candidates: Candidates) -> Floats:
        """What each candidate would change the cost by, per unit of weight. Below 0, add it."""
        # With one owner, a dual is one number, and need not be looked up for each candidate.
        owner = candidates.owner if len(self.owner_duals) > 1 else 0
        reduced = candidates.cost + self.owner_duals[owner] + self.share_dual * candidates.share
        charged = [(self.lower_duals, candidates.lower), (self.upper_duals, candidates.upper)]
        if candidates.lower is candidates.upper:
            charged = [(self.lower_duals + self.upper_duals, candidates.lower)]
        for duals, rates in [*charged, (self.floor_duals, candidates.floored)]:
            for block in np.ndindex(*duals.shape[:2]):
                reduced += duals[block][owner] * rates[block]
        return np.asarray(reduced)


class MixingProgramme:
    """The programme, kept between solves so that each starts from the last.

    For every rate and pair of groups, one's upper limit less the other's lower limit is at most
    that rate's tolerance. This takes rows linear in the groups: all lie between a top and a
    bottom, except the `noisiest` group for each rate, which is compared with both. Comparing it
    with itself would double its margin for nothing.
    """

    def __init__(
        self,
        owners: int,
        groups_per_owner: int,
        tolerances: Sequence[float],
        *,
        noisiest: Sequence[int] | None = None,
        share: tuple[float, float] = (0.0, 1.0),
        floors: Sequence[float] = (),
    ) -> None:
        rates, groups = len(tolerances), owners * groups_per_owner
        counts = [owners, 1, rates, rates * groups, rates * groups, len(floors) * groups]
        blocks = np.split(np.arange(sum(counts), dtype=np.int32), np.cumsum(counts)[:-1])
        self._owner_rows, self._share_row, self._gap_rows = blocks[:3]
        lower, upper, floored = (rows.reshape(-1, groups) for rows in blocks[3:])
        self._rate_rows = [
            rows.reshape(-1, owners, groups_per_owner).swapaxes(1, 2)
            for rows in (lower, upper, floored)
        ]
        apart = np.arange(rates), np.array(noisiest or [0] * rates, dtype=int)
        self._apart_rows = lower[apart], upper[apart]

        self._solver = highspy.Highs()
        self._solver.setOptionValue("output_flag", False)
        self._solver.setOptionValue("presolve", "off")
        self._solver.setOptionValue("dual_feasibility_tolerance", _NEGLIGIBLE / 10)
        self._solver.setOptionValue("primal_feasibility_tolerance", _NEGLIGIBLE)
        least, most = np.full(sum(counts), -np.inf), np.full(sum(counts), np.inf)
        least[self._owner_rows] = most[self._owner_rows] = 1
        least[self._share_row], most[self._share_row] = share
        least[lower] = most[upper] = 0
        least[floored] = np.array(floors)[:, None]
        self._solver.addRows(len(least), least, most, 0, [], [], [])

        tops, bottoms = upper.copy(), lower.copy()
        tops[apart], bottoms[apart] = self._apart_rows
        for edge_rows, sign in ((tops, 1.0), (bottoms, -1.0)):
            rows = np.column_stack([edge_rows, self._gap_rows])
            values = np.tile([-1.0] * groups + [sign], (rates, 1))
            self._add_columns(np.zeros(rates), rows, values, least=-np.inf)
        # How far every floor may be missed. It is 0 except while a feasible start is sought.
        self._add_columns(
            np.ones(1),
            floored.reshape(1, -1).astype(np.int64),
            np.ones((1, floored.size)),
            least=0.0,
        )
        self._shortfall, self._edges = 2 * rates, 2 * rates + 1
        self.allow_shortfall(0)
        self.set_tolerances(tolerances)

    def set_tolerances(self, tolerances: Sequence[float]) -> None:
        """Change the gap allowed for each rate."""
        for gap, lower, upper, tolerance in zip(
            self._gap_rows, *self._apart_rows, tolerances, strict=True
        ):
            self._solver.changeRowBounds(gap, -np.inf, tolerance)
            self._solver.changeRowBounds(lower, -tolerance, np.inf)
            self._solver.changeRowBounds(upper, -np.inf, tolerance)

    def allow_shortfall(self, most: float) -> None:
        """Let the floors be missed by this much, at a cost of 1 a unit."""
        self._solver.changeColBounds(self._shortfall, 0, most)

    def set_costs(self, costs: Floats) -> None:
        """Change the cost of every candidate added so far."""
        columns = np.arange(len(costs), dtype=np.int32) + self._edges
        self._solver.changeColsCost(len(costs), columns, costs)

    def add(self, candidates: Candidates) -> None:
        """Offer more candidates. Including "no one" and "everyone" keeps any gap feasible."""
        owner, count = candidates.owner, len(candidates.owner)
        rows = [self._owner_rows[owner], self._share_row.repeat(count)]
        rows += [block[..., owner].reshape(-1, count) for block in self._rate_rows]
        rates = (candidates.lower, candidates.upper, candidates.floored)
        values = [np.ones(count), candidates.share, *(each.reshape(-1, count) for each in rates)]
        self._add_columns(candidates.cost, np.vstack(rows).T, np.vstack(values).T, least=0.0)

    def solve(self) -> Solution | None:
        """Find the cheapest mixture of the candidates offered so far, if any is feasible."""
        self._solver.run()
        if self._solver.getModelStatus() not in (_STATUS.kOptimal, _STATUS.kInfeasible):
            self._solver.clearSolver()  # a start from the last solution can stall
            self._solver.setOptionValue(_PERTURBATION, 1.0)
            self._solver.run()
        # HiGHS shakes the costs to break ties. In a later solve, that moves every owner again.
        self._solver.setOptionValue(_PERTURBATION, 0.0)
        if self._solver.getModelStatus() != _STATUS.kOptimal:
            return None

        solution = self._solver.getSolution()
        weights = np.array(solution.col_value[self._edges :])
        duals = -np.array(solution.row_dual)
        return Solution(
            np.where(weights > _NEGLIGIBLE, weights, 0.0),
            self._solver.getObjectiveValue(),
            duals[self._owner_rows],
            float(duals[self._share_row[0]]),
            *(duals[rows] for rows in self._rate_rows),
        )

    def _add_columns(
        self, costs: Floats, rows: NDArray[np.integer], values: Floats, least: float
    ) -> None:
        count, entries = rows.shape
        self._solver.addCols(
            count,
            costs,
            np.full(count, least),
            np.full(count, np.inf),
            rows.size,
            np.arange(count, dtype=np.int32) * entries,
            rows.ravel(),
            values.ravel(),
        )
