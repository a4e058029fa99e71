"""The terms of a regression: numbers, and a dummy for each level of each category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import narwhals as nw
import numpy as np

from evenhand.counting.observations import Coded, Observations
from evenhand.errors import InputError
from evenhand.io.validation import without_nan
from evenhand.stats.arrays import Ints

MOST_TERMS = 2_000
TARGET = 0  # its place among the terms


@dataclass(frozen=True)
class Design:
    """Terms are the target, the other numbers, the groups, then each other category's levels.

    `numbers` and `codes` give them for a row; a code is the place of the dummy that is 1.
    `categories` and `controls` have the places of the terms of each.
    """

    numbers: Sequence[nw.Expr]
    codes: Sequence[nw.Expr]
    categories: Sequence[Ints]
    controls: Mapping[str, Ints]

    @classmethod
    def of(
        cls, rows: Observations, target: nw.Expr, group: Coded, categories: Mapping[str, Coded]
    ) -> Self:
        numbers, controls = [target], dict[str, Ints]()
        for name, spread in rows.numbers.items():
            # Centred, so that sums of squares keep their digits. A gap is filled, and marked.
            own = [(without_nan(name) - spread.mean).fill_null(0.0)]
            own += [without_nan(name).is_null().cast(nw.Float64)] if spread.missing else []
            controls[name] = len(numbers) + np.arange(len(own))
            numbers += own
        coded = [group, *categories.values()]
        starts = np.cumsum([len(numbers), *(len(each.names) for each in coded)]).tolist()
        if starts[-1] > MOST_TERMS:
            raise InputError(
                f"The groups and controls have {starts[-1]:,} numbers and levels in all, and the "
                f"limit is {MOST_TERMS:,}. Combine the levels of a control, or leave it out."
            )
        places = [np.arange(*ends) for ends in pairwise(starts)]
        controls |= zip(categories, places[1:], strict=True)
        codes = [each.code + start for each, start in zip(coded, starts, strict=False)]
        order = dict.fromkeys([*rows.features, *categories])
        return cls(numbers, codes, places, {name: controls[name] for name in order})

    @property
    def size(self) -> int:
        return int(self.categories[-1][-1]) + 1

    @property
    def groups(self) -> Ints:
        return self.categories[0]
