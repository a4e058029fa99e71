"""Tidy tables in results: declared once with their columns, built from rows, stored as rows."""

from collections.abc import Iterable, Mapping
from dataclasses import field, fields
from functools import cache
from itertools import repeat
from operator import ne
from typing import Any, Self

import polars as pl

from evenhand.data.storage import Storable

Row = dict[str, Any]

_TYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    float: pl.Float64(),
    int: pl.Int64(),
    bool: pl.Boolean(),
    list: pl.List(pl.String),
}
ESTIMATE = {"value": float, "low": float, "high": float}


def table(**columns: type) -> Any:
    """Declare a dataclass field that holds a table with these columns."""
    schema = pl.Schema({name: _TYPES[kind] for name, kind in columns.items()})
    return field(metadata={"schema": schema})


def build_tables(result: Any, rows: Mapping[str, Iterable[Row]]) -> dict[str, Any]:
    """Make each table that a result class declares. NaN, and a column left out, become null."""
    built = {}
    for name, schema, empty in _declared(result):
        found = list(map(_defined, rows.get(name, ())))
        built[name] = pl.DataFrame(found, schema) if found else empty.clone()
    return built


def _defined(row: Row) -> Row:
    if any(map(ne, row.values(), row.values())):
        return {name: value for name, value in row.items() if value == value}
    return row


@cache
def _declared(result: Any) -> list[tuple[str, pl.Schema, pl.DataFrame]]:
    schemas = {each.name: each.metadata.get("schema") for each in fields(result)}
    return [(name, schema, schema.to_frame()) for name, schema in schemas.items() if schema]


def rows_of(**columns: Any) -> list[Row]:
    """Zip lists and arrays into rows. Any other value is repeated in each; one must be a list."""
    values = [each.tolist() if hasattr(each, "tolist") else each for each in columns.values()]
    lists = [each if isinstance(each, list) else repeat(each) for each in values]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=False)]


def stored_fields(result: Any) -> dict[str, Any]:
    """A result's fields as JSON values, but for those marked `compare=False`."""

    def stored(value: Any) -> Any:
        if isinstance(value, pl.DataFrame):
            return value.to_dicts()
        return list(value) if isinstance(value, tuple) else value

    return {
        each.name: stored(getattr(result, each.name)) for each in fields(result) if each.compare
    }


def restored_fields(result: Any, document: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `stored_fields`, for a result class."""
    values = {each.name: document[each.name] for each in fields(result) if each.compare}
    plain = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
    return plain | build_tables(result, values)


class Tabular(Storable):
    """A result whose fields are all plain values or declared tables."""

    def to_dict(self) -> dict[str, Any]:
        return self.header() | stored_fields(self)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**restored_fields(cls, document))
