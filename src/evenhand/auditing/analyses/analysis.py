"""What an analysis is: the tables that it fills, when it applies, and how to work them out."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evenhand.auditing.scope import Scope
from evenhand.counting.cells import Cells
from evenhand.results import Tables


@dataclass(frozen=True)
class Analysis:
    """One family of a result's tables, for one attribute at a time."""

    tables: tuple[str, ...]
    applies: Callable[[Cells], object]
    run: Callable[[Scope], Tables]


def analysis(
    *tables: str, when: Callable[[Cells], object] = lambda cells: True
) -> Callable[[Callable[[Scope], Tables]], Analysis]:
    """Register the tables that a function fills, and when it should be asked to."""
    return lambda run: Analysis(tables, when, run)


def run_analyses(analyses: Iterable[Analysis], scope: Scope) -> Tables:
    """The rows of every table that some analysis has for this attribute."""
    tables: Tables = defaultdict(list)
    for each in analyses:
        if each.applies(scope.cells):
            found = each.run(scope)
            assert found.keys() <= set(each.tables)
            for name, rows in found.items():
                tables[name] += rows
    return tables
