"""The rows of a saved table that are not data: titles above it, and gaps and footers in it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from evenhand.data.files.totals import Row, find_totals
from evenhand.data.headers import folded

HEADER_SEARCH_ROWS = 100

# Each kind of row that is remarked on. All but the last are left out.
TITLE, BLANK, HEADER = "title row", "blank row", "repeated header row"
FOOTNOTE, TOTAL, NAMED_TOTAL = "footnote row", "totals row", "named total"


def remark(kind: str, count: int, first: str) -> str:
    """One sentence about `count` rows of a kind."""
    plural, where = ("s", f"first at {first}") if count > 1 else ("", first)
    if kind == NAMED_TOTAL:
        return f"Read {count:,} row{plural} named like a total as data, not as a sum ({where})."
    return f"Left out {count:,} {kind}{plural} ({where})."


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def names_held(row: Row, wanted: Collection[str]) -> int:
    """How many of the wanted names a row holds."""
    return len(set(map(folded, wanted)).intersection(map(folded, row)))


def holds_all(row: Row, wanted: Collection[str]) -> bool:
    return set(map(folded, wanted)) <= set(map(folded, row))


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The first row with the most wanted names or, failing that, about as full as the rest."""
    if len(wanted) > 1 and holds_all(rows[0], wanted):
        return 0
    sizes = [len(filled(row)) for row in rows]
    usual = Counter(size for size in sizes if size).most_common(1)[0][0]
    least = usual if usual <= 3 else usual - usual // 3
    return max(
        range(len(rows)), key=lambda at: (names_held(rows[at], wanted), sizes[at] >= least, -at)
    )


def title_rows(rows: Sequence[Row], header: int) -> list[int]:
    return [at for at in range(header) if filled(rows[at])]


def sort_rows(
    rows: Mapping[int, Row], header: Row, requested: Collection[int], *, at_end: bool
) -> dict[str, list[int]]:
    """Return the numbers of the rows of each kind. `at_end` says that they end the table."""
    found: dict[str, list[int]] = {BLANK: [], HEADER: []}
    body = {}
    names = [cell.lstrip("\ufeff") for cell in filled(header)]
    for number, row in rows.items():
        text = "".join(row)
        if not text or text.isspace():
            found[BLANK].append(number)
        elif names[-1] in row and [cell.lstrip("\ufeff") for cell in filled(row)] == names:
            found[HEADER].append(number)
        else:
            body[number] = row
    if at_end:
        found |= _sort_footer(body, len(names), requested or range(len(header)))
    return {kind: numbers for kind, numbers in found.items() if numbers}


def left_out(found: Mapping[str, Sequence[int]]) -> list[int]:
    return [number for kind, numbers in found.items() if kind != NAMED_TOTAL for number in numbers]


def _sort_footer(
    body: dict[int, Row], width: int, requested: Collection[int]
) -> dict[str, list[int]]:
    """Lone sentences at the end are footnotes if a gap or a total sets them apart."""
    numbers = list(body)
    end = len(numbers)
    while end > 1 and width > 1 and len(filled(body[numbers[end - 1]])) == 1:
        end -= 1
    totals, named = find_totals({number: body[number] for number in numbers[:end]}, requested)
    values = {cell for each in numbers[:end] for cell in body[each]} if end < len(numbers) else ()
    for at in range(end, len(numbers)):
        above, text = numbers[at - 1], filled(body[numbers[at]])[0]
        is_apart = above in totals or numbers[at] > above + 1
        is_prose = is_apart and " " in text.strip() and text not in values
        if is_prose or text.startswith(("```", "# ")):
            return {TOTAL: totals, NAMED_TOTAL: named, FOOTNOTE: numbers[at:]}
    if end < len(numbers):
        totals, named = find_totals(body, requested)
    return {TOTAL: totals, NAMED_TOTAL: named}
