"""Sums for every candidate subgroup, from a few tables of counts that the engine makes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.explaining.subgroups.conditions import Condition, Feature
from evenhand.io.sources import Source
from evenhand.stats.arrays import Floats, Ints, totals

Rule = tuple[tuple[int, int], ...]  # for each condition, its feature and its place in that feature

_MOST_BLOCK_CELLS = 250_000


@dataclass(frozen=True)
class Candidates:
    """Every rule of up to `depth` conditions on different features, in one fixed order."""

    features: Sequence[Feature]
    depth: int

    @cached_property
    def subsets(self) -> list[tuple[int, ...]]:
        usable = [at for at, each in enumerate(self.features) if each.conditions]
        return [
            subset for size in range(1, self.depth + 1) for subset in combinations(usable, size)
        ]

    @cached_property
    def starts(self) -> Ints:
        """Where each subset's rules start; and last, how many rules there are."""
        return np.cumsum([0, *(math.prod(self.shape(each)) for each in self.subsets)])

    @cached_property
    def lengths(self) -> Ints:
        """Each rule's number of conditions."""
        return np.repeat(list(map(len, self.subsets)), np.diff(self.starts))

    def shape(self, subset: Sequence[int]) -> list[int]:
        return [len(self.features[at].conditions) for at in subset]

    def rule(self, place: int) -> Rule:
        at = int(np.searchsorted(self.starts, place, "right")) - 1
        subset = self.subsets[at]
        return tuple(
            zip(
                subset,
                map(int, np.unravel_index(place - self.starts[at], self.shape(subset))),
                strict=True,
            )
        )

    def conditions(self, rule: Rule) -> list[Condition]:
        return [self.features[feature].conditions[at] for feature, at in rule]

    def holds(self, rule: Rule) -> nw.Expr:
        levels = (
            (feature, np.flatnonzero(self.features[feature].covers[at])) for feature, at in rule
        )
        return nw.all_horizontal(
            (
                nw.col(f"code{feature}").is_between(int(own[0]), int(own[-1]))
                for feature, own in levels
            ),
            ignore_nulls=True,
        )

    def summed(self, subset: Sequence[int], cube: Floats) -> Floats:
        """From sums by level, shaped (*levels, values), to sums by rule, shaped (rules, values)."""
        for axis, feature in enumerate(subset):
            covers, shape = self.features[feature].covers.astype(cube.dtype), cube.shape
            flat = cube.reshape(math.prod(shape[:axis]), shape[axis], -1)
            cube = (covers @ flat).reshape(*shape[:axis], len(covers), *shape[axis + 1 :])
        return cube.reshape(-1, cube.shape[-1])


def candidate_sums(
    source: Source,
    frame: nw.LazyFrame[Any],
    candidates: Candidates,
    values: Mapping[str, nw.Expr],
    rows: int,
) -> dict[str, Floats]:
    """Each value's sum over each rule's rows. One query serves a whole block of features."""
    features, sums = candidates.features, np.zeros((candidates.starts[-1], len(values)))
    places = {subset: at for at, subset in enumerate(candidates.subsets)}
    for block, subsets in _blocks(candidates, min(_MOST_BLOCK_CELLS, max(rows, 1000))):
        shape, cell = [features[at].levels for at in block], nw.lit(0, nw.Int32)
        for at, count in zip(block, shape, strict=True):
            cell = cell * count + nw.col(f"code{at}").cast(nw.Int32)
        found = source.collect(
            frame.select(cell=cell, **values).group_by("cell").agg(nw.col(*values).sum())
        )
        codes = dict(zip(block, np.unravel_index(found["cell"].to_numpy(), shape), strict=True))
        own = [found[name].cast(pl.Float64).to_numpy() for name in values]
        for subset in subsets:
            levels = [features[at].levels for at in subset]
            index = np.ravel_multi_index([codes[at] for at in subset], levels)
            cube = np.column_stack([totals(index, each, math.prod(levels)) for each in own])
            start = candidates.starts[places[subset]]
            sums[start : candidates.starts[places[subset] + 1]] = candidates.summed(
                subset, cube.reshape(*levels, -1)
            )
    return dict(zip(values, sums.T, strict=True))


def _blocks(
    candidates: Candidates, most_cells: int
) -> Iterator[tuple[list[int], list[tuple[int, ...]]]]:
    """Cover the subsets, greedily, with sets of features that cross into few enough cells."""
    levels = [each.levels for each in candidates.features]
    left = dict.fromkeys(candidates.subsets[::-1])

    def gain(block: list[int], feature: int) -> int:
        others = (each for size in range(candidates.depth) for each in combinations(block, size))
        return sum(tuple(sorted((*each, feature))) in left for each in others)

    while left:
        block = list(next(iter(left)))
        while True:
            room = most_cells // math.prod(levels[at] for at in block)
            gains = {
                at: gain(block, at)
                for at, count in enumerate(levels)
                if count <= room and at not in block
            }
            if not any(gains.values()):
                break
            block.append(max(gains, key=gains.__getitem__))
        inside = (
            each
            for size in range(1, candidates.depth + 1)
            for each in combinations(sorted(block), size)
        )
        covered = [each for each in inside if each in left]
        for each in covered:
            del left[each]
        yield block, covered
