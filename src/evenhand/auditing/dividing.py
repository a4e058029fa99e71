"""Dividing one tally into the audits that were asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evenhand.auditing.rates import rate_rows
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import Standard
from evenhand.criteria import RATES
from evenhand.data.answers import MISSING, NO
from evenhand.data.cells import UNKNOWN, Cells
from evenhand.data.tables import Row


@dataclass(frozen=True)
class Part:
    """One audit's cells, and what sets it apart from the others along each dimension."""

    cells: Cells
    standard: Standard
    names: dict[str, str]

    def narrowed(self, dimension: str, name: str, cells: Cells) -> "Part":
        return Part(cells, self.standard, self.names | {dimension: name})


def divide(whole: Part) -> list[Part]:
    parts = [whole]
    for key in ("by", "period"):
        parts = [piece for part in parts for piece in _subsets(part, key)]
    for cut in (_thresholds, _classes):
        parts = [piece for part in parts for piece in cut(part)]
    return parts


def _subsets(part: Part, key: str) -> Iterator[Part]:
    if key not in part.cells.codes:
        yield part
        return
    names = [*part.cells.names[key], "unknown"]
    for code, cells in part.cells.split(key):
        yield part.narrowed(part.cells.roles.splits[key], names[code], cells)


def _thresholds(part: Part) -> Iterator[Part]:
    if len(thresholds := part.cells.roles.threshold) < 2:
        yield part
        return
    for threshold in thresholds:
        yield part.narrowed("threshold", f"{threshold:.15g}", part.cells.at_threshold(threshold))


def _classes(part: Part) -> Iterator[Part]:
    if not part.cells.roles.multiclass:
        yield part
        return
    classes = part.cells.names["class"]
    # A criterion holds only if it does for every class, so their intervals hold together.
    confidence = 1 - (1 - part.standard.confidence) / len(classes)
    part = replace(part, standard=replace(part.standard, confidence=confidence, least_ratio=None))
    for code, name in enumerate(classes):
        yield part.narrowed("class", name, part.cells.for_class(code))


def accuracy_rows(scope: Scope) -> list[Row]:
    """How often each group's class is right, as the base rate of being right."""

    def right(cells: Cells) -> Cells:
        outcome = np.where(cells.outcome == UNKNOWN, MISSING, cells.outcome == cells.decision)
        return replace(cells, outcome=outcome, decision=np.full(len(outcome), NO))

    scope = replace(scope, cells=scope.cells.changed(right))
    rates = [RATES["base_rate"]]
    return rate_rows(scope, rates, scope.confusion.estimate(rates))
