"""Dividing one tally into the audits that were asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from evenhand.auditing.request import AuditRequest
from evenhand.counting.cells import Cells
from evenhand.groups.grouping import unknown_name


@dataclass(frozen=True)
class Subset:
    """One audit's cells, and what sets it apart from the others along each dimension."""

    cells: Cells
    request: AuditRequest
    names: dict[str, str]

    def narrowed(self, dimension: str, name: str, cells: Cells) -> Subset:
        if dimension in self.names:  # a column can be called model, threshold or class
            dimension = f"{dimension} 2"
        return Subset(cells, self.request, self.names | {dimension: name})


def divide(whole: Subset) -> list[Subset]:
    parts = [whole]
    for key in ("by", "period"):
        parts = [piece for part in parts for piece in _subsets(part, key)]
    for cut in (_thresholds, _classes):
        parts = [piece for part in parts for piece in cut(part)]
    return parts


def _subsets(part: Subset, key: str) -> Iterator[Subset]:
    if key not in part.cells.codes:
        yield part
        return
    names = [*part.cells.names[key], unknown_name(part.cells.names[key])]
    for code, cells in part.cells.split(key):
        yield part.narrowed(part.cells.roles.splits[key], names[code], cells)


def _thresholds(part: Subset) -> Iterator[Subset]:
    if len(thresholds := part.cells.roles.threshold) < 2:
        yield part
        return
    for threshold in thresholds:
        yield part.narrowed("threshold", f"{threshold:.15g}", part.cells.at_threshold(threshold))


def _classes(part: Subset) -> Iterator[Subset]:
    if not part.cells.roles.multiclass:
        yield part
        return
    classes = part.cells.names["class"]
    # A criterion holds only if it does for every class, so their intervals hold together.
    standard = part.request.standard
    standard = replace(standard, confidence=1 - (1 - standard.confidence) / len(classes))
    for code, name in enumerate(classes):
        request = replace(part.request, standard=standard, decision_name=f"classed as '{name}'")
        yield replace(part, request=request).narrowed("class", name, part.cells.for_class(code))
