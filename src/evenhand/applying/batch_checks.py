"""What only a whole batch can show: values unlike the fitted ones, and ids that are no ids."""

from collections import Counter

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.applying.rule import Rule
from evenhand.applying.usual import FeatureCheck, count_marks
from evenhand.errors import InputError
from evenhand.io.frames import as_text
from evenhand.io.sources import Source
from evenhand.messages import quantity

_MOST_CODES = 100  # a column with more values than this can be ids
_ROWS_A_CODE = 25
_FEW_CODES, _MANY_ROWS = 5, 200


class BatchCheck:
    """Is shown a batch piece by piece, or in its engine, and then says whether it can be taken."""

    def __init__(self, rule: Rule, id: str | None) -> None:
        self.rule, self.id, self.rows = rule, id, 0
        self.counts = {column: Counter[str]() for column in rule.scales}
        self.features = FeatureCheck(rule.usual)
        self.groups = [name for name in rule.columns if name not in (*rule.numbers, *rule.labels)]
        self.pairs: pl.DataFrame | None = None  # of ids and groups, while the ids are few

    def see(self, table: pl.DataFrame) -> None:
        self.rows += len(table)
        if self.features.usual:
            self.features.see(Source(table))
        for column, scale in self.rule.scales.items():
            marks = scale.marks(table[column].to_numpy())
            self.counts[column].update(
                {name: int(np.count_nonzero(each)) for name, each in marks.items()}
            )
        if self.id and table[self.id].head(4 * _MOST_CODES).n_unique() > _MOST_CODES:
            self.id = None
        if self.id:
            self._see_pairs(table.select(table[name] for name in [self.id, *self.groups]))

    def see_in_engine(self, source: Source) -> None:
        marks = {column: each.marks(nw.col(column)) for column, each in self.rule.scales.items()}
        self.rows = count_marks(source, marks, self.counts)
        self.features.see(source)
        if self.id:
            first = source.frame.head(4 * _MOST_CODES).select(nw.col(self.id).n_unique())
            if (source.collect(first).item() or 0) <= _MOST_CODES:
                pairs = source.frame.select(self.id, *self.groups).unique()
                self._see_pairs(source.collect(pairs.head(_MOST_CODES**2)))

    def conclude(self) -> None:
        for column, scale in self.rule.scales.items():
            scale.check(column, self.rows, self.counts[column])
        self.features.conclude(self.rows)
        if not self.id or self.pairs is None:
            return
        codes = self.pairs[self.id].n_unique()
        # A few people can have many rows each, but one person is in one group.
        spans_groups = len(self.pairs) > codes and self.rows >= _ROWS_A_CODE * max(codes, 2)
        if spans_groups or (codes <= _FEW_CODES and self.rows >= _MANY_ROWS):
            raise InputError(
                f"Column {self.id!r} has only {quantity(codes, 'value')} in {self.rows:,} rows, "
                "so it is no `id`: everyone with one value would share a draw. Name a column "
                "that tells people apart."
            )

    def _see_pairs(self, table: pl.DataFrame) -> None:
        pairs = pl.DataFrame([as_text(column) for column in table.unique()])
        self.pairs = pairs if self.pairs is None else pl.concat([self.pairs, pairs]).unique()
        if self.pairs.to_series().n_unique() > _MOST_CODES:
            self.id = None
