"""Finding the columns that were asked for among those that a table has."""

from collections import defaultdict
from collections.abc import Sequence

from evenhand.errors import InputError
from evenhand.messages import listing, suggestion


def folded(name: object) -> str:
    """A name without the differences that people do not see or mean: case and spacing."""
    return " ".join(str(name).split()).casefold()


def find_columns(wanted: Sequence[str], header: Sequence[object], where: str) -> dict[str, int]:
    """Map each wanted name to its position: the exact spelling, else one that folds alike."""
    positions = find_all_columns(wanted, header, where)
    for name, found in positions.items():
        if len(found) > 1:
            raise repeated_column(name, found, where, "")
    return {name: found[0] for name, found in positions.items()}


def find_all_columns(
    wanted: Sequence[str], header: Sequence[object], where: str
) -> dict[str, list[int]]:
    """The same, with every position of a name that is repeated."""
    names = [str(name) for name in header]
    exact, alike = defaultdict(list), defaultdict(list)
    for at, name in enumerate(names):
        exact[name].append(at)
    for at, name in enumerate(() if all(name in exact for name in wanted) else names):
        alike[folded(name)].append(at)
    positions = {name: exact.get(name) or alike[folded(name)] for name in wanted}
    for name, found in positions.items():
        if not found:
            there = [other.strip() for other in names if other.strip()]
            hint = suggestion(str(name), there)
            if set(map(folded, str(name).split(","))) <= set(map(folded, there)):
                hint = " To name several columns, give each one by itself."
            raise InputError(
                f"There is no column {name!r} in {where}.{hint} "
                f"The columns are: {listing(there, 30) or 'none'}."
            )
    return positions


def repeated_column(name: str, positions: Sequence[int], where: str, place: str) -> InputError:
    """`place` is where the copies first differ, if they were compared."""
    return InputError(
        f"There are {len(positions)} columns named {name!r} in {where} (columns "
        f"{listing(at + 1 for at in positions)}){f', which differ at {place}' if place else ''}. "
        "Rename or remove all but one."
    )
