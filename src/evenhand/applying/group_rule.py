"""The rule of a policy or a calibrator: for each group, a curve over one input column."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl

from evenhand.applying.curves import Curve, Line, Positions, Steps, evaluator
from evenhand.applying.lookup import look_up_values
from evenhand.applying.rule import UnusableRowError
from evenhand.applying.saved_rule import check_saved_rule
from evenhand.applying.scale import Scale
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.group_rule import GroupRuleCompiler
from evenhand.applying.sql.syntax import Lines, Stage
from evenhand.applying.usual import Usual
from evenhand.applying.validation import validate_groups
from evenhand.counting.labels import positive_keys
from evenhand.groups.grouping import NOT_A_NUMBER_BIN, Group, Grouping, Keys
from evenhand.groups.values import value_key
from evenhand.io.sources import Source
from evenhand.io.validation import RowCheck
from evenhand.stats.arrays import Floats
from evenhand.stats.curves import Sigmoid

_BUILT_IN = (str, int, float, bool, type(None))
EVERYONE = Group((), ())  # the only group of a rule that takes no account of groups


@dataclass(frozen=True)
class GroupRule:
    """For each group, a probability as a function of one input column.

    The input is a score, negated first when `reverse` is set; or, when `yes` and `no` hold the
    values that a decision takes, that decision as 1 or 0.
    """

    grouping: Grouping
    column: str
    curves: Mapping[Group, Curve]
    reverse: bool = False
    yes: tuple[str, ...] | None = None
    no: tuple[str, ...] | None = None
    scale: Scale | None = None

    @property
    def scales(self) -> Mapping[str, Scale]:
        return {self.column: self.scale} if self.scale else {}

    @property
    def usual(self) -> Mapping[str, Usual]:
        return {}

    @property
    def direction(self) -> int:
        return -1 if self.reverse else 1

    @cached_property
    def needs_draws(self) -> bool:
        """Whether anyone's probability is strictly between 0 and 1."""
        return any(
            isinstance(curve, Sigmoid) or not set(curve.values) <= {0, 1}
            for curve in self.curves.values()
        )

    @cached_property
    def columns(self) -> list[str]:
        return [*self.grouping.columns, self.column]

    @cached_property
    def numbers(self) -> list[str]:
        return [*self.grouping.bins, *([self.column] if self.yes is None else [])]

    @property
    def labels(self) -> list[str]:
        return [] if self.yes is None else [self.column]

    @cached_property
    def answers(self) -> dict[str, int] | None:
        """Each value that a decision may take, as 1 or 0. With 1, true and yes count too."""
        if self.yes is None:
            return None
        sides = [(values, answer) for values, answer in ((self.no, 0), (self.yes, 1)) if values]
        synonyms = {key: answer for values, answer in sides for key in positive_keys(values)}
        return synonyms | {value_key(each): answer for values, answer in sides for each in values}

    @cached_property
    def positions(self) -> dict[Keys | None, int]:
        return {group.keys: at for at, group in enumerate(self.curves)}

    @cached_property
    def _curve_list(self) -> list[Curve]:
        return list(self.curves.values())

    @cached_property
    def _evaluate(self) -> Callable[[Positions, Floats], Floats]:
        return evaluator(self._curve_list)

    def position(self, values: Sequence[object]) -> int | None:
        """Which curve one row's values of the group expressions have, if any."""
        grouping = self.grouping
        for column, value in zip(grouping.columns, values, strict=True):
            if column in grouping.bins and value_key(value) == str(NOT_A_NUMBER_BIN):
                return None
        return self.positions.get(grouping.keys(values))

    def of_table(self, table: pl.DataFrame) -> Floats:
        """Each row's probability. The columns in `numbers` have to be Float64."""
        inputs = self._inputs(table[self.column])
        return self._evaluate(self.locate(table), inputs)

    def locate(self, table: pl.DataFrame) -> Positions:
        """Which curve each row has."""
        if not self.grouping.columns:
            return np.zeros(len(table), np.uint8)
        groups = [self.grouping.values(table[column]) for column in self.grouping.columns]
        return np.asarray(look_up_values(groups, self.position, len(self.curves)))

    def of_person(self, person: Mapping[str, Any]) -> Floats | None:
        """One person's probability, or None where their values need the care that a table gets."""
        values = {}
        for column in self.columns:
            value = values[column] = person.get(column, ...)
            if type(value) not in _BUILT_IN:
                return None
            if column in self.numbers and not (
                isinstance(value, int | float) and math.isfinite(value)
            ):
                return None
        given = values[self.column]
        number = given if self.answers is None else self.answers.get(value_key(given))
        for column, edges in self.grouping.bins.items():
            values[column] = bisect_right(edges, values[column])
        position = self.position([values[column] for column in self.grouping.columns])
        if number is None or position is None:
            return None
        return self._curve_list[position](np.array([self.direction * float(number)])).astype(float)

    def _inputs(self, column: pl.Series) -> Floats:
        if (answers := self.answers) is not None:
            found = look_up_values([column], lambda values: answers.get(value_key(values[0])), 1)
            return cast("Floats", found.astype(np.float64))
        inputs = column.to_numpy()
        if not np.isfinite(inputs).all():
            raise UnusableRowError
        return -inputs if self.reverse else inputs

    def validate(self, source: Source, checks: Sequence[RowCheck]) -> int:
        return validate_groups(self, source, checks)

    def sql_stages(self, sql: Dialect, names: Mapping[str, str]) -> tuple[list[Stage], Lines]:
        return GroupRuleCompiler(self, sql, names).stages()

    def to_dict(self) -> dict[str, Any]:
        source: dict[str, Any] = {"score": self.column, "reverse": self.reverse}
        if self.yes is not None and self.no is not None:
            source = {"decision": self.column, "yes": list(self.yes), "no": list(self.no)}
        return {
            "grouping": self.grouping.to_dict(),
            "input": source,
            "scale": self.scale and asdict(self.scale),
            "rules": [
                {"group": list(group.parts), "known": group.keys is not None, **self._stored(curve)}
                for group, curve in self.curves.items()
            ],
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> GroupRule:
        scale = check_saved_rule(document)
        grouping, source = Grouping.from_dict(document["grouping"]), document["input"]
        reverse = bool(source.get("reverse"))
        curves = {}
        for rule in document["rules"]:
            if len(parts := tuple(rule["group"])) != len(grouping.columns):
                raise ValueError("a rule's group does not match the group columns")
            group = Group(parts, tuple(map(value_key, parts)) if rule["known"] else None)
            curves[group] = _restored(rule, -1 if reverse else 1)
        if len({group.keys for group in curves}) < len(document["rules"]):
            raise ValueError("a group has two rules")
        if len({isinstance(curve, Line) for curve in curves.values()}) > 1:
            raise ValueError("its rules are of different kinds")
        if "score" in source:
            return cls(grouping, source["score"], curves, reverse, scale=scale)
        return cls(
            grouping, source["decision"], curves, False, tuple(source["yes"]), tuple(source["no"])
        )

    def _stored(self, curve: Curve) -> dict[str, Any]:
        if isinstance(curve, Sigmoid):
            return {"sigmoid": asdict(curve)}
        if isinstance(curve, Line):
            return {"line": {"edges": list(curve.edges), "values": list(curve.values)}}
        edges = [None, *(self.direction * edge + 0.0 for edge in curve.edges)]
        bands = zip(edges, curve.values, strict=True)
        return {"bands": [{"from": edge, "probability": value} for edge, value in bands]}


def _restored(rule: Mapping[str, Any], direction: int) -> Curve:
    if "sigmoid" in rule:
        return Sigmoid(**rule["sigmoid"])
    if "line" in rule:
        return Line(tuple(rule["line"]["edges"]), tuple(rule["line"]["values"]))
    if rule["bands"][0]["from"] is not None:
        raise ValueError("a rule's first band must be from null")
    edges = tuple(direction * float(band["from"]) for band in rule["bands"][1:])
    return Steps(edges, tuple(float(band["probability"]) for band in rule["bands"]))
