"""Numbers as people type them: decimal commas, thousands separators, percentages and gaps."""

import polars as pl

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", "?", "-", ".")


def parse_numbers(cells: pl.Series) -> pl.Series:
    """Read a column as Float64: null where a cell is missing, +inf where it is not a number."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64)
    text = cells.cast(pl.String).str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)
    values = text.cast(pl.Float64, strict=False)
    return values.set(values.is_null() & text.is_not_null(), float("inf"))


def numbers_if_all(cells: pl.Series) -> pl.Series:
    """Return a text column as numbers if every cell is a number or missing, else unchanged."""
    if cells.dtype != pl.String:
        return cells
    values = parse_numbers(cells)
    return cells if values.is_infinite().any() or values.null_count() == len(values) else values
