"""The base of every result: tidy tables, notes, provenance, saving and loading."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from itertools import repeat
from operator import ne
from pathlib import Path
from typing import Any, Self

import polars as pl

from evenhand.display import Displayed
from evenhand.io.documents import Storable, save_document
from evenhand.io.paths import PathLike
from evenhand.messages import Message, as_message, message
from evenhand.provenance import Origin

Row = dict[str, Any]

Tables = dict[str, list[Row]]

_TYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    float: pl.Float64(),
    int: pl.Int64(),
    bool: pl.Boolean(),
    list: pl.List(pl.String),
}
ESTIMATE = {"value": float, "low": float, "high": float}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Displayed, Storable):
    """Figures that hold no input row, and that print, chart, save and load in one way.

    A subclass is a frozen dataclass of plain values, of other results, and of tables declared with
    `columns`. Its `kind` names its module in `reporting.views`.

    Attributes:
        notes: what a reader must be told, such as which rows were left out.
        origin: the call and the files that it came from. A report cites them; they are not saved.
    """

    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of(cls, tables: Mapping[str, Iterable[Row]], **values: Any) -> Self:
        """Build from each table's rows. NaN, and a column that is left out, become null."""
        for name, schema, empty in _declared(cls):
            rows = list(map(_defined, tables.get(name, ())))
            values[name] = pl.DataFrame(rows, schema) if rows else empty.clone()
        return cls(**values)

    def for_saving(self) -> Self:
        """This result, less what a saved file may not hold about a few people."""
        return self

    def for_publishing(self) -> Self:
        """This result, less what a report or an exported table may not show of a few people."""
        return self.for_saving()

    def to_dict(self, *, show_small: bool = False) -> dict[str, Any]:
        """The result as JSON values, under its format and version.

        Args:
            show_small: keep the scores and amounts of groups of fewer than 5 people.
        """
        return (self if show_small else self.for_saving()).document()

    def save(self, path: PathLike, *, show_small: bool = False) -> None:
        """Write `to_dict` as JSON, which `evenhand.load` reads back."""
        save_document(path, self.to_dict(show_small=show_small), self.sources())

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table that has rows, by name. Those of results within it are named after them."""
        return dict(_tables("", self))

    def document(self) -> dict[str, Any]:
        """Everything that this holds, as JSON values."""
        document = self.header() | {name: _stored(getattr(self, name)) for name in _saved(self)}
        if any(isinstance(note, Message) for note in self.notes):
            notes = map(as_message, self.notes)
            document["note_facts"] = [{"kind": note.kind, **note.facts} for note in notes]
        return document

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The reverse of `to_dict`."""
        optional = {each.name for each in fields(cls) if _has_default(each)} - document.keys()
        values = {name: document[name] for name in _saved(cls) if name not in {"notes", *optional}}
        values = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
        notes = document.get("notes", ())
        if "note_facts" in document:
            pairs = zip(notes, map(dict, document["note_facts"]), strict=True)
            notes = [message(facts.pop("kind"), text, **facts) for text, facts in pairs]
        return cls.of(values, **values, notes=tuple(notes))

    def sources(self) -> Iterable[Path]:
        return self.origin.files


def columns(**types: type) -> Any:
    """Declare a dataclass field that holds a table with these columns."""
    schema = pl.Schema({name: _TYPES[kind] for name, kind in types.items()})
    return field(metadata={"schema": schema})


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


def table_names(result: Any) -> list[str]:
    """The tables that a class of results declares."""
    return [name for name, _, _ in _declared(result)]


def _saved(result: Any) -> list[str]:
    own = [each.name for each in fields(result) if each.name not in ("notes", "origin")]
    return [*own, "notes"]


def _stored(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        return value.to_dicts()
    if isinstance(value, Result):
        return value.document()
    if isinstance(value, Mapping):
        return {name: _stored(each) for name, each in value.items()}
    return list(value) if isinstance(value, tuple) else value


def _has_default(declared: Field[Any]) -> bool:
    """Such a field may be missing from a file that an earlier release saved."""
    return declared.default is not MISSING or declared.default_factory is not MISSING


def _tables(name: str, value: object) -> Iterator[tuple[str, pl.DataFrame]]:
    if isinstance(value, pl.DataFrame) and len(value):
        yield name, value
    elif isinstance(value, Result | Mapping):
        for key, inner in (vars(value) if isinstance(value, Result) else value).items():
            yield from _tables(f"{name} {key}".strip(), inner)
