"""One attribute under audit, with the counts that every part of the audit shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evenhand.auditing.standard import Standard
from evenhand.counting.attributes import Attribute, attribute_of
from evenhand.counting.cells import Cells
from evenhand.counting.confusion import Confusion
from evenhand.counting.levels import Levels
from evenhand.counting.score_strata import ScoreStrata
from evenhand.results import Row, rows_of
from evenhand.stats.arrays import Ints
from evenhand.stats.intervals import critical, pair_count


@dataclass(frozen=True)
class Scope:
    """`wanted` maps a column to the key of the reference group that the user named."""

    cells: Cells
    attribute: Attribute
    standard: Standard
    wanted: Mapping[str, str]

    @classmethod
    def of(
        cls, cells: Cells, columns: Sequence[str], standard: Standard, wanted: Mapping[str, str]
    ) -> Self:
        attribute = attribute_of(cells, columns, standard.min_group, standard.min_share)
        return cls(cells, attribute, standard, wanted)

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.cells, self.attribute)

    @cached_property
    def levels(self) -> Levels:
        return Levels.of(self.cells, self.attribute.index, len(self.attribute.groups))

    @cached_property
    def score_strata(self) -> ScoreStrata:
        return ScoreStrata.of(self.levels, self.attribute.compared)

    @cached_property
    def compared(self) -> Ints:
        """The groups that gaps are taken over."""
        return np.flatnonzero(self.attribute.compared)

    @cached_property
    def names(self) -> list[str]:
        """The names of the compared groups."""
        return [self.attribute.groups[group].name for group in self.compared]

    @cached_property
    def reference(self) -> int:
        """The place among the compared groups of the largest that fits the user's choice."""

        def fit(place: int) -> tuple[int, float]:
            group = self.compared[place]
            keys = zip(self.attribute.columns, self.attribute.groups[group].keys or (), strict=True)
            matches = sum(self.wanted.get(column) == key for column, key in keys)
            return matches, self.attribute.people[group]

        return max(range(len(self.compared)), key=fit)

    def z(self, rates: int = 1) -> float:
        """The quantile at which all pairs of groups are covered together, for this many rates."""
        return critical(self.standard.confidence, rates * pair_count(len(self.compared)))

    def rows(self, **columns: Any) -> list[Row]:
        return rows_of(attribute=self.attribute.name, **columns)

    def rows_by_group(self, groups: list[str] | None = None, **columns: Any) -> list[Row]:
        """Rows from arrays that broadcast to the shape (groups, anything)."""
        arrays = {
            "group": np.array(groups or self.attribute.names, dtype=object)[:, None],
            **columns,
        }
        shape = np.broadcast(*arrays.values()).shape
        flat = {name: np.full(shape, array).ravel() for name, array in arrays.items()}
        return self.rows(**flat)
