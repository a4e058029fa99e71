"""A rule that is a sum over a row's features: a linear part, and trees. It reads no group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self

import msgspec
import narwhals as nw
import numpy as np
import polars as pl

from evenhand.applying.draws import NO_DEFAULT
from evenhand.applying.rule import UnusableRowError
from evenhand.applying.saved_rule import Name
from evenhand.applying.scale import Scale
from evenhand.applying.sql.additive import additive_stages
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import Lines, Stage
from evenhand.applying.usual import Usual
from evenhand.groups.encoding import Distinct
from evenhand.groups.values import value_key
from evenhand.io.sources import Source
from evenhand.io.validation import RowCheck, number_is_finite, number_is_present, validate
from evenhand.schema import checked
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.curves import Sigmoid, log_odds

Place = Annotated[int, msgspec.Meta(ge=0)]

_BLOCK = 2**15  # rows at a time, so that their terms stay small


class Term(msgspec.Struct, frozen=True, omit_defaults=True):
    """A column's number, which may be missing; or 1 where it has this `value`, else 0."""

    column: Name
    value: str | None = None
    also: tuple[str, ...] = ()  # other spellings of the value

    @property
    def keys(self) -> tuple[str, ...]:
        return () if self.value is None else (self.value, *self.also)


class Split(msgspec.Struct, frozen=True, array_like=True):
    """A row goes `low` if its term is at most `edge`. A number in place of a split is a leaf."""

    term: Place
    edge: float
    missing_is_low: bool
    low: Split | float
    high: Split | float


class Slope(msgspec.Struct, frozen=True, array_like=True):
    term: Place
    slope: float
    if_missing: float


def term_matrix(terms: Sequence[Term], table: pl.DataFrame) -> Floats:
    """The terms of each row. A value that no term has is 0 in all of them."""
    matrix = np.empty((len(table), len(terms)), order="F")
    distinct: dict[str, tuple[list[str], Ints]] = {}
    for at, term in enumerate(terms):
        if term.value is None:
            matrix[:, at] = table[term.column].to_numpy()
            continue
        if term.column not in distinct:
            values, places = Distinct.of(table[term.column])
            distinct[term.column] = list(map(value_key, values)), places
        keys, places = distinct[term.column]
        matrix[:, at] = np.array([key in term.keys for key in keys])[places]
    return matrix


@dataclass(frozen=True)
class AdditiveRule:
    """The `intercept`, `slopes` and `trees` sum to a margin, which `link` makes a chance.

    Where the rule corrects a `score`, the margin starts from that, by the sigmoid in `start`.
    """

    terms: tuple[Term, ...]
    intercept: float
    slopes: tuple[Slope, ...]
    trees: tuple[Split | float, ...]
    link: Sigmoid
    score: Name | None = None
    start: Sigmoid | None = None
    scale: Scale | None = None
    usual: Mapping[str, Usual] = field(default_factory=dict)

    def __post_init__(self) -> None:
        used = [each.term for each in self.slopes] + [each.term for each in self.splits]
        if not self.terms or max(used, default=0) >= len(self.terms):
            raise ValueError("its model reads a term that it lacks")
        if {each.column for each in self.terms if each.value is not None} & set(self.numbers):
            raise ValueError("a column is both a number and a category")
        if (self.score is None) != (self.start is None) or self.score not in (None, *self.numbers):
            raise ValueError("its score is not one of its terms")
        if any(
            name not in self.columns
            or (name in self.numbers) == bool(each.values)
            or (each.scale and each.values)
            for name, each in self.usual.items()
        ):
            raise ValueError("what it expects of its columns does not fit its terms")

    @property
    def splits(self) -> list[Split]:
        return [each for tree in self.trees for each in _splits(tree)]

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(each.column for each in self.terms))

    @cached_property
    def numbers(self) -> list[str]:
        return [each.column for each in self.terms if each.value is None]

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def needs_draws(self) -> bool:
        return False

    @property
    def scales(self) -> Mapping[str, Scale]:
        return {self.score: self.scale} if self.score and self.scale else {}

    def margins(self, table: pl.DataFrame) -> Floats:
        """Summed in the order that SQL sums them, so that the two agree to the last bit."""
        if any(table[each].is_infinite().any() for each in self.numbers):
            raise UnusableRowError
        total = np.full(len(table), self.intercept)
        for first in range(0, len(table), _BLOCK):
            matrix = term_matrix(self.terms, table[first : first + _BLOCK])
            own = total[first : first + _BLOCK]
            for each in self.slopes:
                values = matrix[:, each.term]
                own += np.where(np.isnan(values), each.if_missing, each.slope * values)
            for tree in self.trees:
                leaves: list[float] = []
                places = _leaf_places(tree, matrix, leaves)
                own += np.take(leaves, places)
        if self.score is None or self.start is None:
            return total
        if np.isnan(score := table[self.score].to_numpy()).any():
            raise UnusableRowError
        x = score if self.start.clip is None else log_odds(score, self.start.clip)
        return np.asarray(total + self.start.slope * x + self.start.intercept)

    def of_table(self, table: pl.DataFrame) -> Floats:
        return self.link(self.margins(table))

    def of_person(self, person: Mapping[str, Any]) -> Floats | None:
        return None

    def validate(self, source: Source, checks: Sequence[RowCheck]) -> int:
        own = [number_is_finite(each, NO_DEFAULT) for each in self.numbers]
        own += [number_is_present(self.score, NO_DEFAULT)] if self.score else []
        validate(source, [*own, *checks])
        return int(source.collect(source.frame.select(nw.len())).item())

    def sql_stages(self, sql: Dialect, names: Mapping[str, str]) -> tuple[list[Stage], Lines]:
        return additive_stages(self, sql, names)

    def to_dict(self) -> dict[str, Any]:
        model = msgspec.json.decode(msgspec.json.encode(self))
        return {"model": {key: each for key, each in model.items() if each != {}}}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return checked(document["model"], cls, "model")


def _splits(tree: Split | float) -> Iterator[Split]:
    if isinstance(tree, Split):
        yield from (tree, *_splits(tree.low), *_splits(tree.high))


def _leaf_places(tree: Split | float, matrix: Floats, leaves: list[float]) -> Any:
    """Append the leaves that rows can reach, and give each row's place among them.

    Whole columns are compared, which is several times quicker than parting the rows at each split.
    """
    if not isinstance(tree, Split):
        leaves.append(tree)
        return np.min_scalar_type(len(leaves)).type(len(leaves) - 1)
    values = matrix[:, tree.term]
    is_high = values > tree.edge if tree.missing_is_low else ~(values <= tree.edge)
    if (count := np.count_nonzero(is_high)) in (0, len(values)):
        return _leaf_places(tree.high if count else tree.low, matrix, leaves)
    low, high = (_leaf_places(side, matrix, leaves) for side in (tree.low, tree.high))
    return np.maximum(low, is_high * high)  # the high side's leaves come later
