"""A rule's probability turned into a decision, by each person's draw."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import polars as pl

from evenhand.applying.applier import Applier, Arrays
from evenhand.applying.batch_checks import BatchCheck
from evenhand.applying.draws import decisions, draws_of, id_checks, id_text, is_usable_id
from evenhand.applying.rule import Rule, UnusableRowError
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.draws import with_decision
from evenhand.applying.sql.syntax import PROBABILITY, Stage
from evenhand.errors import InputError
from evenhand.io.headers import folded
from evenhand.io.sources import Source


@dataclass(frozen=True)
class Decider(Applier):
    """`id` is the column that draws are made on. It is None for a rule that makes none."""

    seed: int
    id: str | None

    @classmethod
    def of(cls, rule: Rule, seed: int, id: str | None) -> Self:
        if not rule.needs_draws:
            return cls(rule, "probability", seed, None)
        if id is None:
            raise InputError(
                "This policy leaves some decisions to chance, and a person's draw is made from "
                "their id, so that it is the same every time. Name the column of ids with `id`."
            )
        if not isinstance(id, str):
            raise InputError(
                f"`id` has to be the name of a column, not a {type(id).__name__}. Add the ids to "
                "the rows, and name their column."
            )
        if folded(id) in map(folded, rule.columns):
            raise InputError(
                f"The policy decides on column {id!r}, so it cannot also be the `id`: everyone "
                "with one value would share a draw. Name a column that tells people apart."
            )
        return cls(rule, "probability", seed, id)

    @property
    def inputs(self) -> list[str]:
        return super().inputs if self.id is None else [*super().inputs, self.id]

    @property
    def outputs(self) -> dict[str, type[pl.DataType]]:
        return super().outputs | {"decision": pl.Boolean}

    def of_table(self, table: pl.DataFrame) -> Arrays:
        probability = self.rule.of_table(table)
        if self.id is None:
            return probability, probability >= 1
        return probability, decisions(probability, self.seed, usable_ids(table[self.id]))

    def of_person(self, person: Mapping[str, Any]) -> Arrays | None:
        if (probability := self.rule.of_person(person)) is None:
            return None
        if self.id is None:
            return probability, probability >= 1
        given = person.get(self.id)
        if not (type(given) is int or (type(given) is str and is_usable_id(given))):
            return None
        return probability, draws_of(self.seed, [id_text(given)]) < probability

    def batch_check(self) -> BatchCheck:
        return BatchCheck(self.rule, self.id)

    def sql_stages(self, sql: Dialect, names: Mapping[str, str]) -> list[Stage]:
        outcomes = [("TRUE", PROBABILITY), ("FALSE", "1")]
        return with_decision(
            super().sql_stages(sql, names), sql, self.seed, self.id, names, outcomes
        )

    def validate(self, source: Source) -> int:
        if self.id is None:
            return super().validate(source)
        checks = id_checks(self.id, source.frame.collect_schema()[self.id])
        return self.rule.validate(source, checks)


def usable_ids(column: pl.Series) -> pl.Series:
    ids = nw.from_native(column.to_frame())
    if any(
        ids.select(check.fails.any()).item()
        for check in id_checks(column.name, ids.schema[column.name])
    ):
        raise UnusableRowError
    return column
