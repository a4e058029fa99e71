"""The rows of a saved table that are not data: gaps, repeated headers, totals and footnotes.

A row that is valid in the columns asked for is data, unless it is the sum of the others, and
is named so or ends a table of counts. One that is not valid is left out only if it is plainly one
of those four; any other is passed on, to be counted as missing or refused.
"""

import operator
from collections.abc import Collection, Mapping
from functools import reduce

import numpy as np
import polars as pl

from evenhand.io.formats.reader import FileReader
from evenhand.io.numbers import parse_numbers
from evenhand.messages import Message, message, quantity
from evenhand.stats.arrays import Flags, Floats, Ints, share

TITLE, BLANK, HEADER = "title row", "blank row", "repeated header row"
FOOTNOTE, TOTAL, SUM = "footnote row", "totals row", "sum of the others"
NAMED_TOTAL = "named total"  # the one kind that is kept

_TOTAL = r"(?i)^(.*\b|sub)totals?\b"
_SUBTOTAL = r"(?i)^(.+ |sub-?)totals?:?$"
_ALL = r"(?i)^(all|overall)\b"
_FEWEST_TO_SUM = 5  # among fewer people, one's score can be the sum of the others' by chance


def remark(kind: str, count: int, first: str) -> Message:
    """One sentence about `count` rows of a kind."""
    where = f"first at {first}" if count > 1 else first
    if kind == NAMED_TOTAL:
        text = f"Read {quantity(count, 'row')} named like a total as data, not as a sum ({where})."
    elif kind == SUM:
        text = (
            f"Left out {quantity(count, TOTAL)} ({where}): its counts are the sums of those above. "
            "If it is a group, move it up."
        )
    else:
        text = f"Left out {quantity(count, kind)} ({where})."
    return message(kind.replace(" ", "_"), text, rows=count, first=first)


def kinds_of_rows(
    reader: FileReader, rows: pl.DataFrame, is_full: Flags, *, starts: bool, ends: bool
) -> dict[str, Ints]:
    """The places of each kind among `rows`, which hold every column as text.

    `is_full` marks those with as many cells as the header. `starts` and `ends` say whether the rows
    begin and finish the table.
    """
    text = rows.select(pl.all().str.strip_chars(" \t\ufeff\xa0").replace("", None))
    names = [name.strip() or None for name in reader.header]
    is_header = [pl.nth(at).eq_missing(name) for at, name in enumerate(names)]
    blank, header = text.select(
        blank=pl.all_horizontal(pl.all().is_null()), header=pl.all_horizontal(is_header)
    )
    places = np.flatnonzero(~(blank | header))
    found = _Body(reader, text[places], is_full[places], places).kinds(starts, ends)
    kinds = {BLANK: np.flatnonzero(blank), HEADER: np.flatnonzero(header)}
    kinds |= {kind: places[marks] for kind, marks in found.items()}
    return {kind: of_kind for kind, of_kind in kinds.items() if len(of_kind)}


def data_rows(kinds: Mapping[str, Ints], count: int) -> Flags:
    is_data = np.ones(count, bool)
    for kind, places in kinds.items():
        is_data[places] = kind == NAMED_TOTAL
    return is_data


class _Body:
    """The rows that hold something. `places` are their numbers among all, which show the gaps."""

    def __init__(
        self, reader: FileReader, rows: pl.DataFrame, is_full: Flags, places: Ints
    ) -> None:
        self.reader, self.rows, self.places = reader, rows, places
        self.asked = reader.requested_of(rows) if reader.positions else rows
        first_filled = rows.select(pl.coalesce(pl.all())).to_series().alias("")
        self.names = [first_filled, *self.asked]
        self.is_lone = rows.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_numpy()[:, 0]
        self.is_valid = is_full.copy()
        for cells in self.asked:
            valid = cells.is_not_null()
            if cells.name in reader.wanted.numbers:
                valid = cells.str.contains("[0-9]").fill_null(False)
            elif cells.name in reader.wanted.labels:
                valid &= cells.is_duplicated() | cells.is_in(["0", "1"])
            self.is_valid &= valid.to_numpy()

    def kinds(self, starts: bool, ends: bool) -> dict[str, Flags]:
        index = np.arange(len(self.rows))
        at_foot = ends & (index > index[self.is_valid].max(initial=0))
        total = (~self.is_valid & self._named(_SUBTOTAL)) | (at_foot & self._named(_TOTAL))
        is_sum = np.zeros(len(index), bool)
        figures = index[~(at_foot & self.is_lone)]
        if ends and len(figures) > 1:
            if starts and self.reader.wanted.counts:
                total |= self._named_sums(figures, total)
            last, others = int(figures[-1]), figures[:-1][~total[figures[:-1]]]
            is_sum[last] = not total[last] and self._is_sum(last, others, starts)
            total |= is_sum & (self._named(_TOTAL) | ~self.is_valid)
            is_sum &= ~total
        footnote = self._footnotes(at_foot & self.is_lone & ~total, total | is_sum)
        named = self._named(r"(?i)^totals?:?$") & ~(total | is_sum)
        return {TOTAL: total, SUM: is_sum, FOOTNOTE: footnote, NAMED_TOTAL: named}

    def _named(self, pattern: str) -> Flags:
        """The rows that open with these words, or have them in a column that was asked for."""
        marks = [cells.str.contains(pattern).fill_null(False) for cells in self.names]
        return np.asarray(reduce(operator.or_, marks))

    def _numbers(self, names: Collection[str]) -> Floats:
        """These columns, shaped (rows, columns), with 0 for whatever is no number."""
        marks = self.reader.nearby_marks
        marks = marks if len(marks) == 1 else frozenset(".")
        numbers = np.array([parse_numbers(self.asked[name], marks) for name in names], float)
        return np.where(np.isfinite(numbers), numbers, 0).reshape(len(names), len(self.rows)).T

    def _named_sums(self, figures: Ints, known: Flags) -> Flags:
        """Totals and subtotals of counts: rows named alike, that add to the rest once or more."""
        counts = self._numbers(self.reader.wanted.counts)
        kinds = [self._named(_TOTAL), self._named(r"(?i)^(all|overall)$"), self._named(_ALL)]
        # The widest set is tried first, since a real group can be called "All other".
        for named in (kinds[0] | kinds[2], kinds[0] | kinds[1], kinds[0], kinds[1]):
            rest = counts[figures[~(named | known)[figures]]].sum(axis=0)
            for summed in (named | known, named & ~known):
                times = round(float(share(counts[summed].sum(), rest.sum(), 0.0)))
                if times and np.allclose(counts[summed].sum(axis=0), times * rest, rtol=1e-9):
                    return np.asarray(named)
        return np.zeros(len(counts), bool)

    def _is_sum(self, row: int, others: Ints, are_all: bool) -> bool:
        """Whether the last row holds the sums of the others, whatever it is called."""
        wanted = self.reader.wanted
        if len(others) < (2 if wanted.counts else _FEWEST_TO_SUM):
            return False
        may_be_total = self._named(_TOTAL)[row] or (
            are_all and wanted.counts and self._has_own_name(row)
        )
        if self.is_valid[row] and not may_be_total:
            return False
        numbers = self._numbers(wanted.counts or [*wanted.numbers, *wanted.labels])
        own, parts = numbers[row], numbers[others]
        # At the end of a long file, all that shows is whether it is more than the last rows' sum.
        adds_up = np.isclose(own, parts.sum(axis=0)) if are_all else own > np.abs(parts).sum(axis=0)
        adds_up &= own > parts.max(axis=0)
        return bool(adds_up.all() if self.is_valid[row] else adds_up.any())

    def _has_own_name(self, row: int) -> bool:
        texts = (cells for cells in self.names if cells.name not in self.reader.wanted.numbers)
        return any((cells == cells[int(row)]).sum() == 1 for cells in texts)

    def _footnotes(self, is_lone: Flags, is_total: Flags) -> Flags:
        """Lone sentences at the end, from the first that a gap or a total sets apart."""
        text = self.names[0]
        for row in np.flatnonzero(is_lone).tolist():
            is_apart = is_total[row - 1] or self.places[row] > self.places[row - 1] + 1
            is_prose = " " in text[row] and not any(
                (of[:row] == text[row]).any() for of in self.rows
            )
            if (is_apart and is_prose) or text[row].startswith(("```", "# ")):
                return is_lone & (np.arange(len(text)) >= row)
        return np.zeros(len(text), bool)
