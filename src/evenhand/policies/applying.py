"""A policy or a calibrator at work on new rows, in whatever holds them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe

from evenhand.data.headers import folded
from evenhand.data.sources import Source, open_source, read_table
from evenhand.data.storage import PathLike
from evenhand.data.writing import extend_file, write_table
from evenhand.errors import InputError
from evenhand.policies.draws import decisions, draws_of, id_flaws, id_text
from evenhand.policies.lookup import Lookup, UnusableRowError
from evenhand.policies.rule import Rule
from evenhand.policies.vetting import vet
from evenhand.stats.arrays import Flags, Floats

_SCALARS = (str, int, float, np.generic, type(None))


class Applier:
    """Applies a rule. With a seed it is a policy's, and decides; without, it is a calibrator's."""

    def __init__(self, rule: Rule, seed: int | None) -> None:
        self.lookup = Lookup(rule)
        self.seed = seed
        self.needs_id = seed is not None and rule.needs_draws

    def values(self, rows: Any, id: str | None = None) -> tuple[Floats, Flags]:
        """Each row's probability and decision. Without an id, only certainties are positive."""
        if (person := _person(rows)) is not None:
            if (values := self._of_person(person, id)) is not None:
                return values
            rows = {name: [value] for name, value in person.items()}
        source = self._open(rows, id)
        table = source.collect(source.frame) if source.eager is None else source.eager
        try:
            return self._of_table(table, id)
        except UnusableRowError:
            self._explain(source, id)

    def apply(
        self, rows: Any, id: str | None, out: PathLike | None, prefix: str, sheet: str | None
    ) -> Any:
        """`rows` with the added columns; or, when they are written to `out`, their number."""
        id, names = self.drawn_on(id), self.added(prefix)
        if _is_files(rows):
            if out is not None:
                return self._extend_file(rows, id, out, names, sheet)
            rows = read_table(rows, sheet=sheet)
        frame = nw.from_native(rows, pass_through=True) if _is_plain_frame(rows) else rows
        if isinstance(frame, nw.LazyFrame):
            raise NotImplementedError
        values = dict(zip(names, self.values(rows, id), strict=False))
        extended = _extended(rows, values)
        if out is None:
            return extended
        write_table(table := read_table(extended), out)
        return table.height

    def drawn_on(self, id: str | None) -> str | None:
        """The column that draws are made on, or None when there are none to make."""
        if not self.needs_id:
            return None
        if id is None:
            raise InputError(
                "This policy leaves some decisions to chance, and a person's draw is made from "
                "their id, so that it is the same every time. Name the column of ids with `id`."
            )
        if not isinstance(id, str):
            raise InputError(f"`id` has to be the name of a column, not a {type(id).__name__}.")
        if folded(id) in map(folded, self.lookup.columns):
            raise InputError(
                f"The policy decides on column {id!r}, so it cannot also be the `id`: everyone "
                "with one value would share a draw. Name a column that tells people apart."
            )
        return id

    def added(self, prefix: str) -> list[str]:
        """The names of the columns that are added."""
        names = ["calibrated"] if self.seed is None else ["probability", "decision"]
        return [prefix + name for name in names]

    def _open(self, rows: Any, id: str | None, sheet: str | None = None) -> Source:
        return open_source(rows, self._columns(id), numbers=self.lookup.numbers, sheet=sheet)

    def _columns(self, id: str | None) -> list[str]:
        return list(dict.fromkeys(self.lookup.columns + ([] if id is None else [id])))

    def _of_table(self, table: pl.DataFrame, id: str | None) -> tuple[Floats, Flags]:
        probability = self.lookup.of_table(table)
        if id is None or self.seed is None:
            return probability, probability >= 1
        ids = nw.from_native(table.select(table[id]))
        if any(ids.select(flaw.any()).item() for flaw in id_flaws(id, ids.schema[id]).values()):
            raise UnusableRowError
        return probability, decisions(probability, self.seed, table[id])

    def _of_person(self, person: Mapping[str, Any], id: str | None) -> tuple[Floats, Flags] | None:
        if (probability := self.lookup.of_person(person)) is None:
            return None
        if id is None or self.seed is None:
            return probability, probability >= 1
        if type(person.get(id)) not in (str, int, np.int64) or not (text := id_text(person[id])):
            return None
        return probability, draws_of(self.seed, [text]) < probability

    def _extend_file(
        self, files: Any, id: str | None, out: PathLike, names: list[str], sheet: str | None
    ) -> int:
        def compute(batch: pl.DataFrame) -> pl.DataFrame:
            return pl.DataFrame(dict(zip(names, self._of_table(batch, id), strict=False)))

        try:
            return extend_file(files, out, self._columns(id), self.lookup.numbers, compute, sheet)
        except UnusableRowError:
            self._explain(self._open(files, id, sheet), id)

    def _explain(self, source: Source, id: str | None) -> NoReturn:
        vet(self.lookup, source, id)
        raise InputError(
            "The data changed while it was being read. Apply again once it is settled."
        )


def check_free(names: Iterable[str], header: Iterable[object]) -> None:
    """Refuse to add a column whose name is taken. Engines ignore case, so this does too."""
    taken = {folded(name): name for name in header}
    for name in names:
        if folded(name) in taken:
            raise InputError(
                f"The rows already have a column {taken[folded(name)]!r}, and it is never written "
                "over. Set `prefix` to name the added columns apart, such as `prefix='fair_'`."
            )


def _person(rows: Any) -> Mapping[str, Any] | None:
    """The values of a dict that holds one person, as scalars or as lists of one."""
    if not isinstance(rows, Mapping) or not rows:
        return None
    if all(type(values) is list and len(values) == 1 for values in rows.values()):
        return {name: values[0] for name, values in rows.items()}
    return rows if any(isinstance(value, _SCALARS) for value in rows.values()) else None


def _is_files(rows: Any) -> bool:
    paths = rows if isinstance(rows, list | tuple) and rows else [rows]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def _is_plain_frame(rows: Any) -> bool:
    # Narwhals refuses a pandas frame with a repeated name, even in columns that are not used.
    return not (isinstance(rows, Mapping) or is_pandas_dataframe(rows))


def _extended(rows: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(rows, Mapping):
        check_free(values, rows)
        scalars = _person(rows) is rows
        return {**rows, **{name: each.item() if scalars else each for name, each in values.items()}}
    if is_pandas_dataframe(rows):
        check_free(values, rows.columns)
        return rows.assign(**values)
    frame = nw.from_native(rows, eager_only=True)
    check_free(values, frame.columns)
    added = (nw.new_series(*each, backend=frame.implementation) for each in values.items())
    return frame.with_columns(added).to_native()
