"""The grid that scores are cut on when there are too many to keep exactly.

It is the same for every batch, so tallies add. Between 0 and 1 a step is 1/512 in log-odds;
elsewhere it is about a two-thousandth of the score. Each level records the lowest and highest score
in it, so tied scores stay exact, and so do the counts at any level's edge.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.stats.arrays import Floats, run_starts, single_precision

MOST_EXACT_ROWS = 50_000

_STEPS = 512
_CROWDED = 0.01  # a level with a larger share of the rows is cut more finely
_FINER_LEVELS = 4096


def _position(score: nw.Expr) -> nw.Expr:
    square = score * score
    stretched = nw.when((score > 0) & (score < 1)).then(score / (1 - score))
    return stretched.otherwise(square * square).clip(1e-300, 1e300).log() * _STEPS


@dataclass(frozen=True)
class Grid:
    """The grid, with the user's thresholds as extra edges and any `crowded` steps subdivided."""

    thresholds: Sequence[float]
    reverse: bool
    crowded: Sequence[float] = ()
    subdivisions: float = 1

    def passed(self, score: nw.Expr) -> list[nw.Expr]:
        """For each threshold, 1 where the score is on its upper side."""
        sides = []
        for edge in self.thresholds:
            side, tied = (score > edge if self.reverse else score >= edge), single_precision(edge)
            if self.reverse and tied > edge:
                side &= score != tied
            elif not self.reverse and tied < edge:
                side |= score == tied
            sides.append(side.cast(nw.Int32))
        return sides

    def keys(self, score: nw.Expr) -> dict[str, nw.Expr]:
        """What an engine groups by. A missing score gives a missing key."""
        position = _position(score)
        step = position.floor().cast(nw.Int32)
        sides = [(score > 0).cast(nw.Int32), (score >= 1).cast(nw.Int32), *self.passed(score)]
        keys = {"level": sum(sides, step * (len(sides) + 1))}
        if self.crowded:
            inside = nw.when(step.is_in(self.crowded))
            keys["sublevel"] = inside.then((position * self.subdivisions).floor()).otherwise(0)
        return keys

    def refined(self, cells: pl.DataFrame) -> Grid | None:
        """A grid that is finer wherever these cells, cut on this one, are crowded."""
        levels = cells.group_by("low").agg(pl.col("high").max(), pl.col("rows").sum())
        crowded = levels.filter(
            pl.col("low") < pl.col("high"), pl.col("rows") > _CROWDED * pl.col("rows").sum()
        )
        if crowded.is_empty():
            return None
        ends = nw.from_native(crowded).select(
            low=_position(nw.col("low")), high=_position(nw.col("high"))
        )
        width = max(float((ends["high"] - ends["low"]).abs().sum()), 1e-6)
        steps = sorted({math.floor(position) for position in ends["low"]})
        return Grid(
            self.thresholds, self.reverse, steps, 2.0 ** int(math.log2(_FINER_LEVELS / width))
        )

    def recut(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Move cells that were cut differently, or not at all, onto common levels."""
        cells = cells.sort("low")
        low, high = _overlaps_joined(cells["low"].to_numpy(), cells["high"].to_numpy())
        cells = cells.with_columns(low=low, high=high)
        coarse = self._placed(cells)
        finer = self.refined(coarse)
        return finer._placed(cells) if finer else coarse

    def _placed(self, cells: pl.DataFrame) -> pl.DataFrame:
        keys = self.keys(nw.col("low"))
        return with_level_edges(nw.from_native(cells).with_columns(**keys).to_native(), list(keys))


def with_level_edges(cells: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Replace a grid's keys by each level's lowest and highest score, over all groups."""
    edges = pl.col("low").min().over(keys), pl.col("high").max().over(keys)
    return cells.with_columns(edges).drop(keys)


def _overlaps_joined(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    reach = np.maximum.accumulate(high)
    starts = run_starts(low) & (low > np.append(-np.inf, reach[:-1]))
    level = np.cumsum(starts) - 1
    return low[starts][level], reach[np.roll(starts, -1)][level]
