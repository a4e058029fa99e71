"""The base of every result: tidy tables, notes, provenance, saving and loading."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass, replace
from functools import cache
from itertools import repeat
from operator import ne
from pathlib import Path
from types import GenericAlias
from typing import Any, Self, TypedDict, cast, get_args, get_type_hints

import polars as pl

from evenhand.balance import Balance
from evenhand.display import Displayed
from evenhand.errors import EvenhandError, InputError
from evenhand.io.documents import DAMAGE, Storable, save_document
from evenhand.io.paths import PathLike
from evenhand.messages import Message, as_message, message
from evenhand.provenance import Origin
from evenhand.schema import Count, checked

Row = dict[str, Any]

Tables = dict[str, list[Row]]

_TYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    float: pl.Float64(),
    int: pl.Int64(),
    bool: pl.Boolean(),
    list: pl.List(pl.String),
}
_COUNTS = ("people", "count", "total")
ESTIMATE = {"value": float, "low": float, "high": float}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Displayed, Storable):
    """Figures that hold no input row, and that print, chart, save and load in one way.

    A subclass is a frozen dataclass of plain values, of other results, and of tables declared with
    `columns`. Its `kind` names its module in `reporting.views`.

    Attributes:
        balance: how many rows were read, how many were used, and why the rest were left out.
        notes: what a reader must be told, such as which rows were left out.
        origin: the call and the files that it came from. A report cites them; they are not saved.
    """

    balance: Balance | None = None
    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of(cls, tables: Mapping[str, Iterable[Row] | pl.DataFrame], **values: Any) -> Self:
        """Build from frames, or from rows, in which NaN and a missing column become null."""
        for name, schema, empty in _declared(cls):
            if isinstance(given := tables.get(name, ()), pl.DataFrame):
                values[name] = given
                continue
            rows = list(map(_defined, given))
            values[name] = pl.DataFrame(rows, schema) if rows else empty.clone()
        return cls(**values)

    def with_rows(self, tables: Mapping[str, Iterable[Row]]) -> Self:
        """This result, with some tables filled anew."""
        schemas = {name: schema for name, schema, _ in _declared(type(self))}
        filled: dict[str, Any] = {
            name: pl.DataFrame(list(map(_defined, rows)), schemas[name])
            for name, rows in tables.items()
        }
        return replace(self, **filled)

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
        with blaming_the_file(self):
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
        """The reverse of `to_dict`. Every value and every cell has to be of its own type."""
        optional = {each.name for each in fields(cls) if _has_default(each)} - document.keys()
        values = {
            name: document[name] if kind is None else checked(document[name], kind, name)
            for name, kind in _saved_types(cls).items()
            if name not in optional
        }
        if "note_facts" in document:
            facts: list[dict[str, Any]] = checked(
                document["note_facts"], list[dict[str, Any]], "note_facts"
            )
            pairs = zip(values["notes"], facts, strict=True)
            values["notes"] = tuple(
                message(str(each.pop("kind")), text, **each) for text, each in pairs
            )
        return cls.of(values, **values, origin=Origin(is_loaded=True))

    def sources(self) -> Iterable[Path]:
        return self.origin.files


def columns(**types: type) -> Any:
    """Declare a dataclass field that holds a table with these columns."""
    schema = pl.Schema({name: _TYPES[kind] for name, kind in types.items()})
    return field(metadata={"schema": schema})


def unsaved() -> Any:
    """Declare a field that a saved file leaves out, such as a fitted model."""
    return field(default=None, metadata={"saved": False})


def _defined(row: Row) -> Row:
    if any(map(ne, row.values(), row.values(), strict=True)):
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
    kept = (each.name for each in fields(result) if each.metadata.get("saved", True))
    own = [name for name in kept if name not in ("balance", "notes", "origin")]
    return [*own, "balance", "notes"]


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


@cache
def _saved_types(result: Any) -> dict[str, Any]:
    """The type of each saved field; or None for a result or a rule, which checks itself."""
    hints, kinds = get_type_hints(result, include_extras=True), dict[str, Any]()
    for name in _saved(result):
        parts = (hints[name], *get_args(hints[name]))
        kinds[name] = None if name == "rule" or any(map(is_dataclass, parts)) else hints[name]
    for name, schema, _ in _declared(result):
        cells = {column: _cell_type(column, dtype) | None for column, dtype in schema.items()}
        kinds[name] = GenericAlias(list, cast("Any", TypedDict)(name, cells, total=False))
    return kinds


def _cell_type(column: str, dtype: pl.DataType) -> Any:
    kind = next(kind for kind, each in _TYPES.items() if each == dtype)
    if kind is float and column in _COUNTS:
        return Count
    return list[str] if kind is list else kind


@contextmanager
def blaming_the_file(result: Result) -> Iterator[None]:
    """A loaded result has the right types, but its tables may have been made to disagree."""
    try:
        yield
    except DAMAGE as error:
        if isinstance(error, EvenhandError) or not result.origin.is_loaded:
            raise
        raise InputError(
            "This result's file is damaged: its tables do not agree with each other. Restore it, "
            "or save it again."
        ) from error
