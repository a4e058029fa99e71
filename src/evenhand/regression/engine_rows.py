"""The same sums as queries, for DuckDB and Spark, from which only the sums come back."""

import math
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.regression.rows import Rows, Squares, columns_of, looked_up
from evenhand.stats.arrays import Floats, Ints, totals

_MOST_CELLS = 50_000  # that categories may be crossed into at once


@dataclass(frozen=True)
class EngineRows(Rows):
    def gram(self) -> tuple[Floats, Floats]:
        numbers, codes = columns_of(self.design)
        gram, weight = np.zeros((self.design.size,) * 2), nw.col("weight")
        pairs = list(combinations_with_replacement(range(len(numbers)), 2))
        products = {
            f"product{at}": weight * nw.col(numbers[a]) * nw.col(numbers[b])
            for at, (a, b) in enumerate(pairs)
        }
        by_group = self._sums(codes[:1], products | {"people": nw.col("people")})
        for name, (a, b) in zip(products, pairs, strict=True):
            gram[b, a] = by_group[name].sum()

        fits = math.prod(map(len, self.design.categories)) <= _MOST_CELLS or len(codes) == 1
        weighted = {name: weight * nw.col(name) for name in numbers}
        for crossed in [tuple(codes)] if fits else combinations(codes, 2):
            cells = self._sums(crossed, weighted | {"weight": weight})
            found = np.zeros_like(gram)
            for one, other in combinations_with_replacement(crossed, 2):
                np.add.at(
                    found,
                    (cells[other].to_numpy(), cells[one].to_numpy()),
                    cells["weight"].to_numpy(),
                )
            for name in crossed:
                np.add.at(
                    found[:, : len(numbers)],
                    cells[name].to_numpy(),
                    cells.select(numbers).to_numpy(),
                )
            gram = np.where(found != 0, found, gram)
        groups = self.design.groups
        people = totals(by_group["code0"].to_numpy() - groups[0], by_group["people"], len(groups))
        return gram + np.tril(gram, -1).T, people

    def squares(self, forms: Floats, products: Ints) -> Squares:
        values = self.frame.with_columns(
            **{f"form{at}": self._form(form) for at, form in enumerate(forms.T)}
        )

        def product(pair: Ints) -> nw.Expr:
            return nw.col(f"form{pair[0]}") * nw.col(f"form{pair[1]}")

        influences = {
            f"influence{at}": (product(one) + product(other)) * nw.col("weight")
            for at, (one, other) in enumerate(products)
        }
        if "cluster" in self.frame.collect_schema():
            units = (
                values.select("cluster", **influences)
                .group_by("cluster")
                .agg(nw.col(*influences).sum())
            )
            units = units.with_columns(people=nw.lit(1.0))
        else:
            units = values.select("people", **influences)
        squares = ((nw.col(name) * nw.col(name) / nw.col("people")).sum() for name in influences)
        *sums, count = self.source.collect(units.select(*squares, nw.col("people").sum())).row(0)
        return Squares(np.array(sums, dtype=np.float64), float(count))

    def _sums(self, keys: list[str] | tuple[str, ...], values: dict[str, nw.Expr]) -> pl.DataFrame:
        query = self.frame.select(*keys, **values).group_by(*keys).agg(nw.col(*values).sum())
        return self.source.collect(query).cast(dict.fromkeys(values, pl.Float64))

    def _form(self, form: Floats) -> nw.Expr:
        numbers, codes = columns_of(self.design)
        terms = [
            nw.col(name) * float(each) for name, each in zip(numbers, form, strict=False) if each
        ]
        for name, places in zip(codes, self.design.categories, strict=True):
            terms += [looked_up(name, places, form[places])] if form[places].any() else []
        return nw.sum_horizontal(terms) if terms else nw.lit(0.0, nw.Float64)
