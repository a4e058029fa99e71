"""The one validator of rows. A failed check names the column, how many rows, and the first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import narwhals as nw
import polars as pl

from evenhand.errors import InputError
from evenhand.io.missing import MISSING_NUMBERS
from evenhand.io.sources import Source
from evenhand.messages import message, quantity

CORRECT_THEM = "Correct them, or remove those rows."
PADDING = " \t\n\r\u00a0"


@dataclass(frozen=True)
class RowCheck:
    """Wherever `fails` holds, the value in `column` is `what`."""

    column: str
    fails: nw.Expr
    what: str
    remedy: str = CORRECT_THEM

    def error(self, count: int, place: str, table: str = "") -> InputError:
        values = quantity(count, "value that is", "values that are")
        text = (
            f"Column {self.column!r}{f' of {table}' if table else ''} has {values} {self.what}"
            f"{f', {place}' if place else ''}. {self.remedy}"
        )
        facts = {"column": self.column, "rows": count, "what": self.what}
        return InputError(message("bad_rows", text, **facts))


def without_nan(column: str) -> nw.Expr:
    """NaN compares as the largest number in Polars, DuckDB and Spark, so it is made null first."""
    return nw.col(column).fill_nan(None)


def is_blank(column: str, dtype: nw.dtypes.DType) -> nw.Expr:
    """Whether an id is missing, in a column of any type."""
    if dtype.is_numeric():
        return (without_nan(column) if dtype.is_float() else nw.col(column)).is_null()
    text = nw.col(column).cast(nw.String).str.strip_chars(PADDING).str.to_lowercase()
    return text.is_null() | text.is_in(MISSING_NUMBERS)


def number_is_present(column: str, remedy: str = CORRECT_THEM) -> RowCheck:
    return RowCheck(column, without_nan(column).is_null(), "missing", remedy)


def number_is_finite(column: str, remedy: str = CORRECT_THEM) -> RowCheck:
    """Text that is no number has been read as infinity, and fails this too."""
    return RowCheck(column, without_nan(column).abs() == math.inf, "not a finite number", remedy)


def number_is_not_negative(column: str) -> RowCheck:
    return RowCheck(column, without_nan(column) < 0, "negative")


def validate(source: Source, checks: Sequence[RowCheck]) -> None:
    """Raise for the first check that any row fails. It takes one scan, where the rows are."""
    sums = {f"check{at}": check.fails.cast(nw.Int64).sum() for at, check in enumerate(checks)}
    counts = source.collect(source.frame.select(**sums)).row(0) if sums else ()
    for check, count in zip(checks, counts, strict=True):
        if count:
            raise check.error(int(count), source.locate(check.column, check.fails))


def refuse_cells(
    cells: pl.Series, bad: pl.Series, what: str, remedy: str = CORRECT_THEM, table: str = ""
) -> None:
    """Raise if any cell of a column in memory is `bad`."""
    if len(rows := bad.arg_true()):
        first = cells[rows[0]]
        shown = "" if first in (None, "") else f" ({str(first)[:60]!r})"
        check = RowCheck(cells.name, nw.col(cells.name), what, remedy)
        raise check.error(len(rows), f"first at row {rows[0] + 1:,}{shown}", table)


def changed_while_read() -> InputError:
    """The error for rows that failed in one scan, and pass in the next."""
    return InputError("The data changed while it was being read. Read it again once it is settled.")
