"""The strata that the control columns make."""

import numpy as np

from evenhand.auditing.scope import Scope
from evenhand.errors import InputError
from evenhand.groups.encoding import UNKNOWN
from evenhand.groups.grouping import joined, unknown_name
from evenhand.stats.arrays import totals

MOST_CELLS = 5_000_000  # groups × strata
MOST_STRATA_LISTED = 1_000


class Strata:
    """The combinations of the control columns that occur. An unknown value is one of its own."""

    def __init__(self, scope: Scope) -> None:
        cells = self.cells = scope.cells
        self.codes = np.zeros(len(cells.people), dtype=np.int64)
        for key in cells.roles.controls:
            values = len(cells.names[key]) + 1
            crossed = self.codes * values + cells.codes[key] % values
            _, self._first, self.codes = np.unique(crossed, return_index=True, return_inverse=True)
        self.people = totals(self.codes, cells.people, len(self._first))
        if (size := len(self.people) * len(scope.attribute.groups)) > MOST_CELLS:
            raise InputError(
                f"{scope.attribute.name!r} has {size:,} combinations of group and stratum, and the "
                f"limit is {MOST_CELLS:,}. Name fewer `control` columns, or fewer `groups`."
            )
        self.listed = np.sort(np.argsort(-self.people, kind="stable")[:MOST_STRATA_LISTED])

    def name(self, stratum: int) -> str:
        cells, first = self.cells, self._first[stratum]
        codes = ((key, cells.codes[key][first]) for key in cells.roles.controls)
        return joined(
            unknown_name(cells.names[key]) if code == UNKNOWN else cells.names[key][code]
            for key, code in codes
        )
