"""A repair's aim: what a rule costs, the share it must select, and the rule that it replaces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.counting.labels import NO
from evenhand.errors import InputError, RefusalError
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.measures import cost_of
from evenhand.repairing.request import FLOORED, Request
from evenhand.stats.arrays import Floats, Ints, totals


@dataclass(frozen=True)
class Objective:
    counts: ScoreCounts
    request: Request

    def __post_init__(self) -> None:
        if self.request.needs_outcomes and not self.counts.cells.roles.has_outcomes:
            raise InputError(
                "Only independence, with no `costs`, can be repaired without outcomes. Name "
                "their column with `label`."
            )
        self.counts.attribute.require_two()
        if not self.counts.cells.roles.has_outcomes and self.target_share is None:
            raise InputError(
                "With no outcomes, a repair has to know how many to select. Give the current "
                "`threshold`, or a `budget`."
            )
        if self.keeps_share and self.current_share in (0, 1):
            raise RefusalError(
                f"The current rule selects {'all' if self.current_share else 'none'} of these "
                "rows, so keeping its share gives a constant rule. Check it, or give `costs` or "
                "a `budget`."
            )

    @property
    def costs(self) -> tuple[float, float]:
        return self.request.costs or (1.0, 1.0)

    @cached_property
    def current_share(self) -> float | None:
        cells = self.counts.cells
        return (
            None
            if cells.decision is None
            else float(np.average(cells.decision, weights=cells.weight))
        )

    @property
    def keeps_share(self) -> bool:
        request = self.request
        return self.current_share is not None and request.costs is None and request.budget is None

    @property
    def target_share(self) -> float | None:
        return self.current_share if self.keeps_share else self.request.budget

    @cached_property
    def cutoff(self) -> int:
        """The first level selected by one cut-off for everyone, which left-out groups keep.

        It is the current rule where that is a cut-off; otherwise the one that best fits the aim.
        """
        roles, levels = self.counts.cells.roles, self.counts.levels
        if roles.threshold or not roles.score:
            edge = roles.direction * roles.threshold[0] if roles.threshold else 1
            return int(np.searchsorted(levels.low, edge))
        above = self.counts.pooled_above
        if self.target_share is not None:
            return int(np.abs(above.sum(axis=0) - self.target_share).argmin())
        return int(cost_of(above, above[:, :1], self.costs).argmin())

    @cached_property
    def left_out(self) -> Ints:
        return np.flatnonzero(~self.counts.attribute.compared)

    @cached_property
    def share_range(self) -> tuple[float, float]:
        """How much of everyone the compared groups must have selected."""
        counts = self.counts
        most = float(counts.whole[:, counts.compared].sum())
        if self.target_share is None:
            return 0.0, 1.0
        share = self.target_share - float(counts.above(self.left_out, np.array(self.cutoff)).sum())
        if not -1e-9 <= share <= most + 1e-9:
            raise RefusalError(
                "The groups that are left out keep the current rule, which puts this `budget` "
                "out of reach. Change the budget, or leave fewer out."
            )
        share = min(max(share, 0.0), most)
        if self.request.floors and self.keeps_share:
            # Levelling up takes more favourable decisions, so the current share is only a minimum.
            sides = {FLOORED[name][1] for name in self.request.floors}
            return (share if sides == {False} else 0.0), (share if sides == {True} else 1.0)
        return share, share

    def rank_cost(self, group: Ints, level: Ints) -> Floats:
        """The cost when there are no outcomes: how far down the ranking a threshold reaches."""
        levels, above = self.counts.levels, self.counts.pooled_above.sum(axis=0)
        depth = (above[:-1] + above[1:]) / 2 - (self.target_share or 0.0)
        each = depth[levels.level] * levels.weight[NO] / levels.whole.sum()
        running = np.append(0, np.cumsum(each))
        return np.asarray(running[levels.bounds[group + 1]] - running[levels.entry(group, level)])

    @cached_property
    def before(self) -> Floats:
        """The share of everyone in each outcome and group that the rule being replaced selects."""
        counts, cells = self.counts, self.counts.cells
        place = cells.outcome * counts.levels.groups + counts.attribute.index
        chosen = cells.weight * self.decided_before / cells.weight.sum()
        return totals(place, chosen, 2, counts.levels.groups)

    @cached_property
    def decided_before(self) -> Ints:
        """For each cell, the decision of the current rule, or else of one cut-off."""
        cells = self.counts.cells
        if cells.decision is not None:
            return cells.decision
        edge = float(np.append(self.counts.levels.low, np.inf)[self.cutoff])
        return (cells.low >= edge).astype(np.int64)
