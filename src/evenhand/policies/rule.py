"""A policy or a calibrator, compiled to what every back end looks up."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from evenhand.data.grouping import Group, Grouping, value_key
from evenhand.stats.arrays import Floats
from evenhand.stats.curves import Sigmoid

EVERYONE = Group((), ())  # the only group of a rule that takes no account of groups


@dataclass(frozen=True)
class Steps:
    """A step function: `values[0]` below `edges[0]`, `values[i + 1]` from `edges[i]`."""

    edges: tuple[float, ...]
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        if not all(low < high for low, high in pairwise((-math.inf, *self.edges, math.inf))):
            raise ValueError("a rule's bands are out of order")
        if not all(0 <= value <= 1 for value in self.values):
            raise ValueError("a rule has a probability outside 0 to 1")

    def __call__(self, score: Floats) -> Floats:
        return np.array(self.values)[np.searchsorted(self.edges, score, side="right")]


@dataclass(frozen=True)
class Rule:
    """For each group, a probability as a function of one input column.

    The input is a score, negated first when `reverse` is set; or, when `yes` and `no` hold the
    values that a decision takes, that decision as 1 or 0.
    """

    grouping: Grouping
    column: str
    curves: Mapping[Group, Steps | Sigmoid]
    reverse: bool = False
    yes: tuple[str, ...] | None = None
    no: tuple[str, ...] | None = None

    @property
    def direction(self) -> int:
        return -1 if self.reverse else 1

    @property
    def needs_draws(self) -> bool:
        """Whether anyone's probability is strictly between 0 and 1."""
        return any(
            isinstance(curve, Sigmoid) or not set(curve.values) <= {0, 1}
            for curve in self.curves.values()
        )

    def to_dict(self) -> dict[str, Any]:
        source: dict[str, Any] = {"score": self.column, "reverse": self.reverse}
        if self.yes is not None and self.no is not None:
            source = {"decision": self.column, "yes": list(self.yes), "no": list(self.no)}
        return {
            "grouping": self.grouping.to_dict(),
            "input": source,
            "rules": [
                {"group": list(group.parts), "known": group.keys is not None, **self._stored(curve)}
                for group, curve in self.curves.items()
            ],
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Rule":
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
        if "score" in source:
            return cls(grouping, source["score"], curves, reverse)
        return cls(
            grouping, source["decision"], curves, False, tuple(source["yes"]), tuple(source["no"])
        )

    def _stored(self, curve: Steps | Sigmoid) -> dict[str, Any]:
        if isinstance(curve, Sigmoid):
            return {"sigmoid": asdict(curve)}
        edges = [None, *(self.direction * edge + 0.0 for edge in curve.edges)]
        bands = zip(edges, curve.values, strict=True)
        return {"bands": [{"from": edge, "probability": value} for edge, value in bands]}


def _restored(rule: Mapping[str, Any], direction: int) -> Steps | Sigmoid:
    if "sigmoid" in rule:
        return Sigmoid(**rule["sigmoid"])
    if rule["bands"][0]["from"] is not None:
        raise ValueError("a rule's first band must be from null")
    edges = tuple(direction * float(band["from"]) for band in rule["bands"][1:])
    return Steps(edges, tuple(float(band["probability"]) for band in rule["bands"]))
