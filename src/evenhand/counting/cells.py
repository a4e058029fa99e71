"""A Tally as arrays, which everything after the scan works on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhand.counting.labels import MISSING
from evenhand.counting.roles import Roles
from evenhand.errors import InputError
from evenhand.groups.encoding import UNKNOWN
from evenhand.stats.arrays import Flags, Floats, Ints, run_starts, single_precision


@dataclass(frozen=True)
class Cells:
    """One entry for each cell of a tally.

    `codes` index `names`, column by column. `low` and `high` are a level's scores, negated where
    the roles reverse them. `links` are the two ends of the tally's links, whose `weight` is the
    product. With `multiclass`, outcomes and decisions index `names["class"]`.
    """

    roles: Roles
    names: Mapping[str, Sequence[str]]
    codes: Mapping[str, Ints]
    outcome: Ints
    decision: Ints | None
    low: Floats
    high: Floats
    people: Floats
    weight: Floats
    weight2: Floats
    moments: Mapping[str, Floats]
    links: tuple[Cells, Cells] | None = None

    @property
    def unlabelled(self) -> Flags:
        """The cells whose outcome is missing."""
        return np.equal(self.outcome, UNKNOWN if self.roles.multiclass else MISSING)

    @property
    def group_names(self) -> dict[str, Sequence[str]]:
        """The values of each column of groups."""
        return {column: self.names[f"group{at}"] for at, column in enumerate(self.roles.groups)}

    @property
    def decisions_vary(self) -> bool:
        return self.decision is not None and bool(np.ptp(self.decision))

    @property
    def clusters(self) -> float | None:
        """How many clusters the rows are of. It is too low if only part of one was kept."""
        if not self.links or "cluster_share" not in self.links[0].moments:
            return None
        return round(float(self.links[0].moments["cluster_share"].sum()), 6)

    def where(self, test: Callable[[Cells], Flags]) -> Cells:
        """Keep the cells that pass a test, and the links whose two ends both do."""
        links = self.links
        if links:
            both = test(links[0]) & test(links[1])
            links = links[0]._take(both), links[1]._take(both)
        return replace(self._take(test(self)), links=links)

    def split(self, key: str) -> Iterator[tuple[int, Cells]]:
        """The cells with each value of a column, with the unknown value last."""
        order = np.argsort(self.codes[key].astype(np.uint16), kind="stable")
        codes = self.codes[key][order]
        starts = np.flatnonzero(run_starts(codes))
        for code, chosen in zip(codes[starts].tolist(), np.split(order, starts[1:]), strict=True):
            links = self.links
            if links:
                both = (links[0].codes[key] == code) & (links[1].codes[key] == code)
                links = links[0]._take(both), links[1]._take(both)
            yield code, replace(self._take(chosen), links=links)

    def changed(self, change: Callable[[Cells], Cells]) -> Cells:
        """Make the same change to the cells and to their links."""
        links = self.links and (change(self.links[0]), change(self.links[1]))
        return replace(change(self), links=links)

    def at_threshold(self, threshold: float) -> Cells:
        """Take the decision to be positive at and beyond a threshold."""
        edge = self.roles.direction * threshold
        ends = self.roles.direction * np.array([self.low.min(), self.high.max()])
        if threshold > 1 and ends.min() >= 0 and ends.max() <= 1 and (ends % 1).any():
            raise InputError(
                f"`threshold` is {threshold:g}, but every score is from 0 to 1. For "
                f"{threshold:g}%, give {threshold / 100:g}."
            )
        single = single_precision(edge)
        if single < edge and (self.low == single).any():
            edge, threshold = single, self.roles.direction * single
        if ((self.low < edge) & (edge <= self.high)).any():
            raise InputError(
                f"This tally's scores are cut too coarsely to count exactly at {threshold:g}. "
                "Give that `threshold` when counting the rows."
            )
        roles = replace(self.roles, threshold=(threshold,))
        return self.changed(
            lambda cells: replace(cells, roles=roles, decision=(cells.low >= edge).astype(np.int64))
        )

    def for_class(self, code: int) -> Cells:
        """Set one class against the rest."""

        def binary(cells: Cells) -> Cells:
            outcome = np.where(cells.outcome == UNKNOWN, MISSING, cells.outcome == code)
            decision = np.equal(np.asarray(cells.decision), code).astype(np.int64)
            return replace(cells, outcome=outcome, decision=decision)

        return self.changed(binary)

    def _take(self, chosen: Flags | Ints) -> Cells:
        arrays: dict[str, Any] = {
            name: a[chosen] for name, a in vars(self).items() if isinstance(a, np.ndarray)
        }
        codes = {name: array[chosen] for name, array in self.codes.items()}
        moments = {name: array[chosen] for name, array in self.moments.items()}
        return replace(self, **arrays, codes=codes, moments=moments)
