"""What every kind of rule provides: named columns in, a number out, wherever the rows are."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import polars as pl

from evenhand.applying.scale import Scale
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import Lines, Stage
from evenhand.applying.usual import Usual
from evenhand.io.sources import Source
from evenhand.io.validation import RowCheck
from evenhand.stats.arrays import Floats


class UnusableRowError(Exception):
    """A rule cannot take some row. Its `validate` says which, and why."""


class Rule(Protocol):
    """A function of a row's values. Files, lazy frames, draws and queries are built on this."""

    @property
    def columns(self) -> Sequence[str]:
        """The columns that it reads."""

    @property
    def numbers(self) -> Sequence[str]:
        """Those of them that it is given as Float64."""

    @property
    def labels(self) -> Sequence[str]:
        """Those of them that hold decisions."""

    @property
    def needs_draws(self) -> bool:
        """Whether anyone's value can be strictly between 0 and 1."""

    def of_table(self, table: pl.DataFrame) -> Floats:
        """Each row's value. It raises `UnusableRowError` if some row has none."""

    def of_person(self, person: Mapping[str, Any]) -> Floats | None:
        """One person's value, quickly; or None to have them read as a table."""

    @property
    def scales(self) -> Mapping[str, Scale]:
        """The scale that it expects of any of its `numbers`."""

    @property
    def usual(self) -> Mapping[str, Usual]:
        """What it expects of any features that it reads."""

    def validate(self, source: Source, checks: Sequence[RowCheck]) -> int:
        """Count the rows, or raise for the first that it cannot take or that fails `checks`."""

    def sql_stages(self, sql: Dialect, names: Mapping[str, str]) -> tuple[list[Stage], Lines]:
        """Columns to add in turn, and its value from them. `names` respells any column."""
