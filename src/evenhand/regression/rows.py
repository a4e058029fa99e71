"""The few sums that a linear model needs, from rows in memory or streamed through it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.counting.grid import Grid
from evenhand.io.lazy import with_uniform
from evenhand.io.sources import Source
from evenhand.regression.batch import Batch
from evenhand.regression.design import Design
from evenhand.stats.arrays import Floats, Ints, totals

_CELLS = 2_000_000  # in the arrays of one step


class Squares(NamedTuple):
    """Sums of squared influences over independent units, and how many units there are."""

    sums: Floats
    units: float


class Amounts(NamedTuple):
    """How much weight each group has at each amount."""

    group: Ints
    amount: Floats
    weight: Floats


def columns_of(design: Design) -> tuple[list[str], list[str]]:
    """The names of a design's numbers and codes, in the frame that rows are read from."""
    return [f"number{at}" for at in range(len(design.numbers))], [
        f"code{at}" for at in range(len(design.codes))
    ]


def looked_up(column: str, places: Ints, values: Floats) -> nw.Expr:
    return nw.col(column).replace_strict(
        places.tolist(), values.tolist(), default=0.0, return_dtype=nw.Float64
    )


def batch_of(table: pl.DataFrame, design: Design) -> Batch:
    numbers, codes = columns_of(design)
    cluster = (
        table["cluster"].rank("dense").to_numpy().astype(np.int64)
        if "cluster" in table.columns
        else None
    )
    return Batch(
        table.select(numbers).to_numpy(order="c"),
        table.select(codes).to_numpy(order="c").astype(np.int32, copy=False),
        design.size,
        table["people"].to_numpy(),
        table["weight"].to_numpy(),
        cluster,
    )


@dataclass(frozen=True)
class Rows(ABC):
    """`frame` has `columns_of(design)`, people and weight; and may have amount, cluster, part."""

    source: Source
    frame: nw.LazyFrame[Any]
    design: Design

    @abstractmethod
    def gram(self) -> tuple[Floats, Floats]:
        """The weighted sums of products of all terms, and the people in each group."""

    @abstractmethod
    def squares(self, forms: Floats, products: Ints) -> Squares:
        """For influences that are each a sum of two products of linear forms of the terms.

        `forms` is shaped (terms, forms), and `products` (influences, 2, 2).
        """

    def sample(self, rates: Floats, seed: int) -> Batch:
        """About these shares of each group's people, with a row for each."""
        chance = looked_up("code0", self.design.groups, rates) * nw.col("people")
        drawn = with_uniform(self.frame, "draw", seed).filter(nw.col("draw") < chance)
        batch = batch_of(self.source.collect(drawn), self.design)
        people = np.maximum(batch.people * rates[batch.group], 1)
        return replace(
            batch, people=people, weight=batch.weight / batch.people * people
        ).written_out()

    def amounts(self) -> Amounts:
        """Those within a step of the grid, about a two-thousandth of an amount, are pooled."""
        amount, weight = nw.col("amount"), nw.col("weight")
        cells = self.frame.select(
            "code0", "weight", **Grid((), False).keys(amount), total=amount * weight
        )
        found = self.source.collect(
            cells.group_by("code0", "level").agg(nw.col("weight", "total").sum())
        )
        group = found["code0"].to_numpy() - self.design.groups[0]
        return Amounts(
            group, (found["total"] / found["weight"]).to_numpy(), found["weight"].to_numpy()
        )

    def parts(self, codes: Sequence[int]) -> Iterator[Rows]:
        return (replace(self, frame=self.frame.filter(nw.col("part") == code)) for code in codes)

    def whole(self) -> Batch:
        return batch_of(self.source.collect(self.frame), self.design)


@dataclass(frozen=True)
class StreamedRows(Rows):
    """Rows that Polars holds or reads. They are multiplied out in NumPy, a piece at a time."""

    def gram(self) -> tuple[Floats, Floats]:
        gram, people = np.zeros((self.design.size,) * 2), np.zeros(len(self.design.groups))
        for table in self._tables(0):
            batch = batch_of(table.drop("cluster", strict=False), self.design)
            gram += batch.gram(batch.weight)
            people += totals(batch.group, batch.people, len(people))
        return gram, people

    def squares(self, forms: Floats, products: Ints) -> Squares:
        sums, units, pieces = np.zeros(len(products)), 0.0, []
        for table in self._tables(len(products) + forms.shape[1]):
            batch = batch_of(table, self.design)
            values = np.ascontiguousarray(batch.times(forms).T)
            influence = np.array(
                [values[a] * values[b] + values[c] * values[d] for (a, b), (c, d) in products]
            )
            found = batch.by_unit(influence.T)
            if batch.cluster is None:
                sums, units = sums + np.einsum("ij,ij->j", found, found), units + batch.people.sum()
            else:
                pieces.append(
                    pl.DataFrame(found, orient="row").with_columns(table["cluster"].unique().sort())
                )
        if not pieces:
            return Squares(sums, units)
        clusters = pl.concat(pieces).group_by("cluster").sum().drop("cluster")
        return Squares(np.array(clusters.select(pl.all().pow(2).sum()).row(0)), len(clusters))

    def _tables(self, wider_by: int) -> Iterator[pl.DataFrame]:
        rows = max(_CELLS // (len(self.design.numbers) + len(self.design.codes) + wider_by), 100)
        return self._pieces(rows)

    def _pieces(self, rows: int) -> Iterator[pl.DataFrame]:
        return (
            each for each in self.frame.to_native().collect_batches(chunk_size=rows) if len(each)
        )


@dataclass(frozen=True)
class HeldRows(StreamedRows):
    """Rows few enough to have been worked out once, into `table`."""

    table: pl.DataFrame

    def amounts(self) -> Amounts:
        group = self.table["code0"].to_numpy() - self.design.groups[0]
        return Amounts(group, self.table["amount"].to_numpy(), self.table["weight"].to_numpy())

    def parts(self, codes: Sequence[int]) -> Iterator[Rows]:
        tables = self.table.partition_by("part", as_dict=True)
        return (replace(self, table=tables[(code,)]) for code in codes)

    def whole(self) -> Batch:
        return batch_of(self.table, self.design)

    def _pieces(self, rows: int) -> Iterator[pl.DataFrame]:
        return self.table.iter_slices(rows)
