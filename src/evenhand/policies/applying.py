"""A policy or a calibrator at work on new rows, in whatever holds them."""

from collections.abc import Mapping
from typing import Any, NoReturn

import narwhals as nw
import polars as pl

from evenhand.data.files.paths import is_path
from evenhand.data.headers import find_columns, folded
from evenhand.data.sources import Source, open_source, read_table
from evenhand.data.storage import PathLike
from evenhand.data.writing import extend_file, write_table
from evenhand.errors import InputError
from evenhand.policies.containers import as_columns, as_frame, check_free, one_person, with_columns
from evenhand.policies.draws import decisions, draws_of, id_flaws, id_text
from evenhand.policies.lookup import Lookup, UnusableRowError
from evenhand.policies.rule import Rule
from evenhand.policies.vetting import vet
from evenhand.stats.arrays import Flags, Floats


class Applier:
    """Applies a rule. With a seed it is a policy's, and decides; without, it is a calibrator's."""

    def __init__(self, rule: Rule, seed: int | None) -> None:
        self.lookup = Lookup(rule)
        self.seed = seed
        self.needs_id = seed is not None and rule.needs_draws

    def values(self, rows: Any, id: str | None = None) -> tuple[Floats, Flags]:
        """Each row's probability and decision. Without an id, only certainties are positive."""
        person = one_person(rows, self._columns(id))
        if person is not None and (values := self._of_person(person, id)) is not None:
            return values
        source = self._open(as_columns(rows), id)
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
        if is_path(rows):
            if out is not None:
                return self._extend_file(rows, id, out, names, sheet)
            rows = read_table(rows, sheet=sheet)
        elif sheet is not None:
            raise InputError("`sheet` chooses a sheet of a workbook, and the rows are not a file.")
        frame = as_frame(rows)
        if isinstance(frame, nw.LazyFrame):
            return self._extend_lazy(frame, id, out, names)
        rows = rows if frame is None else frame.to_native()
        extended = with_columns(rows, dict(zip(names, self.values(rows, id), strict=False)))
        if out is None:
            return extended
        write_table(table := read_table(as_columns(extended)), out)
        return table.height

    def to_sql(self, table: str, id: str | None, dialect: str, prefix: str) -> str:
        # sqlglot is slow to import, and only needed here and for lazy engines.
        from evenhand.policies.sql import dialects, expressions, query

        id, names, sql = self.drawn_on(id), self.added(prefix), dialects.dialect_named(dialect)
        check_free(names, self._columns(id))
        stages = expressions.Compiler(self.lookup, sql, {}).stages(self.seed, id)
        return query.query(sql, stages, table, names)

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
        if type(person.get(id)) not in (str, int) or not (text := id_text(person[id])):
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

    def _extend_lazy(
        self, frame: nw.LazyFrame[Any], id: str | None, out: PathLike | None, names: list[str]
    ) -> Any:
        header = frame.collect_schema().names()
        check_free(names, header)
        found = find_columns(self._columns(id), header, "the data")
        if frame.implementation.is_polars():
            extended = self._mapped(frame.to_native(), id, found, names)
        elif out is None:
            from evenhand.policies.sql.pushing import pushed

            spellings = {name: header[at] for name, at in found.items()}
            extended = pushed(frame, self.lookup, self.seed, id, spellings, names)
        else:
            raise InputError(
                "Leave `out` unset, and have the engine write the frame that is returned."
            )
        count = vet(self.lookup, self._open(frame, id), id)
        if out is None:
            return extended
        write_table(extended, out)
        return count

    def _mapped(
        self, rows: pl.LazyFrame, id: str | None, found: Mapping[str, int], names: list[str]
    ) -> pl.LazyFrame:
        def compute(batch: pl.Series) -> pl.Series:
            values = self.values(batch.struct.unnest(), id)
            return pl.DataFrame(dict(zip(names, values, strict=False))).to_struct()

        inputs = pl.struct(pl.nth(at).alias(name) for name, at in found.items())
        added = pl.Struct(dict(zip(names, (pl.Float64, pl.Boolean), strict=False)))
        computed = inputs.map_batches(compute, added, is_elementwise=True)
        return rows.with_columns(computed.alias(names[0])).unnest(names[0])

    def _explain(self, source: Source, id: str | None) -> NoReturn:
        vet(self.lookup, source, id)
        raise InputError(
            "The data changed while it was being read. Apply again once it is settled."
        )
