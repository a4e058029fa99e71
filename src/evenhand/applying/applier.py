"""Any rule at work on new rows, in whatever holds them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import narwhals as nw
import polars as pl
from narwhals.dependencies import is_pandas_dataframe
from numpy.typing import NDArray

from evenhand.applying.batch_checks import BatchCheck
from evenhand.applying.containers import as_columns, as_frame, check_free, one_person, with_columns
from evenhand.applying.rule import Rule, UnusableRowError
from evenhand.applying.sql.dialects import Dialect, dialect_named
from evenhand.applying.sql.query import pushed_down, query
from evenhand.applying.sql.syntax import PROBABILITY, Stage, within
from evenhand.balance import Balance, balance_in_words, balance_of
from evenhand.errors import InputError
from evenhand.io.files import Files
from evenhand.io.formats.reader import Wanted
from evenhand.io.headers import find_columns
from evenhand.io.lazy import as_numbers
from evenhand.io.paths import PathLike, is_path, suffix_of
from evenhand.io.pipes import with_pipes_spooled
from evenhand.io.reading import AS_FOUND, Reading
from evenhand.io.sources import Source, open_source, read_table
from evenhand.io.validation import changed_while_read
from evenhand.io.writing.tables import extend_file, write_table, write_with_index
from evenhand.messages import as_message, printable

Arrays = tuple[NDArray[Any], ...]


class RowsWritten(int):
    """How many rows were given a result, with the `balance` of all that were read, and `notes`."""

    balance: Balance
    notes: tuple[str, ...]

    def __new__(cls, rows: int, notes: Sequence[str] = ()) -> Self:
        written = super().__new__(cls, rows)
        written.balance, written.notes = balance_of(rows, notes), tuple(notes)
        return written


def _log(rows: int, notes: Sequence[str]) -> None:
    """An array or a frame has no place for notes, so what a file's reader did is logged."""
    if told := [note for note in map(as_message, notes) if note.kind != "several_files"]:
        said = " ".join([balance_in_words(balance_of(rows, notes)), *told])
        logging.getLogger("evenhand").warning(printable(said))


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
            for column, scale in self.rule.scales.items():
                scale.check(column, 1, scale.marks(person[column]))
            return values
        return self._of_source(self._open(as_columns(rows)))

    def apply(self, rows: Any, out: PathLike | None, prefix: str, reading: Reading) -> Any:
        """`rows` with the added columns; or, when they are written to `out`, their number."""
        names = [prefix + name for name in self.outputs]
        if is_path(rows):
            files = with_pipes_spooled(rows)
            if out is not None:
                return self._extend_file(files, out, names, reading)
            return self._read_and_extend(files, names, reading)
        reading.check_unused()
        frame = as_frame(rows)
        if isinstance(frame, nw.LazyFrame):
            return self._extend_lazy(frame, out, names)
        rows = rows if frame is None else frame.to_native()
        extended = with_columns(rows, dict(zip(names, self.values(rows), strict=True)))
        if out is None:
            return extended
        if is_pandas_dataframe(extended) and suffix_of(out) == ".parquet":
            write_with_index(extended, out)
            return RowsWritten(len(extended))
        write_table(table := read_table(as_columns(extended)), out)
        return RowsWritten(table.height)

    def batch_check(self) -> BatchCheck:
        return BatchCheck(self.rule, None)

    def to_sql(self, table: str, dialect: str, prefix: str) -> str:
        names, sql = [prefix + name for name in self.outputs], dialect_named(dialect)
        check_free(names, self.inputs)
        return query(sql, self.sql_stages(sql, {}), table, names, self.rule.scales)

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

    def _open(self, rows: Any, reading: Reading = AS_FOUND) -> Source:
        return open_source(
            rows, self.inputs, numbers=self.rule.numbers, labels=self.rule.labels, reading=reading
        )

    def _of_source(self, source: Source, *, whole: bool = True) -> Arrays:
        """Unless this is the `whole` batch, it is only a piece of one that has been checked."""
        table = source.collect(source.frame) if source.eager is None else source.eager
        try:
            values = self.of_table(table)
        except UnusableRowError:
            self._explain(source)
        if whole:
            check = self.batch_check()
            check.see(table)
            check.conclude()
            _log(len(table), source.notes)
        return values

    def _files(self, paths: Any, reading: Reading) -> Files:
        return Files(
            paths, Wanted(self.inputs, self.rule.numbers, labels=self.rule.labels), reading
        )

    def _read_and_extend(self, paths: Any, names: list[str], reading: Reading) -> Any:
        rows = self._files(paths, reading).whole_table()
        return with_columns(
            rows, dict(zip(names, self._of_source(self._open(paths, reading)), strict=True))
        )

    def _extend_file(
        self, paths: Any, out: PathLike, names: list[str], reading: Reading
    ) -> RowsWritten:
        check = self.batch_check()

        def compute(batch: pl.DataFrame) -> pl.DataFrame:
            values = self.of_table(batch)
            check.see(batch)
            return pl.DataFrame(dict(zip(names, values, strict=True)))

        try:
            return RowsWritten(
                *extend_file(self._files(paths, reading), out, compute, check.conclude)
            )
        except UnusableRowError:
            self._explain(self._open(paths, reading))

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
        source, check = self._open(frame), self.batch_check()
        count = self.validate(source)
        check.see_in_engine(source)
        check.conclude()
        if out is None:
            return extended
        write_table(extended, out)
        return RowsWritten(count)

    def _mapped(
        self, rows: pl.LazyFrame, found: Mapping[str, int], names: list[str]
    ) -> pl.LazyFrame:
        def compute(batch: pl.Series) -> pl.Series:
            values = self._of_source(Source(batch.struct.unnest()), whole=False)
            return pl.DataFrame(dict(zip(names, values, strict=True))).to_struct()

        numbers = self.rule.numbers
        inputs = pl.struct(
            (as_numbers(rows, at) if name in numbers else pl.nth(at)).alias(name)
            for name, at in found.items()
        )
        added = pl.Struct(dict(zip(names, self.outputs.values(), strict=True)))
        computed = inputs.map_batches(compute, added, is_elementwise=True)
        return rows.with_columns(computed.alias(names[0])).unnest(names[0])

    def _explain(self, source: Source) -> NoReturn:
        self.validate(source)
        raise changed_while_read()
