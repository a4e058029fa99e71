"""The NumberPolicy: a repaired prediction of a number, and what it costs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from evenhand.applying.group_rule import GroupRule
from evenhand.privacy import HEAD_COUNT, blanked, withheld_rows
from evenhand.repairing.rule_result import Transforming
from evenhand.results import columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NumberPolicy(Transforming[GroupRule]):
    """For each group a rising map of a predicted number, which leaves groups distributed alike.

    `transform` gives the new number, and `apply` adds it as `repaired`. A gap is the most by which
    two groups differ in their shares at or under any value. It assumes that new predictions come
    from the model that it was fitted to.

    Attributes:
        criteria, mode, bound: as for `Policy`.
        groups: each group's size; its mean prediction and root mean squared error, before and once
            fitted; and how far its predictions move, on average.
        overall: the gap, the mean movement, and the mean squared error, on the rows given.
        quantiles: each group's prediction at each tenth, before and once fitted.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import mortgages
        >>> asked = {"criterion": "independence", "tolerance": 0.1}
        >>> eh.repair(mortgages(), groups="race", prediction="rate", **asked).bound <= 0.1
        True
    """

    kind = "number_policy"
    FORMAT = "evenhand.number_policy"
    OUTPUT = "repaired"

    criteria: Mapping[str, float | None]
    mode: str
    bound: float
    groups: pl.DataFrame = columns(
        group=str,
        people=float,
        status=str,
        withheld=bool,
        mean_before=float,
        mean_fitted=float,
        movement=float,
        rmse_before=float,
        rmse_fitted=float,
    )
    overall: pl.DataFrame = columns(measure=str, before=float, fitted=float)
    quantiles: pl.DataFrame = columns(group=str, share=float, before=float, fitted=float)

    def for_saving(self) -> Self:
        own = withheld_rows(self.groups)
        # A few people's errors are everyone's less the other groups'.
        overall = (
            self.overall.filter(pl.col("measure") != "mse")
            if len(self.groups.filter(own))
            else self.overall
        )
        return replace(self, groups=blanked(self.groups, own, HEAD_COUNT), overall=overall)
