"""Vectors of words, items or users, from a file or a table."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.headers import folded
from evenhand.io.sources import read_table
from evenhand.io.validation import refuse_cells
from evenhand.messages import listing
from evenhand.rec.data.readers.cells import read_ids, read_numbers
from evenhand.rec.data.readers.lines import read_lines
from evenhand.rec.evaluation.ranking import Vectors

WORD_LIST_SUFFIXES = (".txt", ".vec")


def read_vectors(data: Any, key: str, wanted: pl.Series | None = None) -> tuple[pl.Series, Vectors]:
    """Return distinct ids, and the vector of each; only of those `wanted`, if that is given.

    A table has the column `key`, and either `vector` or one column for each number. A .txt or .vec
    file has an id and its numbers on each line, as GloVe and fastText publish them.
    """
    where = os.fspath(data) if isinstance(data, str | os.PathLike) else f"the {key} vectors"
    if where.endswith(WORD_LIST_SUFFIXES):
        table = _word_list(Path(data), key)
    else:
        table = read_table(data, required=[key])
    ids, table = read_ids(table[key], where), table.drop(key)
    if table.is_empty():
        raise InputError(f"There are no vectors in {where}. Give the columns {key} and vector.")
    keep = ids.is_not_null() if wanted is None else ids.is_in(wanted.implode())
    if not keep.any():
        raise InputError(
            f"No {key} in {where} is in this log; it has {listing(ids.head(3))}. Check the file."
        )
    if (repeated := ids.filter(ids.is_duplicated() & keep).unique().sort()).len():
        raise InputError(f"In {where}, {listing(repeated, 5)} come twice. Keep one row for each.")
    packed = [column for column in table if folded(column.name) == "vector"]
    if packed:
        return ids.filter(keep), _unpacked(packed[0], keep, where)
    # By name, v2 before v10, so that a file with its columns moved gives the same vectors.
    names = sorted(table.columns, key=lambda name: (len(name), folded(name)))
    numbers = pl.DataFrame([read_numbers(table[name], where).filter(keep) for name in names])
    return ids.filter(keep), numbers.to_numpy(order="c").astype(np.float32)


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
