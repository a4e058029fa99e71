"""What a saved rule has to look like."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any

from msgspec import Meta, Struct

from evenhand.applying.curves import Line
from evenhand.applying.scale import Scale
from evenhand.schema import checked
from evenhand.stats.curves import Sigmoid

Name = Annotated[str, Meta(min_length=1)]


class _Grouping(Struct):
    columns: list[Name]
    bins: dict[str, Annotated[list[float], Meta(min_length=1)]]
    merge: dict[str, dict[str, list[str]]]
    unknown: list[str]

    def __post_init__(self) -> None:
        if len(set(self.columns)) < len(self.columns) or not {*self.bins, *self.merge} <= set(
            self.columns
        ):
            raise ValueError("the columns do not match")
        if any(low >= high for edges in self.bins.values() for low, high in pairwise(edges)):
            raise ValueError("the bins are out of order")


class _Score(Struct):
    score: Name
    reverse: bool


class _Decision(Struct):
    decision: Name
    yes: Annotated[list[str], Meta(min_length=1)]
    no: list[str]


class _Band(Struct, rename={"start": "from"}):
    start: float | None
    probability: float


class _Curve(Struct):
    group: list[str]
    known: bool
    bands: Annotated[list[_Band], Meta(min_length=1)] | None = None
    sigmoid: Sigmoid | None = None
    line: Line | None = None


class _Rule(Struct):
    grouping: _Grouping
    input: dict[str, Any]
    rules: Annotated[list[_Curve], Meta(min_length=1)]
    scale: Scale | None = None


def check_saved_rule(document: Mapping[str, Any]) -> Scale | None:
    """Raise a ValueError for any value of the wrong type. Return the scale, if there is one."""
    rule: _Rule = checked(document, _Rule, "the rule")
    checked(rule.input, _Score if "score" in rule.input else _Decision, "input")
    if rule.input.get("score", rule.input.get("decision")) in rule.grouping.columns:
        raise ValueError("its input is also a group column")
    return rule.scale
