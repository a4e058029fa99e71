"""The groups of one sensitive column, or of several crossed, and which are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.counting.cells import Cells
from evenhand.errors import InputError
from evenhand.groups.encoding import UNKNOWN, Encoded, cross
from evenhand.groups.grouping import Group, joined, unknown_group
from evenhand.messages import listing
from evenhand.privacy import FEWEST_SHOWN
from evenhand.stats.arrays import Flags, Floats, Ints, totals


@dataclass(frozen=True)
class Attribute:
    """Groups in their natural order, with the unknown group last.

    `index` is each cell's group, and `link_index` the same for the two ends of each link. `few`
    marks the groups that have too few different people for their figures to be published.
    """

    columns: tuple[str, ...]
    groups: tuple[Group, ...]
    index: Ints
    link_index: tuple[Ints, Ints] | None
    people: Floats
    compared: Flags
    few: Flags

    @cached_property
    def name(self) -> str:
        return joined(self.columns)

    @cached_property
    def names(self) -> list[str]:
        return [group.name for group in self.groups]

    @cached_property
    def statuses(self) -> list[str]:
        return [
            "compared" if compared else "small" if group.keys else "unknown"
            for group, compared in zip(self.groups, self.compared, strict=True)
        ]

    def merged(self, groups: Sequence[Group], places: Ints) -> Attribute:
        """Gather the groups into these, all compared. `places` is where each one goes."""
        links = self.link_index and (places[self.link_index[0]], places[self.link_index[1]])
        people = totals(places, self.people, len(groups))
        few = totals(places, np.where(self.few, 1, FEWEST_SHOWN), len(groups)) < FEWEST_SHOWN
        compared = np.ones(len(groups), dtype=bool)
        return Attribute(
            self.columns, tuple(groups), places[self.index], links, people, compared, few
        )

    def require_two(self) -> None:
        """Refuse an attribute that leaves nothing to compare."""
        if self.compared.sum() >= 2:
            return
        if "small" in self.statuses:
            raise InputError(
                f"Fewer than two groups of {self.name!r} are large enough, so there is nothing to "
                "compare. Lower `min_group`, or combine groups with `merge`."
            )
        raise InputError(
            f"{self.name!r} has fewer than two known groups ({listing(self.names)}), so there is "
            "nothing to compare. Check the column, and any filter on the rows."
        )


def attribute_of(
    cells: Cells, columns: Sequence[str], min_group: float = 0, min_share: float = 0
) -> Attribute:
    """Cross these columns. Groups under `min_group` people or `min_share` are not compared."""
    keys = [f"group{cells.roles.groups.index(column)}" for column in columns]
    ends = [cells, *(cells.links or ())]
    encoded = {
        column: Encoded(cells.names[key], np.concatenate([each.codes[key] for each in ends]))
        for column, key in zip(columns, keys, strict=True)
    }
    groups, index = cross(
        encoded,
        "Name fewer `groups`, combine values with `merge`, or audit with `intersection=False`.",
    )
    known, unknown = len(groups), index == UNKNOWN
    if unknown.any():
        index[unknown] = known
        groups.append(unknown_group(groups, len(keys)))
    own, linked = index[: len(cells.people)], index[len(cells.people) :].reshape(2, -1)
    people = totals(own, cells.people, len(groups))
    large = (people >= min_group) & (people / max(people[:known].sum(), 1e-300) >= min_share)
    compared = large & (np.arange(len(groups)) < known)
    link_index = (linked[0], linked[1]) if cells.links else None
    few = np.minimum(people, _least_clusters(cells, linked, len(groups))) < FEWEST_SHOWN
    return Attribute(tuple(columns), tuple(groups), own, link_index, people, compared, few)


def _least_clusters(cells: Cells, linked: Ints, groups: int) -> Floats:
    """At least this many clusters have rows in each group."""
    if not cells.links or "clusters" not in (sums := cells.links[0].moments):
        return np.full(groups, np.inf)
    least = totals(linked[0], sums["cluster_share"], groups).round(6)
    np.maximum.at(least, linked[0], sums["clusters"])
    return least
