"""Vectors of words, items or users, from a file or a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.headers import folded
from evenhand.io.sources import read_table
from evenhand.io.validation import refuse_cells
from evenhand.messages import listing
from evenhand.rec.data.ids import look_up
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.cells import AFTER_THE_LOG, read_ids, read_numbers, served_times
from evenhand.rec.data.readers.lines import read_lines
from evenhand.rec.data.readers.roles import TableReader, place
from evenhand.rec.data.visits import Logged, visits_at
from evenhand.rec.evaluation.ranking import Vectors

WORD_LIST_SUFFIXES = (".txt", ".vec")


@dataclass(frozen=True, eq=False)
class VectorTable:
    """A table of ids and vectors, whose numbers are read only when they are asked for."""

    where: str
    ids: pl.Series
    times: pl.Series | None  # as they were written
    cells: pl.DataFrame

    def wanted(self, ids: pl.Series | None) -> pl.Series:
        """Mark the rows of these ids, of which there must be some, and none twice at one time."""
        keep = self.ids.is_not_null() if ids is None else self.ids.is_in(ids.implode())
        if not keep.any():
            raise InputError(
                f"No {self.ids.name} in {self.where} is in this log; it has "
                f"{listing(self.ids.head(3))}. Check the file."
            )
        is_repeated = pl.DataFrame(self.keys()).is_duplicated() & keep
        if (repeated := self.ids.filter(is_repeated).unique().sort()).len():
            raise InputError(
                f"In {self.where}, {listing(repeated, 5)} come twice. Keep one row for each."
            )
        return keep

    def keys(self) -> list[pl.Series]:
        return [self.ids] if self.times is None else [self.ids, self.times]

    def numbers(self, keep: pl.Series) -> Vectors:
        if packed := [column for column in self.cells if folded(column.name) == "vector"]:
            return _unpacked(packed[0], keep, self.where)
        # By name, v2 before v10, so that a file with its columns moved gives the same vectors.
        names = sorted(self.cells.columns, key=lambda name: (len(name), folded(name)))
        numbers = [read_numbers(self.cells[name], self.where).filter(keep) for name in names]
        return pl.DataFrame(numbers).to_numpy(order="c").astype(np.float32)


def open_vectors(data: Any, key: str, time: str | None = None) -> VectorTable:
    """Open a table with the column `key`, and either `vector` or one column for each number.

    A .txt or .vec file has an id and its numbers on each line, as GloVe and fastText publish them.
    """
    where = place(data, f"the {key} vectors")
    if where.endswith(WORD_LIST_SUFFIXES):
        table = _word_list(Path(data), key)
    else:
        table = read_table(data, required=[key])
    times = next((each for each in table if time and folded(each.name) == folded(time)), None)
    cells = table.drop(key) if times is None else table.drop(key, times.name)
    if cells.is_empty():
        raise InputError(f"There are no vectors in {where}. Give the columns {key} and vector.")
    return VectorTable(where, read_ids(table[key], where).alias(key), times, cells)


def read_vectors(data: Any, key: str, wanted: pl.Series | None = None) -> tuple[pl.Series, Vectors]:
    """Return distinct ids, and the vector of each; only of those `wanted`, if that is given."""
    table = open_vectors(data, key)
    keep = table.wanted(wanted)
    return table.ids.filter(keep), table.numbers(keep)


def read_user_vectors(data: Any, log: ClickLog, reader: TableReader) -> Logged[Vectors]:
    """Return the vectors of a log's users: one each, or one for each time."""
    table = open_vectors(data, reader.columns.user, reader.columns.time)
    keep = table.wanted(log.users["user"])
    if strangers := table.ids.filter(~keep).n_unique():
        reader.notes.append(
            f"{strangers:,} users in {table.where} are not in the log, and were left out."
        )
    users = look_up(table.ids.filter(keep), log.users["user"]).to_numpy()
    times = np.full(len(users), AFTER_THE_LOG)
    if table.times is not None:
        times = served_times(table.times, log, table.where).filter(keep).to_numpy()
    order = np.lexsort((-times, users))
    return Logged(visits_at(log, users[order], times[order]), table.numbers(keep)[order])


def _word_list(path: Path, key: str) -> pl.DataFrame:
    lines = read_lines(path)["text"].str.strip_chars(" \t\r")
    if lines.head(1).str.contains(r"^\d+ \d+$").any():  # fastText starts with its two sizes
        lines = lines[1:]
    table = lines.str.splitn(" ", 2).struct.rename_fields([key, "vector"]).struct.unnest()
    # Some published lists give a vector to a kind of space, which no title has as a word.
    return table.filter(pl.col(key).str.contains(r"\S"))


def _unpacked(cells: pl.Series, keep: pl.Series, where: str) -> Vectors:
    lists = cells.filter(keep)
    if not lists.dtype.is_nested():
        lists = lists.cast(pl.String).str.extract_all(r"[^\s,;\[\]]+")
    lists = lists.cast(pl.List(pl.Float32), strict=False)
    width = max(1, *lists.list.len().fill_null(0).mode())
    finite = lists.list.eval(pl.element().is_finite().fill_null(False)).list.all()
    bad = ~((lists.list.len() == width) & finite).fill_null(False)
    bad = (keep & False).scatter(keep.arg_true(), bad)
    refuse_cells(cells, bad, f"not {width} numbers", "Correct or remove those rows.", where)
    return lists.list.to_array(width).to_numpy(writable=True)
