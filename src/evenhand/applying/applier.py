"""Any rule at work on new rows, in whatever holds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import narwhals as nw
import polars as pl
from numpy.typing import NDArray

from evenhand.applying.containers import as_columns, as_frame, check_free, one_person, with_columns
from evenhand.applying.rule import Rule, UnusableRowError
from evenhand.applying.sql.dialects import Dialect, dialect_named
from evenhand.applying.sql.query import pushed_down, query
from evenhand.applying.sql.syntax import PROBABILITY, Stage, within
from evenhand.errors import InputError
from evenhand.io.headers import find_columns
from evenhand.io.paths import PathLike, is_path
from evenhand.io.sources import Source, open_source, read_table
from evenhand.io.validation import changed_while_read
from evenhand.io.writing.tables import extend_file, write_table

Arrays = tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class Applier:
    """Adds a rule's value to rows, in a column called `name`."""

    rule: Rule
    name: str

    @property
    def inputs(self) -> list[str]:
        return list(self.rule.columns)

    @property
    def outputs(self) -> dict[str, type[pl.DataType]]:
        return {self.name: pl.Float64}

    def values(self, rows: Any) -> Arrays:
        """An array for each of the outputs."""
        person = one_person(rows, self.inputs)
        if person is not None and (values := self.of_person(person)) is not None:
            return values
        source = self._open(as_columns(rows))
        try:
            return self.of_table(
                source.collect(source.frame) if source.eager is None else source.eager
            )
        except UnusableRowError:
            self._explain(source)

    def apply(self, rows: Any, out: PathLike | None, prefix: str, sheet: str | None) -> Any:
        """`rows` with the added columns; or, when they are written to `out`, their number."""
        names = [prefix + name for name in self.outputs]
        if is_path(rows):
            if out is not None:
                return self._extend_file(rows, out, names, sheet)
            rows = read_table(rows, sheet=sheet)
        elif sheet is not None:
            raise InputError("`sheet` chooses a sheet of a workbook, and the rows are not a file.")
        frame = as_frame(rows)
        if isinstance(frame, nw.LazyFrame):
            return self._extend_lazy(frame, out, names)
        rows = rows if frame is None else frame.to_native()
        extended = with_columns(rows, dict(zip(names, self.values(rows), strict=True)))
        if out is None:
            return extended
        write_table(table := read_table(as_columns(extended)), out)
        return table.height

    def to_sql(self, table: str, dialect: str, prefix: str) -> str:
        names, sql = [prefix + name for name in self.outputs], dialect_named(dialect)
        check_free(names, self.inputs)
        return query(sql, self.sql_stages(sql, {}), table, names)

    def of_table(self, table: pl.DataFrame) -> Arrays:
        return (self.rule.of_table(table),)

    def of_person(self, person: Mapping[str, Any]) -> Arrays | None:
        value = self.rule.of_person(person)
        return None if value is None else (value,)

    def sql_stages(self, sql: Dialect, names: Mapping[str, str]) -> list[Stage]:
        stages, value = self.rule.sql_stages(sql, names)
        return [*stages, {PROBABILITY: within(sql.once, value)}]

    def validate(self, source: Source) -> int:
        return self.rule.validate(source, [])

    def _open(self, rows: Any, sheet: str | None = None) -> Source:
        return open_source(rows, self.inputs, numbers=self.rule.numbers, sheet=sheet)

    def _extend_file(self, files: Any, out: PathLike, names: list[str], sheet: str | None) -> int:
        def compute(batch: pl.DataFrame) -> pl.DataFrame:
            return pl.DataFrame(dict(zip(names, self.of_table(batch), strict=True)))

        try:
            return extend_file(files, out, self.inputs, self.rule.numbers, compute, sheet)
        except UnusableRowError:
            self._explain(self._open(files, sheet))

    def _extend_lazy(self, frame: nw.LazyFrame[Any], out: PathLike | None, names: list[str]) -> Any:
        header = frame.collect_schema().names()
        check_free(names, header)
        found = find_columns(self.inputs, header, "the data")
        if frame.implementation.is_polars():
            extended = self._mapped(frame.to_native(), found, names)
        elif out is None:
            spellings = {name: header[at] for name, at in found.items()}
            extended = pushed_down(frame, lambda sql: self.sql_stages(sql, spellings), names)
        else:
            raise InputError(
                "Leave `out` unset, and have the engine write the frame that is returned."
            )
        count = self.validate(self._open(frame))
        if out is None:
            return extended
        write_table(extended, out)
        return count

    def _mapped(
        self, rows: pl.LazyFrame, found: Mapping[str, int], names: list[str]
    ) -> pl.LazyFrame:
        def compute(batch: pl.Series) -> pl.Series:
            values = self.values(batch.struct.unnest())
            return pl.DataFrame(dict(zip(names, values, strict=True))).to_struct()

        inputs = pl.struct(pl.nth(at).alias(name) for name, at in found.items())
        added = pl.Struct(dict(zip(names, self.outputs.values(), strict=True)))
        computed = inputs.map_batches(compute, added, is_elementwise=True)
        return rows.with_columns(computed.alias(names[0])).unnest(names[0])

    def _explain(self, source: Source) -> NoReturn:
        self.validate(source)
        raise changed_while_read()
