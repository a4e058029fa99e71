"""Telling a totals row from a real group that happens to be called "Total"."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import median

Row = Sequence[str]

_WORD = r"(?:tota+l[es]?|totaux|sum|summe|somme|gesamt|gesamtsumme|insgesamt|итого|合计|合計|总计)"
_ALWAYS = re.compile(r"(?:grand|sub)[ -]?totals?:?")
_BARE = re.compile(rf"{_WORD} ?:?")
_NAMED = re.compile(rf"{_WORD}(?:[ :(].*)?")
_PERHAPS = re.compile(rf"{_ALWAYS.pattern}|{_NAMED.pattern}|.* totals?:?|(?:all|overall)(?: .*)?")
_COUNT = re.compile(r"([0-9]{1,15}|[0-9]{1,3}(?:[,.\s][0-9]{3}){1,4})(?:[.,]0{1,2})?")


def find_totals(rows: Mapping[int, Row], requested: Collection[int]) -> tuple[list[int], list[int]]:
    """Return the numbers of the totals rows, and of rows named like one that are kept as data.

    A label is taken to mark totals when most of its rows hold the sums of other rows, or when
    it stands once, at the end. `rows` are the last rows of the table, in order.
    """
    if len(rows) < 2:
        return [], []
    labelled = _labelled(rows, requested)
    marked = {number for numbers in labelled.values() for number in numbers}
    last = max(rows)
    if not rows[last][0].strip() and not any(map(str.isalpha, "".join(rows[last]))):
        labelled[""] = [last]
    if not labelled:
        return [], []
    sums = _Sums(rows, {*marked, *labelled.get("", ())}, requested)
    last_plain = max(rows.keys() - marked, default=-1)
    totals: set[int] = set()
    named: set[int] = set()
    for label, numbers in labelled.items():
        adding = [each for each in numbers if sums.adds_up(each)]
        if _ALWAYS.fullmatch(label) or 2 * len(adding) > len(numbers):
            totals.update(numbers)
        elif _NAMED.fullmatch(label):
            final, is_bare = numbers[-1], _BARE.fullmatch(label)
            named.update(numbers if is_bare else ())
            # "Total applicants" leaves cells empty, and "Total Recall" does not.
            is_alone = len(numbers) == 1 and (is_bare or _has_gaps(rows[final], sums.plain))
            if final > last_plain and (is_alone or final in adding):
                totals.add(final)
    return sorted(totals), sorted(named - totals)


def _labelled(rows: Mapping[int, Row], requested: Collection[int]) -> dict[str, list[int]]:
    """Rows by the total-like word that opens them, or that is in a requested column."""
    candidates = [
        [next(filter(str.strip, row), "") for row in rows.values()],
        *([row[at] if at < len(row) else "" for row in rows.values()] for at in requested),
    ]
    labels: dict[int, str] = {}
    for cells in candidates:
        words = {cell for cell in set(cells) if _PERHAPS.fullmatch(cell.strip().casefold())}
        for number, cell in zip(rows, cells, strict=True) if words else ():
            if cell in words:
                labels.setdefault(number, cell.strip().casefold())
    labelled = defaultdict(list)
    for number in sorted(labels):
        labelled[labels[number]].append(number)
    return labelled


def _has_gaps(row: Row, others: Sequence[Row]) -> bool:
    def size(cells: Row) -> int:
        return sum(bool(cell.strip()) for cell in cells)

    return size(row) < median(map(size, others or [row]))


def _count(cell: str) -> int | None:
    match = _COUNT.fullmatch(cell.strip())
    return int(re.sub(r"\D", "", match[1])) if match else None


class _Sums:
    """Checks a row against the rows that it would be the total of."""

    def __init__(self, rows: Mapping[int, Row], marked: set[int], requested: Collection[int]):
        self.rows, self.requested = rows, requested
        self.plain = [row for number, row in rows.items() if number not in marked]
        *self.above_last, self.last = rows.values()
        self.runs: dict[int, list[Row]] = {}
        self.indexes: dict[tuple[int, ...], dict[tuple[str, ...], list[Row]]] = {}
        run: list[Row] = []
        for number, row in rows.items():
            if number in marked:
                self.runs[number], run = run, []
            else:
                run.append(row)
        self.summaries: dict[tuple[int, int], tuple[int, int, int]] = {}

    def adds_up(self, number: int) -> bool:
        """Whether a row sums those just above it, all that share its other labels, or the rest."""
        row = self.rows[number]
        everything = self.above_last if row is self.last else self.runs[number]
        spans = self.runs[number], self._alike(row), everything
        return any(self._is_sum(row, parts) for parts in spans)

    def _alike(self, row: Row) -> list[Row]:
        keys = tuple(
            at
            for at, cell in enumerate(row)
            if any(map(str.isalpha, cell)) and not _PERHAPS.fullmatch(cell.strip().casefold())
        )
        if keys not in self.indexes:
            self.indexes[keys] = defaultdict(list)
            for other in self.plain:
                self.indexes[keys][tuple(other[at] for at in keys if at < len(other))].append(other)
        return self.indexes[keys][tuple(row[at] for at in keys)]

    def _is_sum(self, row: Row, parts: list[Row]) -> bool:
        proven = False
        for at in self.requested:
            total = _count(row[at]) if at < len(row) else None
            if total is None or len(parts) < 2:
                continue
            whole, least, most = self._summary(parts, at)
            # A column that is the same in every row, such as the year, is a label.
            if total != whole and not total == least == most:
                return False
            proven |= total == whole > most + 1  # the ids 1, 2 and 3 prove nothing
        return proven

    def _summary(self, parts: list[Row], at: int) -> tuple[int, int, int]:
        if (id(parts), at) not in self.summaries:
            counts = [_count("".join(part[at : at + 1])) or 0 for part in parts]
            self.summaries[id(parts), at] = sum(counts), min(counts), max(counts)
        return self.summaries[id(parts), at]
