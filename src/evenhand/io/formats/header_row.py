"""Finding a saved table's header, under any titles."""

from collections import Counter
from collections.abc import Collection, Sequence

from evenhand.io.headers import folded

HEADER_SEARCH_ROWS = 100


def filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def names_held(row: Sequence[str], wanted: Collection[str]) -> int:
    """How many of the wanted names a row holds."""
    return len(set(map(folded, wanted)).intersection(map(folded, row)))


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The first row with the most wanted names or, failing that, about as full as the rest."""
    if names_held(rows[0], wanted) == len(wanted) > 1:
        return 0
    sizes = [len(filled(row)) for row in rows]
    usual = Counter(size for size in sizes if size).most_common(1)[0][0]
    least = usual if usual <= 3 else usual - usual // 3
    return max(
        range(len(rows)), key=lambda at: (names_held(rows[at], wanted), sizes[at] >= least, -at)
    )


def title_rows(rows: Sequence[Sequence[str]], header: int) -> list[int]:
    return [at for at in range(header) if filled(rows[at])]
