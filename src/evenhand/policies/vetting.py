"""Whether a rule covers every row of a table: one scan, in the engine that holds it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import polars as pl

from evenhand.data.answers import is_missing
from evenhand.data.grouping import as_text, joined, value_key
from evenhand.data.limits import MOST_GROUPS
from evenhand.data.sources import Source
from evenhand.errors import InputError, listing, suggestion
from evenhand.policies.draws import id_flaws
from evenhand.policies.lookup import Lookup

_FILL = "Correct or remove those rows: no one is decided by default."
_MOST_CELLS = 100 * MOST_GROUPS  # bounds what comes back when a column turns out to hold ids


@dataclass(frozen=True)
class _Flaw:
    column: str
    what: str
    where: nw.Expr


def vet(lookup: Lookup, source: Source, id: str | None) -> int:
    """Count the rows, or raise an error that names the first thing that the rule cannot decide."""
    rule, schema = lookup.rule, source.frame.collect_schema()
    for column in lookup.columns:
        if schema[column].is_nested() or schema[column] == nw.Binary:
            raise InputError(f"Column {column!r} holds {schema[column]}. Give one value a row.")
    columns = rule.grouping.columns
    keys = {f"group{at}": rule.grouping.expression(column) for at, column in enumerate(columns)}
    if lookup.answers is not None:
        keys["answer"] = nw.col(rule.column)
    flaws = {f"flaw{at}": flaw for at, flaw in enumerate(_flaws(lookup, schema, id))}
    marks = {name: flaw.where.cast(nw.Int64) for name, flaw in flaws.items()}
    rows, measures = source.frame.select(**keys, **marks), [nw.len(), *(nw.sum(m) for m in marks)]
    query = rows.group_by(*keys).agg(measures) if keys else rows.select(measures)
    cells = source.collect(query.head(_MOST_CELLS))

    for name, flaw in flaws.items():
        if count := int(cells[name].sum()):
            raise _error(source, flaw, count, _FILL)
    cells = cells.sort(["len", *keys], descending=True)
    if lookup.answers is not None:
        _vet_answers(lookup, source, cells)
    if columns:
        _vet_groups(lookup, source, cells, [keys[f"group{at}"] for at in range(len(columns))])
    return int(cells["len"].sum())


def _flaws(lookup: Lookup, schema: nw.Schema, id: str | None) -> Iterator[_Flaw]:
    for column in lookup.numbers:
        # NaN compares as the largest number in Polars, DuckDB and Spark, so it is made null first.
        number = nw.col(column).fill_nan(None)
        if column == lookup.rule.column:
            yield _Flaw(column, "missing", number.is_null())
        yield _Flaw(column, "not a finite number", number.abs() == math.inf)
    if id is not None:
        yield from (_Flaw(id, what, where) for what, where in id_flaws(id, schema[id]).items())


def _vet_answers(lookup: Lookup, source: Source, cells: pl.DataFrame) -> None:
    rule, known = lookup.rule, lookup.answers or {}
    for raw, text in zip(cells["answer"], as_text(cells["answer"]), strict=True):
        if value_key(text) in known:
            continue
        count = int(cells.filter(cells["answer"].eq_missing(raw))["len"].sum())
        where = _equals(nw.col(rule.column), raw)
        if is_missing(text, rule.yes or ()):
            raise _error(source, _Flaw(rule.column, "missing", where), count, _FILL)
        raise _error(
            source,
            _Flaw(rule.column, repr(text), where),
            count,
            f"The policy knows only {listing([*(rule.yes or ()), *(rule.no or ())])}. Correct "
            "them, or fit it again on rows that have this value.",
        )


def _vet_groups(
    lookup: Lookup, source: Source, cells: pl.DataFrame, keys: Sequence[nw.Expr]
) -> None:
    grouping = lookup.rule.grouping
    cells = cells.group_by(pl.col("^group.*$"), maintain_order=True).agg(pl.col("len").sum())
    values = cells.drop("len")
    texts = pl.DataFrame([as_text(column) for column in values])
    unseen = [at for at, row in enumerate(texts.iter_rows()) if lookup.position(row) is None]
    if not unseen:
        return
    first = unseen[0]
    tests = [_equals(key, raw) for key, raw in zip(keys, values.row(first), strict=True)]
    place = source.locate(grouping.columns[0], nw.all_horizontal(*tests, ignore_nulls=False))
    count = cells["len"][first]
    rows = f"{count:,} {'row is' if count == 1 else 'rows are'}"
    place = f", {place}" if place else ""
    parts = [grouping.part(*each) for each in zip(grouping.columns, texts.row(first), strict=True)]
    if None in parts:
        at = parts.index(None)
        shown = repr(text) if value_key(text := texts.row(first)[at]) else "empty"
        raise InputError(
            f"{rows} in no known group (column {grouping.columns[at]!r} is {shown}){place}, and "
            "the rule was fitted without such rows. Fill the group in, or remove those rows."
        )
    name, names = joined(map(str, parts)), [group.name for group in lookup.rule.curves]
    raise InputError(
        f"{rows} in the group {name!r} of {joined(map(repr, grouping.columns))}{place}, which the "
        f"rule has never seen.{suggestion(name, names)} It knows: {listing(names)}. Correct those "
        "rows, or fit it again on rows that include the group."
    )


def _equals(values: nw.Expr, value: Any) -> nw.Expr:
    return values.is_null() if value is None else values == nw.lit(value)


def _error(source: Source, flaw: _Flaw, count: int, remedy: str) -> InputError:
    place = source.locate(flaw.column, flaw.where)
    return InputError(
        f"Column {flaw.column!r} has {count:,} "
        f"{'value that is' if count == 1 else 'values that are'} {flaw.what}"
        f"{', ' if place else ''}{place}. {remedy}"
    )
