"""The rows that a policy or a calibrator is fitted on, as counts by group and score."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.balance import Balance
from evenhand.counting.attributes import Attribute, attribute_of
from evenhand.counting.cells import Cells
from evenhand.counting.confusion import Confusion
from evenhand.counting.decoding import read_cells, rows_used
from evenhand.counting.labels import NO, YES
from evenhand.counting.levels import Levels
from evenhand.counting.notes import left_out_notes, reading_notes
from evenhand.counting.tally import counts_of
from evenhand.criteria import Rate
from evenhand.errors import InputError
from evenhand.options import least_people
from evenhand.provenance import Origin
from evenhand.stats.arrays import Floats, Ints

_SURELY = 3  # standard errors


@dataclass(frozen=True)
class ScoreCounts:
    """Hard decisions stand in as a score of 0 or 1. With no outcomes, everyone's counts as no."""

    cells: Cells
    attribute: Attribute
    levels: Levels
    confusion: Confusion
    rows_read: float
    origin: Origin
    balance: Balance | None

    @classmethod
    def of(cls, data: Any, options: Mapping[str, Any], min_group: float | None) -> ScoreCounts:

        counted = counts_of(data, options)
        if counted.roles.prediction or counted.roles.multiclass or len(counted.roles.threshold) > 1:
            raise InputError("Give one score, with at most one `threshold`, or one decision.")
        cells = read_cells(counted)
        if unlabelled := cells.people[cells.unlabelled].sum():
            raise InputError(
                f"{unlabelled:,.0f} rows have no outcome in {cells.roles.label!r}. If outcomes are "
                "seen only for those selected, the rest do not stand for everyone. To fit on them "
                "anyway, pass `drop_unlabelled`; independence needs no `label` at all."
            )
        if not cells.roles.score and cells.decision is not None:
            score = cells.decision.astype(float)
            cells = replace(cells, low=score, high=score)
        attribute = attribute_of(cells, cells.roles.groups, least_people(min_group))
        levels = Levels.of(cells, attribute.index, len(attribute.groups))
        if cells.roles.has_outcomes and not levels.whole[:2].sum(axis=1).all():
            raise InputError(
                f"Every outcome in {cells.roles.label!r} is the same, so there is nothing to fit. "
                "Check the column, and `positive`."
            )
        confusion = Confusion.of(cells, attribute)
        return cls(
            cells,
            attribute,
            levels,
            confusion,
            counted.people + counted.dropped,
            counted.origin,
            rows_used(counted, cells),
        )

    def without_groups_under(self, min_group: float) -> ScoreCounts:
        compared = self.attribute.compared & (self.attribute.people >= min_group)
        return replace(self, attribute=replace(self.attribute, compared=compared))

    @cached_property
    def compared(self) -> Ints:
        return np.flatnonzero(self.attribute.compared)

    @cached_property
    def whole(self) -> Floats:
        """The share of everyone in each outcome and group, shaped (2, groups)."""
        return np.asarray(self.levels.whole[:2] / self.levels.whole.sum())

    @cached_property
    def pooled_above(self) -> Floats:
        """The share of everyone in each outcome at and above each level, then at none."""
        running = np.cumsum(self.levels.pooled[:2, ::-1], axis=1)[:, ::-1]
        return np.append(running, np.zeros((2, 1)), axis=1) / float(running[:, 0].sum())

    def above(self, group: Ints, level: Ints) -> Floats:
        """The share of everyone in each outcome that a group has at and above a level."""
        return np.asarray(self.levels.at_or_above(group, level)[:2] / self.levels.whole.sum())

    def sizes(self, rate: Rate) -> Floats:
        """Each group's effective number of the people that a linear rate is taken over."""
        return self.confusion.least_sizes(rate.outcomes)

    def notes(self, left_out_of: str) -> list[str]:
        return [
            *reading_notes(self.cells, self.rows_read),
            *left_out_notes(self.attribute, left_out_of),
        ]

    def check_direction(self) -> None:
        """Refuse a score that surely runs against the outcome."""
        if not self.cells.roles.has_outcomes:
            return
        fpr, tpr = self.pooled_above / self.pooled_above[:, :1]
        auc = -float(np.trapezoid(tpr, fpr))
        sizes = np.array([self.confusion.least_sizes([each]).sum() for each in (NO, YES)])
        if auc < 0.5 - _SURELY * np.sqrt((1 / sizes).sum() / 12):
            option = "reverse" if self.cells.roles.score else "selected"
            raise InputError(
                f"The AUC is {auc:.2f}, under 0.5: the model runs against the outcome. Change its "
                f"direction with `{option}`, or check `positive`."
            )
