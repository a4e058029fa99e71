"""A rule for several classes at work: each class's chance, and the class that is drawn."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, cast

import numpy as np
import polars as pl

from evenhand.applying.applier import Arrays
from evenhand.applying.classes import ClassRule
from evenhand.applying.decider import Decider, usable_ids
from evenhand.applying.draws import drawn_classes
from evenhand.applying.sql.classes import class_stages
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.draws import with_decision
from evenhand.applying.sql.syntax import Stage


@dataclass(frozen=True)
class ClassDecider(Decider):
    """With no `id`, only the chances mean anything for a rule that draws."""

    @property
    def _rule(self) -> ClassRule:
        return cast("ClassRule", self.rule)

    @property
    def _names(self) -> Any:
        """The classes as whole numbers if they all are, and otherwise as text."""
        classes = self._rule.classes
        return np.array(
            classes if all(isinstance(each, int) for each in classes) else list(map(str, classes))
        )

    @property
    def outputs(self) -> dict[str, type[pl.DataType]]:
        chances = dict.fromkeys((f"probability_{each}" for each in self._rule.classes), pl.Float64)
        return {**chances, "decision": pl.String if self._names.dtype.kind == "U" else pl.Int64}

    def of_table(self, table: pl.DataFrame) -> Arrays:
        chances = self._rule.of_table(table)
        chosen = (
            chances.argmax(axis=0)
            if self.id is None
            else drawn_classes(chances, self.seed, usable_ids(table[self.id]))
        )
        return *chances, self._names[chosen]

    def sql_stages(self, sql: Dialect, names: Mapping[str, str]) -> list[Stage]:
        stages = class_stages(self._rule, sql, names)
        decisions = (
            sql.literal(each) if isinstance(each, str) else str(each)
            for each in self._names.tolist()
        )
        running = (f"({each})" for each in accumulate(stages[-1], "{} + {}".format))
        return with_decision(
            stages, sql, self.seed, self.id, names, list(zip(decisions, running, strict=True))
        )
