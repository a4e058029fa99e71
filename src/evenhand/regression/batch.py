"""Rows of a design in memory. Dummies are never written out, so levels cost nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from evenhand.stats.arrays import Floats, Ints, generator


@dataclass(frozen=True)
class Batch:
    """`numbers` and `codes` have a row for each row. `weight` includes the count of `people`."""

    numbers: Floats
    codes: NDArray[np.int32]
    size: int
    people: Floats
    weight: Floats
    cluster: Ints | None

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def target(self) -> Floats:
        return self.numbers[:, 0]

    @property
    def group(self) -> Ints:
        return np.asarray(self.codes[:, 0] - self.numbers.shape[1], dtype=np.int64)

    def take(self, rows: Any) -> Self:
        cluster = None if self.cluster is None else self.cluster[rows]
        return type(self)(
            self.numbers[rows],
            self.codes[rows],
            self.size,
            self.people[rows],
            self.weight[rows],
            cluster,
        )

    def written_out(self) -> Self:
        """A row for each person, so that those who share a row can fall in different folds."""
        if (self.people == 1).all():
            return self
        repeats = np.maximum(np.rint(self.people), 1).astype(np.int64)
        each = replace(self, people=self.people / repeats, weight=self.weight / repeats)
        return each.take(np.arange(len(self)).repeat(repeats))

    def folds(self, count: int, seed: int) -> Ints:
        """Each row's fold. A cluster stays whole."""
        units = (
            np.arange(len(self))
            if self.cluster is None
            else np.unique(self.cluster, return_inverse=True)[1]
        )
        return np.asarray(generator(seed).permutation(units.max() + 1)[units] % count)

    def times(self, forms: Floats) -> Floats:
        """Z @ forms."""
        return np.asarray(self.numbers @ forms[: self.numbers.shape[1]] + self._dummies @ forms)

    def summed(self, values: Floats) -> Floats:
        """Zᵀ @ values."""
        sums: Floats = self._dummies.T @ values
        sums[: self.numbers.shape[1]] = self.numbers.T @ values
        return sums

    def gram(self, weight: Floats) -> Floats:
        """Zᵀ diag(weight) Z."""
        count, gram = self.numbers.shape[1], np.zeros((self.size, self.size))
        gram[:, :count] = self.summed(self.numbers * weight[:, None])
        for one, other in combinations_with_replacement(self.codes.T, 2):
            (top, bottom), (left, right) = ((each.min(), each.max() + 1) for each in (other, one))
            index = (other - top).astype(np.int64) * (right - left) + (one - left)
            block = np.bincount(index, weight, (bottom - top) * (right - left))
            gram[top:bottom, left:right] = block.reshape(bottom - top, -1)
        return np.tril(gram) + np.tril(gram, -1).T

    def by_unit(self, influence: Floats) -> Floats:
        """Weighted influences, as those of independent people or clusters."""
        if self.cluster is None:
            scale: Floats = self.weight / np.sqrt(self.people)
            weighted: Floats = influence * scale[:, None]
            return weighted
        unit = np.unique(self.cluster, return_inverse=True)[1]
        return np.asarray(sparse.csr_array((self.weight, (unit, np.arange(len(self))))) @ influence)

    @cached_property
    def _dummies(self) -> Any:
        rows, each = self.codes.shape
        parts = np.ones(rows * each), self.codes.ravel(), np.arange(0, rows * each + 1, each)
        return sparse.csr_array(parts, (rows, self.size))
