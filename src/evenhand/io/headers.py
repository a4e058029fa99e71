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
    names = [str(name) for name in header]
    exact, alike = defaultdict(list), defaultdict(list)
    for at, name in enumerate(names):
        exact[name].append(at)
    for at, name in enumerate(() if all(name in exact for name in wanted) else names):
        alike[folded(name)].append(at)
    positions = {}
    for name in wanted:
        found = exact.get(name) or alike[folded(name)]
        if not found:
            there = [other.strip() for other in names if other.strip()]
            raise InputError(
                f"There is no column {name!r} in {where}.{suggestion(str(name), there)} "
                f"The columns are: {listing(there, 30) or 'none'}."
            )
        if len(found) > 1:
            raise InputError(
                f"There are {len(found)} columns named {name!r} in {where} (columns "
                f"{listing(at + 1 for at in found)}). Rename or remove all but one."
            )
        positions[name] = found[0]
    return positions
