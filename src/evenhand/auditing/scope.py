"""One attribute under audit, with the counts that every part of the audit shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evenhand.auditing.finding import Finding
from evenhand.auditing.pairs import COMPLEMENT, RARER, RARER_OR_COMPLEMENT, RATE_ITSELF
from evenhand.auditing.request import AuditRequest
from evenhand.auditing.sentences import Sentences
from evenhand.auditing.standard import RARER_SIDE, VERDICTS, Standard
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.counting.attributes import Attribute, attribute_of
from evenhand.counting.cells import Cells
from evenhand.counting.confusion import Confusion
from evenhand.counting.levels import Levels
from evenhand.counting.score_strata import ScoreStrata
from evenhand.criteria import Rate
from evenhand.groups.grouping import Group
from evenhand.groups.reference import reference_place
from evenhand.results import Row, rows_of
from evenhand.stats.arrays import Flags, Ints
from evenhand.stats.intervals import critical, pair_count

_MOST_ANCHORS = 10


@dataclass(frozen=True)
class Scope:
    cells: Cells
    attribute: Attribute
    request: AuditRequest

    @classmethod
    def of(cls, cells: Cells, columns: Sequence[str], request: AuditRequest) -> Self:
        standard = request.standard
        return cls(
            cells, attribute_of(cells, columns, standard.min_group, standard.min_share), request
        )

    @property
    def standard(self) -> Standard:
        return self.request.standard

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(
            self.cells.roles.to_dict() | {"decision_name": self.request.decision_name}
        )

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

        attribute = self.attribute
        groups = [attribute.groups[at] for at in self.compared]
        people = attribute.people[self.compared]
        return reference_place(attribute.columns, groups, people, self.request.references)

    @cached_property
    def has_named_reference(self) -> bool:
        """Whether the reference group is the user's choice, in some column."""
        keys = self.attribute.groups[self.compared[self.reference]].keys or ()
        named = map(self.request.references.get, self.attribute.columns)
        return any(key == wanted for key, wanted in zip(keys, named, strict=False))

    @cached_property
    def nameable(self) -> Flags:
        """The compared groups that are large enough for a finding to give their figures."""
        return ~self.attribute.few[self.compared]

    @cached_property
    def nameable_pairs(self) -> Flags:
        return np.outer(self.nameable, self.nameable) & ~np.eye(len(self.compared), dtype=bool)

    @cached_property
    def usual_pairs(self) -> Flags:
        """The pairs that hold the reference group."""
        is_reference = np.arange(len(self.compared)) == self.reference
        return np.asarray(is_reference[:, None] | is_reference)

    @cached_property
    def anchors(self) -> Ints:
        """The reference and the largest groups, for searches that are too long for all pairs."""
        largest = np.argsort(-self.attribute.people[self.compared], kind="stable")
        return np.union1d(largest[:_MOST_ANCHORS], [self.reference])

    def side(self, rate: Rate) -> float:
        """Which side of a rate the standard takes its ratio on."""
        adverse = self.cells.roles.adverse
        if self.takes_impact_ratio(rate):
            return COMPLEMENT if adverse else RATE_ITSELF
        # A tie goes to the harmful decision or the positive outcome, however they are coded.
        counts_yes = all(decision for _, decision in rate.counted)
        among_decided = len({decision for _, decision in rate.given}) == 1
        itself = rate.counted[0][0] if among_decided else counts_yes == adverse
        return RARER if itself else RARER_OR_COMPLEMENT

    def takes_impact_ratio(self, rate: Rate) -> bool:
        is_given = self.standard.ratio_of != RARER_SIDE
        return is_given and rate.name == "selection_rate" and not self.cells.roles.multiclass

    def in_order(self, finding: Finding) -> Finding:
        """Put the named reference last. Otherwise the group that is worse off, or higher, leads."""
        named = self.names[self.reference] if self.has_named_reference else None
        if named in (finding.group, finding.reference):
            return finding if finding.reference == named else finding.turned()
        lower_is_worse = finding.kind == "metric" or (
            finding.metric == "selection_rate" and finding.complement == self.cells.roles.adverse
        )
        return finding.turned() if (finding.difference > 0) == lower_is_worse else finding

    def finding_row(self, finding: Finding, *, leads: bool = True, advice: str = "") -> Row:
        """A finding with its sentences. One that `leads` is in the shortest summary."""
        attribute = self.attribute.name
        text = Sentences(finding, attribute, self.standard, self.vocabulary).text()
        figures = {
            name: None if value == math.inf else value for name, value in finding._asdict().items()
        }
        verdict = None if finding.verdict is None else VERDICTS[finding.verdict]
        worded = {"verdict": verdict, "leads": leads, "text": text, "advice": advice or None}
        return {"attribute": attribute, **figures, **worded}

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


@dataclass(frozen=True)
class Everyone(Scope):
    """All the rows as one group, for the overall figures."""

    divided: Scope

    @classmethod
    def within(cls, scope: Scope) -> Everyone:
        places = np.zeros(len(scope.attribute.groups), dtype=np.int64)
        attribute = scope.attribute.merged([Group(("overall",), ("overall",))], places)
        return cls(scope.cells, attribute, scope.request, scope)

    @cached_property
    def levels(self) -> Levels:
        return self.divided.levels.merged()
