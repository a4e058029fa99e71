"""The rule of a policy for several classes: for each group, a mixture of weighted choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import msgspec
import numpy as np
import polars as pl

from evenhand.applying.curves import Steps
from evenhand.applying.draws import NO_DEFAULT
from evenhand.applying.group_rule import GroupRule
from evenhand.applying.rule import UnusableRowError
from evenhand.applying.saved_rule import Name
from evenhand.applying.scale import Scale
from evenhand.applying.usual import Usual
from evenhand.groups.grouping import Group, Grouping
from evenhand.io.sources import Source
from evenhand.io.validation import RowCheck, number_is_finite, number_is_present
from evenhand.schema import checked
from evenhand.stats.arrays import Floats, Ints

CHANCE_STEPS = 2**24  # chances are whole steps of this, so that they sum exactly in any order
_PROBABILITIES = Scale(0.0, 1.0, 1.0)


class Choice(msgspec.Struct, frozen=True):
    """With this `chance`, take the first class with the most `scale` × probability + `offset`."""

    chance: Annotated[float, msgspec.Meta(gt=0, le=1)]
    scale: tuple[float, ...]
    offset: tuple[float, ...]


class _Saved(msgspec.Struct):
    classes: tuple[str | int, ...]
    columns: tuple[Name, ...]
    choices: tuple[tuple[Choice, ...], ...]


def chosen_classes(
    probabilities: Floats, scale: Sequence[float] | Floats, offset: Sequence[float] | Floats
) -> Ints:
    """`probabilities` is shaped (classes, rows)."""
    best = probabilities[0] * scale[0] + offset[0]
    chosen = np.zeros(probabilities.shape[1], dtype=np.int8)
    for at in range(1, len(probabilities)):
        own = probabilities[at] * scale[at] + offset[at]
        np.maximum(chosen, (own > best) * np.int8(at), out=chosen)
        np.maximum(best, own, out=best)
    return chosen.astype(np.int64)


def chances_of(probabilities: Floats, choices: Sequence[Choice]) -> Floats:
    """Each row's chance of each class under one group's choices, shaped (classes, rows)."""
    found, rows = np.zeros(probabilities.shape), np.arange(probabilities.shape[1])
    for each in choices if len(rows) else ():
        found[chosen_classes(probabilities, each.scale, each.offset), rows] += each.chance
    return found


@dataclass(frozen=True)
class ClassRule:
    """`choices` has each group's, in the order of `groups`, which finds a row's group."""

    groups: GroupRule
    classes: tuple[str | int, ...]
    scores: tuple[str, ...]
    choices: tuple[tuple[Choice, ...], ...]

    def __post_init__(self) -> None:
        sizes = {
            len(part) for own in self.choices for each in own for part in (each.scale, each.offset)
        }
        if sizes | {len(set(self.classes)), len(set(self.scores))} != {len(self.classes)} or len(
            self.choices
        ) != len(self.groups.curves):
            raise ValueError("its choices are not those of its groups and classes")
        if any(abs(sum(each.chance for each in own) - 1) > 1e-9 for own in self.choices):
            raise ValueError("a group's chances do not add to 1")

    @classmethod
    def of(
        cls,
        grouping: Grouping,
        classes: Mapping[str | int, str],
        choices: Mapping[Group, Sequence[Choice]],
    ) -> Self:
        scores = tuple(classes.values())
        groups = GroupRule(grouping, scores[0], dict.fromkeys(choices, Steps((), (0.0,))))
        return cls(groups, tuple(classes), scores, tuple(map(tuple, choices.values())))

    @property
    def grouping(self) -> Grouping:
        return self.groups.grouping

    @cached_property
    def columns(self) -> list[str]:
        return [*self.grouping.columns, *self.scores]

    @cached_property
    def numbers(self) -> list[str]:
        return [*self.grouping.bins, *self.scores]

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def needs_draws(self) -> bool:
        return any(len(each) > 1 for each in self.choices)

    @property
    def scales(self) -> Mapping[str, Scale]:
        return dict.fromkeys(self.scores, _PROBABILITIES)

    @property
    def usual(self) -> Mapping[str, Usual]:
        return {}

    def of_table(self, table: pl.DataFrame) -> Floats:
        """Each row's chance of each class, shaped (classes, rows)."""
        probabilities = np.array([table[each].to_numpy() for each in self.scores])
        if not np.isfinite(probabilities).all():
            raise UnusableRowError
        positions, found = self.groups.locate(table), np.zeros(probabilities.shape)
        order = np.argsort(positions, kind="stable")
        ends = np.bincount(positions, minlength=len(self.choices)).cumsum()
        for choices, rows in zip(self.choices, np.split(order, ends[:-1]), strict=True):
            found[:, rows] = chances_of(probabilities[:, rows], choices)
        return found

    def of_person(self, person: Mapping[str, Any]) -> Floats | None:
        return None

    def validate(self, source: Source, checks: Sequence[RowCheck]) -> int:
        own = [
            check(each, NO_DEFAULT)
            for each in self.scores[1:]
            for check in (number_is_present, number_is_finite)
        ]
        return self.groups.validate(source, [*own, *checks])

    def to_dict(self) -> dict[str, Any]:
        saved = self.groups.to_dict()
        groups = [{"group": each["group"], "known": each["known"]} for each in saved["rules"]]
        model = msgspec.json.decode(
            msgspec.json.encode(_Saved(self.classes, self.scores, self.choices))
        )
        return {"grouping": saved["grouping"], "rules": groups, "model": model}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        saved: _Saved = checked(document["model"], _Saved, "model")
        rules = [each | {"bands": [{"from": None, "probability": 0}]} for each in document["rules"]]
        source = {"score": saved.columns[0], "reverse": False}
        groups = GroupRule.from_dict(
            {"grouping": document["grouping"], "input": source, "rules": rules}
        )
        return cls(groups, saved.classes, saved.columns, saved.choices)
