"""Rows of unequal length, held as one flat array."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    values: NDArray[Any]
    offsets: Indices

    @classmethod
    def of_lengths(cls, values: NDArray[Any], lengths: NDArray[Any]) -> Self:
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def of_rows(cls, values: NDArray[Any], rows: NDArray[Any], count: int) -> Self:
        """Group values that are already sorted by their row."""
        return cls.of_lengths(values, np.bincount(rows, minlength=count))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> Indices:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> Indices:
        """The place of each value within its row."""
        return np.arange(len(self.values)) - self.offsets[self.rows]

    def take(self, rows: Indices, start: Indices | int = 0, end: Indices | None = None) -> Ragged:
        """Select rows, each cut to `[start:end]`."""
        lengths = (self.lengths[rows] if end is None else end) - start
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        shift = np.repeat(self.offsets[rows] + start - offsets[:-1], lengths)
        return Ragged(self.values[np.arange(offsets[-1]) + shift], offsets)

    def where(self, keep: NDArray[np.bool_]) -> Ragged:
        """Keep some values, and every row."""
        return Ragged.of_rows(self.values[keep], self.rows[keep], len(self))

    def head(self, count: int) -> Ragged:
        return self.where(self.positions < count)

    def places_among(self, chosen: Indices) -> Ragged:
        """Replace each value by its place in `chosen`, and drop those that have none."""
        places = np.full(max(self.values.max(initial=0), chosen.max(initial=0)) + 1, -1)
        places[chosen] = np.arange(len(chosen))
        found = places[self.values]
        return Ragged.of_rows(found[found >= 0], self.rows[found >= 0], len(self))

    def distinct(self) -> Ragged:
        """Sort each row, and drop its repeats."""
        stride = self.values.max(initial=0) + 1
        rows, values = np.divmod(np.unique(self.rows * stride + self.values), stride)
        return Ragged.of_rows(values, rows, len(self))

    def places_in(self, other: Ragged) -> Indices:
        """Find each value's position in the same row of `other`, or -1."""
        stride = max(self.values.max(initial=0), other.values.max(initial=0)) + 1
        wanted = self.rows * stride + self.values
        # The last key is beyond every other, so that each search lands on one.
        keys = np.append(other.rows * stride + other.values, len(self) * stride)
        order = np.argsort(keys, kind="stable")
        found = order[np.searchsorted(keys[order], wanted)]
        places: Indices = np.where(keys[found] == wanted, np.append(other.positions, -1)[found], -1)
        return places

    def within(self, other: Ragged) -> NDArray[np.bool_]:
        return self.places_in(other) >= 0

    def padded(self, width: int | None = None) -> NDArray[Any]:
        """Lay the rows out as a matrix, with zeros after each row's end."""
        width = int(self.lengths.max(initial=0)) if width is None else width
        matrix = np.zeros((len(self), width), self.values.dtype)
        matrix[self.rows, self.positions] = self.values
        return matrix


def spans(count: int, size: int) -> list[Indices]:
    """Cut `range(count)` into consecutive runs of at most `size`."""
    return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]
