"""The Tally: how many people fall in each cell of groups, outcome, and decision or score."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import polars as pl

from evenhand.balance import OUTSIDE_SPAN, Balance, balance_of, leaving_out, summed_balance
from evenhand.counting.arrays import prepare_input
from evenhand.counting.batches import batch_id, cell_keys, is_sum_of
from evenhand.counting.grid import MOST_EXACT_ROWS, Grid
from evenhand.counting.periods import days
from evenhand.counting.roles import Bins, Merges, Roles, split_options
from evenhand.counting.saved_tally import SavedTally, check_agreement, restored_table, stored_table
from evenhand.counting.scan import OTHER, count_cells, open_columns
from evenhand.errors import InputError
from evenhand.io.documents import Storable, load_document
from evenhand.io.paths import PathLike, find_files, is_path
from evenhand.io.pipes import is_spooled
from evenhand.io.reading import Reading
from evenhand.messages import listing
from evenhand.options import checks_option_names
from evenhand.provenance import Origin
from evenhand.schema import checked

# These options act on the counts, so they can change after the rows are gone.
_REREADABLE = {"positive", "selected", "adverse", "multiclass", "unknown", "merge"}
_REREADABLE |= {"drop_unlabelled", "threshold"}


@dataclass(frozen=True, eq=False, repr=False)
class Tally(Storable):
    """Counts that `audit`, `repair`, `calibrate` and `frontier` accept in place of the rows.

    Tallies of separate batches add with `+` or `sum`; a batch that is in both is refused. A tally
    of exact scores is as sensitive as the rows that it counts.

    Examples:
        >>> import evenhand as eh
        >>> columns = {"groups": "sex", "decision": "hired"}
        >>> may = eh.tally({"sex": ["F", "M"], "hired": [1, 0]}, **columns)
        >>> june = eh.tally({"sex": ["F", "M", "M"], "hired": [0, 1, 1]}, **columns)
        >>> (may + june).people
        5.0
    """

    FORMAT: ClassVar[str] = "evenhand.tally"

    roles: Roles
    cells: pl.DataFrame
    links: pl.DataFrame | None = None
    exact: bool = True
    dropped: float = 0.0
    balance: Balance | None = None
    batches: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)

    @property
    def people(self) -> float:
        return float(self.cells["people" if self.roles.count else "rows"].sum())

    def __repr__(self) -> str:
        return (
            f"Tally({self.people:,.0f} people in {len(self.cells):,} cells, {self.roles.to_dict()})"
        )

    def __add__(self, other: Tally) -> Tally:
        return _added([self, other]) if isinstance(other, Tally) else NotImplemented

    def __radd__(self, other: int) -> Tally:
        return self if other == 0 else NotImplemented

    def between(self, first: date | str | None = None, last: date | str | None = None) -> Tally:
        """Keep the days from `first` to `last`, both included. It needs a `period` of dates."""
        if not self.roles.period:
            raise InputError("A span needs dates. Name their column with `period` when counting.")
        ends = days(pl.Series([str(first or date.min), str(last or date.max)]), "The span")

        def span(table: pl.DataFrame, key: str = "period") -> pl.DataFrame:
            return table.filter(days(table[key], self.roles.period).is_between(*ends))

        links = None if self.links is None else span(span(self.links), OTHER + "period")
        # The files no longer give this tally by themselves, so a report must not cite them.
        origin = Origin(notes=self.origin.notes)
        cells = span(self.cells)
        outside = float(self.cells["rows"].sum()) - float(cells["rows"].sum())
        balance = self.balance and leaving_out(self.balance, OUTSIDE_SPAN, outside)
        return replace(self, cells=cells, links=links, balance=balance, origin=origin)

    def sources(self) -> Iterable[Path]:
        return self.origin.files

    def to_dict(self) -> dict[str, Any]:
        return self.header() | {
            "options": self.roles.to_dict(),
            "exact": self.exact,
            "dropped": self.dropped,
            "balance": self.balance,
            "batches": list(self.batches),
            "cells": stored_table(self.cells),
            "links": None if self.links is None else stored_table(self.links),
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Tally:
        saved: SavedTally = checked(document, SavedTally, "the tally")
        roles = Roles.restored(saved.options)
        links = None if saved.links is None else restored_table(saved.links, roles, links=True)
        cells = restored_table(saved.cells, roles)
        check_agreement(cells, links, roles)
        return cls(roles, cells, links, saved.exact, saved.dropped, saved.balance, saved.batches)


@checks_option_names
def tally(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | Sequence[float] | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    prediction: str | None = None,
    control: str | Sequence[str] | None = None,
    by: str | None = None,
    period: str | None = None,
    multiclass: bool | None = None,
) -> Tally:
    """Count a table once, to audit or repair later, or to add to other batches.

    `data` is a path, a dict of arrays, a frame of any supported engine, a Tally, or several
    tallies or their files. The options are those of `audit`.

    Examples:
        >>> import evenhand as eh
        >>> hiring = {"sex": ["men", "women"], "applied": [1390, 1181], "hired": [667, 555]}
        >>> columns = {"groups": "sex", "count": "applied", "selected_count": "hired"}
        >>> eh.tally(hiring, **columns).people
        2571.0
    """
    options, _ = split_options(tally, locals())
    data, options = prepare_input(data, options)
    return counts_of(data, options, named=True)


def counts_of(data: Any, options: Mapping[str, Any], *, named: bool = False) -> Tally:
    """`tally`, from prepared input. A batch is `named` only if its tally can be added to others."""
    if parts := _counted_parts(data):
        tallies = [part if isinstance(part, Tally) else _loaded(part) for part in parts]
        return _reread(_added(tallies), options)
    reading = Reading(*map(options.get, Reading._fields))
    roles = Roles.of(
        {name: value for name, value in options.items() if name not in Reading._fields}
    )
    return count_rows(data, roles, reading, named=named)


def count_rows(
    data: Any,
    roles: Roles,
    reading: Reading,
    keep: tuple[float, float] | None = None,
    *,
    named: bool = False,
) -> Tally:
    """Scan the rows."""
    source = open_columns(data, roles, reading)
    counted = count_cells(source, roles, keep)
    paths = [path for path in source.paths if not is_spooled(path)]
    batches = (batch_id(counted.cells, paths, source.eager),) if named else ()
    origin = Origin.of(source.paths, source.notes, reading)
    return Tally(roles, **vars(counted), batches=batches, origin=origin)


def is_counted(data: Any) -> bool:
    """Whether `data` is tallies or their files, and not rows."""
    return bool(_counted_parts(data))


def _counted_parts(data: Any) -> Sequence[Tally | Path]:
    parts = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(part, Tally) for part in parts):
        return parts
    if is_path(data) and all(
        Path(part).suffix == ".json" or is_spooled(Path(part)) for part in parts
    ):
        files = find_files(data)
        with suppress(OSError), files[0].open("rb") as first:
            return files if Tally.FORMAT.encode() in first.read(100) else []
    return []


def _loaded(path: PathLike) -> Tally:
    loaded = load_document(path, Tally)
    batches = loaded.batches or (batch_id(loaded.cells, [Path(path)]),)  # 0.1.0 named none
    return replace(loaded, batches=batches, origin=Origin.of([path], ()))


def _reread(counted: Tally, options: Mapping[str, Any]) -> Tally:
    before = counted.roles.to_dict()
    Reading(*map(options.get, Reading._fields)).check_unused()
    roles = Roles.of(before | {name: value for name, value in options.items() if value is not None})
    fixed = [name for name in _differences(counted.roles, roles) if name not in _REREADABLE]
    if roles.threshold != counted.roles.threshold and counted.links is not None:
        fixed.append("threshold")
    if fixed:
        raise InputError(
            f"This tally was counted with another `{fixed[0]}`. Leave that option out, or count "
            "the rows again."
        )
    return replace(counted, roles=roles)


def _differences(first: Roles, second: Roles) -> list[str]:
    one, other = first.to_dict(), second.to_dict()
    return [name for name in one | other if one.get(name) != other.get(name)]


def _added(parts: list[Tally]) -> Tally:
    first, roles = parts[0], parts[0].roles
    if len(parts) == 1:
        return first
    if differing := {name for part in parts for name in _differences(roles, part.roles)}:
        raise InputError(
            f"These tallies were counted with different options ({listing(sorted(differing))}), "
            "so they do not add. Count each batch the same way."
        )
    if roles.cluster:
        raise InputError(
            "Tallies with `cluster` do not add, because a person in two batches would count as "
            "two. Count the batches together."
        )
    _refuse_overlap(parts)
    shared = [
        name for name in first.cells.columns if all(name in part.cells.columns for part in parts)
    ]
    cells = pl.concat([part.cells.select(shared) for part in parts])
    exact = all(part.exact for part in parts)
    if roles.ranked and not (exact and float(cells["rows"].sum()) <= MOST_EXACT_ROWS):
        cells, exact = Grid(roles.threshold, roles.reverse).recut(cells), False
    cells = cells.group_by(cell_keys(cells)).sum().select(cells.columns)
    files = {path: stamp for part in parts for path, stamp in part.origin.files.items()}
    # A report cites the files only if reading each once, in one call, gives this sum.
    citable = len(files) == len(parts) and all(path.suffix == ".json" for path in files)
    notes = tuple(note for part in parts for note in part.origin.notes)
    origin = Origin(files=files if citable else {}, notes=notes)
    balances = (part.balance or balance_of(float(part.cells["rows"].sum())) for part in parts)
    batches = tuple(dict.fromkeys(batch for part in parts for batch in part.batches))
    dropped = sum(part.dropped for part in parts)
    return Tally(roles, cells, None, exact, dropped, summed_balance(balances), batches, origin)


def _refuse_overlap(parts: Sequence[Tally]) -> None:
    """The same batch can be in two tallies only if they cover different days of it."""

    def refuse(one: Tally, what: str) -> NoReturn:
        raise InputError(
            f"{name(one)} {what}, so those people would count twice. Give each batch once."
        )

    def name(part: Tally) -> str:
        place = next(at for at, each in enumerate(parts, 1) if each is part)
        return (
            str(next(iter(part.origin.files))) if len(part.origin.files) == 1 else f"Tally {place}"
        )

    holders: dict[str, list[tuple[Tally, set[Any]]]] = defaultdict(list)
    for part in parts:
        days = set(part.cells["period"].unique()) if part.roles.period else {None}
        for batch in part.batches or (batch_id(part.cells),):
            for other, other_days in holders[batch]:
                if days & other_days:
                    refuse(
                        part,
                        f"holds a batch that is also in {name(other).replace('Tally', 'tally')}",
                    )
            holders[batch].append((part, days))
    largest = max(parts, key=lambda part: float(part.cells["rows"].sum()))
    if is_sum_of(largest.cells, [part.cells for part in parts if part is not largest]):
        refuse(largest, "has just the counts of the others together")
