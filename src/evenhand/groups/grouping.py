"""Which group a row is in: unknown values, bins, merges and intersections."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import narwhals as nw
import polars as pl

from evenhand.groups.values import spelling, value_key
from evenhand.io.missing import MACHINE_MARKS

UNKNOWN_ANYWHERE = ("?", "unknown", *MACHINE_MARKS)
_DECLINED = (  # as forms record it
    "not specified",
    "unspecified",
    "not stated",
    "not reported",
    "not provided",
    "not disclosed",
    "undisclosed",
    "no answer",
    "refused",
    "declined",
    "decline to answer",
    "declined to answer",
    "decline to state",
    "declined to state",
    "decline to self-identify",
    "decline to self identify",
    "declined to self-identify",
    "prefer not to say",
    "prefer not to answer",
    "prefer not to disclose",
    "choose not to disclose",
    "i do not wish to answer",
    "i don't wish to answer",
    "i do not wish to self-identify",
)
UNKNOWN_VALUES = (*UNKNOWN_ANYWHERE, *_DECLINED)
NOT_A_NUMBER_BIN = -1  # the bin of a cell that holds other text


Keys = tuple[str, ...]


def joined(parts: Iterable[str]) -> str:
    """Name an intersection, of columns or of groups."""
    names = list(parts)
    return " × ".join(repr(name) if "×" in name and len(names) > 1 else name for name in names)


@dataclass(frozen=True)
class Group:
    """One group: its value in each column as shown, and as matched. Unknown has no keys."""

    parts: tuple[str, ...]
    keys: Keys | None

    @cached_property
    def name(self) -> str:
        return self.parts[0] if self.keys is None else joined(self.parts)


def unknown_name(known: Iterable[str]) -> str:
    return "(missing)" if any(name.lower() == "unknown" for name in known) else "unknown"


def unknown_group(known: Sequence[Group], columns: int) -> Group:
    return Group((unknown_name(group.name for group in known),) * columns, None)


@dataclass(frozen=True)
class Grouping:
    """The group columns, and how their values are read.

    `bins` maps a numeric column to its edges. `merge` maps a column to new names and the values
    that each stands for. A row is in the unknown group when any column is empty or `unknown`.
    """

    columns: tuple[str, ...]
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)
    merge: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    unknown: Sequence[str] = UNKNOWN_VALUES

    def expression(self, column: str) -> nw.Expr:
        """What an engine groups by: the value itself, or the index of its bin."""
        if column not in self.bins:
            return nw.col(column)
        number = nw.col(column).fill_nan(None)
        first, *others = ((number >= edge).cast(nw.Int32) for edge in self.bins[column])
        infinite = nw.when(number.abs() == float("inf")).then(nw.lit(NOT_A_NUMBER_BIN))
        return infinite.otherwise(sum(others, first))

    def values(self, column: pl.Series) -> pl.Series:
        """`expression`, for a column in memory."""
        if column.name not in self.bins:
            return column
        binned = nw.from_native(column.to_frame()).select(self.expression(column.name))
        return binned.to_polars().to_series().alias(column.name)

    def part(self, column: str, value: object) -> str | None:
        """The name for one value of `expression(column)`, or None when it is unknown."""
        name = spelling(value)
        if name and column in self.bins:
            name = self.bin_names(column)[int(name)]
        key = name.lower()
        if key in self._merged.get(column, ()):
            return self._merged[column][key]
        if column not in self.columns and key in _DECLINED:
            return name  # in another column, such as a status, these are ordinary values
        return name if key and key not in self._unknown_keys else None

    def keys(self, values: Sequence[object]) -> Keys | None:
        """The `Group.keys` for one row's values of the expressions."""
        parts = [self.part(*each) for each in zip(self.columns, values, strict=True)]
        return None if None in parts else tuple(map(value_key, parts))

    def bin_names(self, column: str) -> list[str]:
        edges = [f"{edge:.15g}" for edge in self.bins[column]]
        between = [f"{low} to under {high}" for low, high in pairwise(edges)]
        return [f"under {edges[0]}", *between, f"{edges[-1]} and over"]

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": list(self.columns),
            "bins": {column: list(edges) for column, edges in self.bins.items()},
            "merge": {
                column: {name: list(values) for name, values in names.items()}
                for column, names in self.merge.items()
            },
            "unknown": list(self.unknown),
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Grouping:
        return cls(
            tuple(document["columns"]), document["bins"], document["merge"], document["unknown"]
        )

    @cached_property
    def _merged(self) -> dict[str, dict[str, str]]:
        return {
            column: {value_key(value): name for name, values in names.items() for value in values}
            for column, names in self.merge.items()
        }

    @cached_property
    def _unknown_keys(self) -> set[str]:
        return set(map(value_key, self.unknown))
