"""Whether a rule covers every row of a table: one scan, in the engine that holds it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import narwhals as nw
import polars as pl

from evenhand.applying.draws import NO_DEFAULT
from evenhand.counting.labels import is_missing
from evenhand.errors import InputError
from evenhand.groups.encoding import MOST_GROUPS
from evenhand.groups.grouping import joined
from evenhand.groups.values import value_key
from evenhand.io.frames import as_text
from evenhand.io.sources import Source
from evenhand.io.validation import RowCheck, number_is_finite, number_is_present, validate
from evenhand.messages import listing, rows_are, suggestion

if TYPE_CHECKING:
    from evenhand.applying.group_rule import GroupRule

_MOST_CELLS = 100 * MOST_GROUPS  # bounds what comes back when a column turns out to hold ids


def validate_groups(rule: GroupRule, source: Source, others: Sequence[RowCheck]) -> int:
    """Count the rows, or raise an error that names the first thing that the rule cannot decide."""
    schema = source.frame.collect_schema()
    for column in rule.columns:
        if schema[column].is_nested() or schema[column] == nw.Binary:
            raise InputError(f"Column {column!r} holds {schema[column]}. Give one value a row.")
    columns = rule.grouping.columns
    keys = {f"group{at}": rule.grouping.expression(column) for at, column in enumerate(columns)}
    checks = [*(number_is_finite(column, NO_DEFAULT) for column in rule.numbers), *others]
    if rule.answers is None:
        checks.insert(0, number_is_present(rule.column, NO_DEFAULT))
    else:
        keys["answer"] = nw.col(rule.column)
    marks = {f"check{at}": check.fails.cast(nw.Int64) for at, check in enumerate(checks)}
    rows, measures = source.frame.select(**keys, **marks), [nw.len(), *(nw.sum(m) for m in marks)]
    query = rows.group_by(*keys).agg(measures) if keys else rows.select(measures)
    cells = source.collect(query.head(_MOST_CELLS))
    validate(
        source, [check for name, check in zip(marks, checks, strict=True) if cells[name].sum()]
    )
    cells = cells.sort(["len", *keys], descending=True)
    if rule.answers is not None:
        _check_answers(rule, source, cells["answer"])
    if columns:
        _check_groups(rule, source, cells, [keys[f"group{at}"] for at in range(len(columns))])
    return int(cells["len"].sum())


def _check_answers(rule: GroupRule, source: Source, answers: pl.Series) -> None:
    remedy = (
        f"The policy knows only {listing([*(rule.yes or ()), *(rule.no or ())])}. Correct them, "
        "or fit it again on rows that have this value."
    )
    for raw, text in zip(answers, as_text(answers), strict=True):
        if value_key(text) not in (rule.answers or ()):
            missing = is_missing(text, rule.yes or ())
            said = ("missing", NO_DEFAULT) if missing else (repr(text), remedy)
            validate(source, [RowCheck(rule.column, _equals(nw.col(rule.column), raw), *said)])


def _check_groups(
    rule: GroupRule, source: Source, cells: pl.DataFrame, keys: Sequence[nw.Expr]
) -> None:
    grouping = rule.grouping
    cells = cells.group_by(pl.col("^group.*$"), maintain_order=True).agg(pl.col("len").sum())
    values = cells.drop("len")
    texts = pl.DataFrame([as_text(column) for column in values])
    unseen = [at for at, row in enumerate(texts.iter_rows()) if rule.position(row) is None]
    if not unseen:
        return
    first = unseen[0]
    tests = [_equals(key, raw) for key, raw in zip(keys, values.row(first), strict=True)]
    place = source.locate(grouping.columns[0], nw.all_horizontal(*tests, ignore_nulls=False))
    rows = rows_are(cells["len"][first])
    place = f", {place}" if place else ""
    parts = [grouping.part(*each) for each in zip(grouping.columns, texts.row(first), strict=True)]
    if None in parts:
        at = parts.index(None)
        shown = repr(text) if value_key(text := texts.row(first)[at]) else "empty"
        raise InputError(
            f"{rows} in no known group (column {grouping.columns[at]!r} is {shown}){place}, and "
            "the rule was fitted without such rows. Fill the group in, or remove those rows."
        )
    name, names = joined(map(str, parts)), [group.name for group in rule.curves]
    raise InputError(
        f"{rows} in the group {name!r} of {joined(map(repr, grouping.columns))}{place}, which the "
        f"rule has never seen.{suggestion(name, names)} It knows: {listing(names)}. Correct those "
        "rows, or fit it again on rows that include the group."
    )


def _equals(values: nw.Expr, value: Any) -> nw.Expr:
    return values.is_null() if value is None else values == nw.lit(value)
