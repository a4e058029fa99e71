"""What `subgroups` found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evenhand.counting.observations import MISSING_LEVEL, level_name
from evenhand.errors import InputError
from evenhand.groups.encoding import Distinct
from evenhand.groups.values import value_key
from evenhand.io.sources import open_source
from evenhand.io.validation import number_is_finite, validate
from evenhand.options import whole_number
from evenhand.results import ESTIMATE, Result, columns
from evenhand.stats.arrays import Flags


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subgroups(Result):
    """A few distinct subgroups in which a model does worse than for everyone else.

    Attributes:
        table: a row for each subgroup, the surest first; empty if nothing was found. `people` meet
            its `rule`, and the metric is taken over its `cases`. `observed` is the metric as
            counted, `value` the same once corrected for the search, and `rest` everyone else's.
            `difference` is `value` less `rest`. `p_value` allows for the whole search.
        conditions: each rule as data: a `value` of a column, or a range from `start` to under
            `end`.
        sensitivity: the `difference` that would be found four times in five, in a subgroup with a
            given `share` of the cases.
        overall: the metric for everyone.
        candidates: how many subgroups were tested.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> rows, columns = adult_scores(), {"label": "high_income", "score": "score"}
        >>> who = eh.subgroups(rows, features=["sex", "age"], **columns, threshold=0.5)
        >>> int(who.members(rows, 0).sum()) == who.table["people"][0]
        True
    """

    kind = "subgroups"
    FORMAT = "evenhand.subgroups"

    table: pl.DataFrame = columns(
        rule=str,
        people=float,
        cases=float,
        observed=float,
        rest=float,
        **ESTIMATE,
        difference=float,
        difference_low=float,
        difference_high=float,
        p_value=float,
    )
    conditions: pl.DataFrame = columns(
        subgroup=int, column=str, is_number=bool, value=str, start=float, end=float
    )
    sensitivity: pl.DataFrame = columns(share=float, cases=float, difference=float)
    metric: str
    overall: float
    candidates: int
    features: tuple[str, ...]
    depth: int
    confidence: float
    rows: float
    options: Mapping[str, Any]

    def members(self, data: Any, subgroup: int = 0) -> Flags:
        """Mark the rows of any table that meet the rule in this row of `table`."""
        if self.table.is_empty():
            raise InputError("No subgroup was found, so none has members. Check `table` first.")
        own = self.conditions.filter(
            subgroup=whole_number("subgroup", subgroup, 0, len(self.table) - 1)
        )
        numbers = own.filter("is_number")["column"].to_list()
        source = open_source(data, own["column"].to_list(), numbers=numbers)
        validate(source, list(map(number_is_finite, numbers)))
        rows = source.collect(source.frame)
        return np.asarray(
            np.all([_meets(rows[each["column"]], each) for each in own.to_dicts()], axis=0)
        )


def _meets(cells: pl.Series, condition: Mapping[str, Any]) -> Flags:
    if not condition["is_number"]:
        values, places = Distinct.of(cells)
        return np.array(
            [value_key(level_name(each)) == value_key(condition["value"]) for each in values]
        )[places]
    numbers, start, end = cells.to_numpy(), condition["start"], condition["end"]
    if condition["value"] == MISSING_LEVEL:
        return np.asarray(np.isnan(numbers))
    return np.asarray(
        (numbers >= (-np.inf if start is None else start))
        & (numbers < (np.inf if end is None else end))
    )
