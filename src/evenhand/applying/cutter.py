"""An additive rule's calibrated score, and its decision at one cut-off."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from evenhand.applying.additive import AdditiveRule
from evenhand.applying.applier import Applier, Arrays
from evenhand.applying.sql.additive import MARGIN
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import DECISION, Stage, double


@dataclass(frozen=True)
class Cutter(Applier):
    """The `cutoff` is on the margin, which every engine works out alike to the last bit."""

    rule: AdditiveRule
    cutoff: float

    @property
    def outputs(self) -> dict[str, type[pl.DataType]]:
        return super().outputs | {"decision": pl.Boolean}

    def of_table(self, table: pl.DataFrame) -> Arrays:
        margins = self.rule.margins(table)
        return self.rule.link(margins), margins >= self.cutoff

    def sql_stages(self, sql: Dialect, names: Mapping[str, str]) -> list[Stage]:
        return [*super().sql_stages(sql, names), {DECISION: [f"{MARGIN} >= {double(self.cutoff)}"]}]
