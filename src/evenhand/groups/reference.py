"""The group that others are compared with."""

from collections.abc import Mapping, Sequence

from evenhand.errors import InputError
from evenhand.groups.grouping import Group
from evenhand.groups.values import value_key
from evenhand.messages import listing, suggestion
from evenhand.options import several
from evenhand.stats.arrays import Floats


def named_references(groups: Mapping[str, Sequence[str]], reference: object) -> dict[str, str]:
    """Match the named reference groups with their columns. Each is given by its key."""
    known = {column: {value_key(name): name for name in names} for column, names in groups.items()}
    named: Sequence[tuple[str | None, object]] = [(None, value) for value in several(reference)]
    if isinstance(reference, Mapping):
        named = list(reference.items())
    wanted: dict[str, str] = {}
    for column, value in named:
        free = [each for each in known if column in (None, each) and each not in wanted]
        if not (found := [each for each in free if value_key(value) in known[each]]):
            names = [name for each in free or known for name in known[each].values()]
            raise InputError(
                f"`reference` names {value!r}, which is not a group."
                f"{suggestion(str(value), names)} "
                f"Choose one for each column, from: {listing(names)}."
            )
        wanted[found[0]] = value_key(value)
    return wanted


def reference_place(
    columns: Sequence[str], groups: Sequence[Group], people: Floats, named: Mapping[str, str]
) -> int:
    """The place of the largest group among those that best fit the user's choice."""

    def fit(place: int) -> tuple[int, float]:
        keys = zip(columns, groups[place].keys or (), strict=False)
        return sum(named.get(column) == key for column, key in keys), people[place]

    return max(range(len(groups)), key=fit)
