"""How surely a subgroup does worse than everyone else, from its sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.io.sources import Source
from evenhand.stats.arrays import Floats, share
from evenhand.stats.searching import skew_corrected

Sums = Mapping[str, Any]  # each a number, or an array with one for each subgroup


@dataclass(frozen=True)
class Contrast:
    """Subgroups less the rest, the error of that were they alike, and its normal score."""

    difference: Floats
    error: Floats
    score: Floats


@dataclass(frozen=True)
class Cases:
    """The rows that a metric is taken over.

    `frame` has their codes, `value`, `people` and `weight`; and may have `variance` and `cluster`.
    """

    source: Source
    frame: nw.LazyFrame[Any]
    signs: Sequence[int]
    is_binary: bool
    is_weighted: bool

    @cached_property
    def _columns(self) -> list[str]:
        return self.frame.collect_schema().names()

    @property
    def is_clustered(self) -> bool:
        return "cluster" in self._columns

    @cached_property
    def mean(self) -> float:
        total, weight = self._row(
            self.frame, total=nw.col("weight") * nw.col("value"), weight=nw.col("weight")
        ).values()
        return total / weight if weight else 0.0

    @cached_property
    def summands(self) -> dict[str, nw.Expr]:
        """What has to be summed over a subgroup. A sum that would repeat another is left out."""
        weight, people = nw.col("weight"), nw.col("people")
        excess = weight * (nw.col("value") - self.mean)
        found = {"people": people, "excess": excess}
        if self.is_weighted:
            found |= {"weight": weight, "weight2": weight * weight / people}
        if self.is_weighted or not self.is_binary:
            found["excess2"] = excess * excess / people
        if "variance" in self._columns:
            found["claimed"] = weight * weight / people * nw.col("variance")
        return found

    @cached_property
    def whole(self) -> dict[str, float]:
        """Everyone's sums, and the powers of the excess of each independent person or cluster."""
        excess, people, weight = self.summands["excess"], nw.col("people"), nw.col("weight")
        sums = self._row(self.frame, **self.summands | {"excess2": excess * excess / people})
        units = self.frame.select(each=excess / people, size=weight / people, units=people)
        if self.is_clustered:
            units = (
                self.frame.select("cluster", each=excess, size=weight)
                .group_by("cluster")
                .agg(nw.col("each", "size").sum())
            )
            units = units.with_columns(units=nw.lit(1.0, nw.Float64))
        each, count = nw.col("each"), nw.col("units")
        square = each * each * count
        powers = self._row(
            units,
            units=count,
            power2=square,
            power3=square * each,
            power4=square * each * each,
            size2=nw.col("size") * nw.col("size") * count,
        )
        return _filled(sums) | powers

    def contrast(self, sums: Sums) -> Contrast:
        """With clusters, the test is right only for `sums` that come from `measure`."""
        own, whole = _filled(sums), self.whole
        part = own["weight"] / whole["weight"]
        variance = self._variance(own, part)
        units = own.get("units", own["people"])
        # A sum over nearly half of everyone is symmetrical, whatever its terms are.
        shape = np.maximum(1 - 2 * part, 0) / np.sqrt(np.maximum(units * (1 - part), 1))
        scores, scale = [], np.maximum(own["weight"] * (1 - part), 1e-300)
        for sign in self.signs:
            # With two sides, a subgroup is worse only if it is further from 0 than everyone.
            short = own["weight"] * min(sign * self.mean, 0) if len(self.signs) > 1 else 0
            skew = self._skew(sign) * shape
            if "claimed" in own:  # rare outcomes are as skewed as counts are
                skew = np.maximum(
                    skew, np.sqrt(share(own["weight2"], own["people"] * variance, 0.0))
                )
            scores.append(
                skew_corrected(share(sign * own["excess"] + short, np.sqrt(variance), 0.0), skew)
            )
        return Contrast(own["excess"] / scale, np.sqrt(variance) / scale, np.max(scores, axis=0))

    def measure(self, marks: Sequence[nw.Expr]) -> dict[str, Floats]:
        """The sums over each set of marked rows; with clusters, those over its clusters too."""
        values = {
            f"{name} {at}": each * mark.cast(nw.Float64)
            for at, mark in enumerate(marks)
            for name, each in self.summands.items()
        }
        frame, names = self.frame, list(self.summands)
        if self.is_clustered:
            frame = frame.select("cluster", **values).group_by("cluster").agg(nw.col(*values).sum())
            values = {name: nw.col(name) for name in values}
            for at in range(len(marks)):
                excess = nw.col(f"excess {at}")
                size = nw.col(f"{'weight' if self.is_weighted else 'people'} {at}")
                values |= {
                    f"power2 {at}": excess * excess,
                    f"size2 {at}": size * size,
                    f"units {at}": (size > 0).cast(nw.Float64),
                }
            names += ["power2", "size2", "units"]
        found = self._row(frame, **values)
        return {
            name: np.array([found[f"{name} {at}"] for at in range(len(marks))]) for name in names
        }

    def _variance(self, own: Sums, part: Floats) -> Floats:
        """Of a subgroup's excess: the larger of what everyone's spread implies, and its own."""
        whole = self.whole

        def beside_the_rest(name: str) -> Floats:
            return np.asarray(
                own[name] * (1 - part) ** 2 + np.maximum(whole[name] - own[name], 0) * part**2
            )

        each = whole["excess2"] / whole["weight2"]
        variance = (
            beside_the_rest("claimed") if "claimed" in own else each * beside_the_rest("weight2")
        )
        if "excess2" in own:
            variance = np.maximum(variance, beside_the_rest("excess2"))
        if "power2" not in own:
            return variance
        pairs = whole["size2"] - whole["weight2"]
        shared = (
            max(whole["power2"] - whole["excess2"], 0) / pairs
            if pairs > 1e-9 * whole["weight2"]
            else 0
        )
        linked = variance + shared * np.maximum(
            beside_the_rest("size2") - beside_the_rest("weight2"), 0
        )
        return np.maximum(linked, beside_the_rest("power2"))

    def _skew(self, sign: int) -> float:
        """Of one person or cluster. Heavy tails of any kind count as skew, to be safe."""
        whole = self.whole
        if not (spread := whole["power2"] / whole["units"]):
            return 0.0
        skew = sign * whole["power3"] / whole["units"] / spread**1.5
        kurtosis = whole["power4"] / whole["units"] / spread**2 - 3
        is_two_point = self.is_binary and not (self.is_weighted or self.is_clustered)
        return float(max(skew, 0 if is_two_point else np.sqrt(max(kurtosis, 0))))

    def _row(self, frame: nw.LazyFrame[Any], **values: nw.Expr) -> dict[str, float]:
        found = self.source.collect(frame.select(**values).select(nw.all().sum()))
        return found.cast(pl.Float64).fill_null(0).row(0, named=True)


def _filled(sums: Sums) -> dict[str, Any]:
    return {"weight": sums["people"], "weight2": sums["people"], **sums}
