"""Numbers as people type them: decimal commas, thousands separators, percentages and gaps.

Most spellings have one reading. `1,234` and `1.234` have two, and are settled by the decimal mark
of the other cells in their column or, failing that, in their file. Otherwise they are refused.
"""

from collections.abc import Callable, Set

import narwhals as nw
import polars as pl

from evenhand.errors import InputError
from evenhand.io.missing import MISSING_NUMBERS

NOT_A_NUMBER = float("inf")

_MOSTLY, _FEWEST_AMOUNTS = 0.9, 12
_FULL_WIDTH = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,%+-"}
_PLAIN_FORMS = {"−": "-", "’": "'", "\xa0": " ", "\u2009": " ", "\u202f": " ", **_FULL_WIDTH}
_SPACED_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}([ '][0-9]{3})+([.,][0-9]*)?$"


def _spelt_with(mark: str, separator: str) -> str:
    decimals = rf"(\{mark}[0-9]*)?"
    grouped = rf"[1-9][0-9]{{0,2}}(\{separator}[0-9]{{3}})+{decimals}"
    return rf"^[+-]?({grouped}|([0-9]+{decimals}|\{mark}[0-9]+)(e[+-]?[0-9]+)?)$"


def parse_numbers(
    cells: pl.Series,
    nearby_marks: Set[str] = frozenset(),
    place: Callable[[int], str] = lambda row: "",
    *,
    settled: bool = False,
) -> pl.Series:
    """Read a column as Float64: null where a cell is missing, +inf where it is not a number.

    `nearby_marks` holds the decimal marks that the rest of the file may be using, and `place`
    words a row's position for the message that refuses an ambiguous cell. With `settled`, those are
    the marks of the whole column, of which these cells are a part.
    """
    if cells.dtype == pl.Float64:
        return cells
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64)
    text = cells.cast(pl.String)
    plain = _parse_plain(text, nearby_marks)
    if plain is not None:
        return plain
    spellings = _spellings(text)
    marks = (nearby_marks or _marks(spellings)) if settled else (_marks(spellings) or nearby_marks)
    _refuse_ambiguous(text, spellings, marks, place)
    return _values(text, spellings, marks)


def numbers_if_all(cells: pl.Series) -> pl.Series:
    """Return a text column as numbers if every cell is a number or missing, else unchanged."""
    if cells.dtype != pl.String:
        return cells
    if _parse_plain(cells, frozenset()) is None:
        readable = pl.any_horizontal("point", "comma", "missing").all()
        if not all(_spellings(part).select(readable).item() for part in (cells.head(50), cells)):
            return cells
    # Beside `310`, the point in `1.250` may well separate thousands.
    marks = frozenset(".," if cells.str.contains(r"^\s*-?[0-9]{2,3}\s*$").any() else "")
    values = parse_numbers(cells, marks, lambda row: f"row {row + 1:,}").fill_nan(None)
    return cells if values.is_infinite().any() or values.null_count() == len(values) else values


def holds_amounts(cells: pl.Series) -> bool:
    """Whether a column is of numbers and not of codes. One slip does not make amounts codes."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    if cells.str.contains(r"^\s*0[0-9]+\s*$").any():
        return False
    spellings = _spellings(cells).filter(~pl.col("missing"))
    readable = int((spellings["point"] | spellings["comma"]).sum())
    return readable > 0 and readable >= len(spellings) * (
        _MOSTLY if readable > _FEWEST_AMOUNTS else 1
    )


def number_expression(cells: nw.Expr, dtype: nw.dtypes.DType) -> nw.Expr:
    """`parse_numbers` for SQL engines, where text must be a bare number with a decimal point."""
    if dtype.is_numeric() or dtype == nw.Boolean:
        return cells.cast(nw.Float64)
    text = cells.cast(nw.String).str.strip_chars().str.to_lowercase()
    is_plain = text.str.contains(r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?$")
    other = nw.when(~text.is_in(MISSING_NUMBERS)).then(nw.lit("Infinity"))
    return nw.when(is_plain).then(text).otherwise(other).cast(nw.Float64)


def decimal_marks(cells: pl.Series) -> frozenset[str]:
    """The decimal marks, of "." and ",", that some cell can only be read with."""
    return _marks(_spellings(cells))


def _parse_plain(text: pl.Series, nearby_marks: Set[str]) -> pl.Series | None:
    """Read the common case, bare digits with one decimal mark, or return None."""
    if "," in nearby_marks:
        if text.str.contains(".", literal=True).any():
            return None
        if "." not in nearby_marks:
            text = text.str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() == text.null_count():
        return values
    text = text.str.strip_chars()
    values = text.cast(pl.Float64, strict=False)
    others = text.filter(values.is_null()).drop_nulls().unique()
    return values if others.str.to_lowercase().is_in(MISSING_NUMBERS).all() else None


def _spellings(text: pl.Series) -> pl.DataFrame:
    """Each distinct cell, its bare digits, and the decimal marks that it can be read with."""
    tidy = pl.col("cell").str.replace_many(_PLAIN_FORMS).str.strip_chars().str.to_lowercase()
    digits = pl.col("tidy").str.replace(r"^([+-]?)[$€£¥] ?| ?[$€£¥%]$", "${1}")
    return (
        text.drop_nulls()
        .unique()
        .to_frame("cell")
        .with_columns(tidy=tidy)
        .with_columns(digits=digits)
        .with_columns(
            digits=pl.when(pl.col("digits").str.contains(_SPACED_THOUSANDS))
            .then(pl.col("digits").str.replace_all("[ ']", ""))
            .otherwise("digits")
        )
        .with_columns(
            point=pl.col("digits").str.contains(_spelt_with(".", ",")),
            comma=pl.col("digits").str.contains(_spelt_with(",", ".")),
            missing=pl.col("tidy").is_in(MISSING_NUMBERS),
        )
    )


def _marks(spellings: pl.DataFrame) -> frozenset[str]:
    point, comma = spellings["point"], spellings["comma"]
    only = {".": point & ~comma, ",": comma & ~point}
    return frozenset(mark for mark, cells in only.items() if cells.any())


def _refuse_ambiguous(
    text: pl.Series, spellings: pl.DataFrame, marks: Set[str], place: Callable[[int], str]
) -> None:
    if len(marks) == 1:
        return
    # With no sign of a decimal comma anywhere, a point is a decimal point.
    unsettled = pl.col("digits").str.contains("[.,]" if marks else ",")
    ambiguous = spellings.filter(pl.col("point") & pl.col("comma") & unsettled)
    if ambiguous.is_empty():
        return
    row = text.is_in(ambiguous["cell"].implode()).arg_true()[0]
    digits = ambiguous.filter(cell=text[row])["digits"].item().replace(",", ".")
    where = f" at {place(row)}" if place(row) else ""
    raise InputError(
        f"The value {text[row]!r} in the column {text.name!r}{where} is ambiguous: it could be "
        f"{digits.replace('.', '')} or the decimal {digits}. Save the column without thousands "
        "separators, and with one decimal mark throughout."
    )


def _values(text: pl.Series, spellings: pl.DataFrame, marks: Set[str]) -> pl.Series:
    with_comma = pl.col("comma")
    if marks != {","}:
        with_comma &= ~pl.col("point")
    digits = (
        pl.when(with_comma)
        .then(pl.col("digits").str.replace_many({".": "", ",": "."}))
        .when("point")
        .then(pl.col("digits").str.replace_all(",", "", literal=True))
    )
    # Moving the point, unlike dividing, gives 7.3% exactly the value of 0.073.
    scaled = pl.when(pl.col("tidy").str.ends_with("%")).then(digits + "e-2").otherwise(digits)
    value = pl.when(~pl.col("missing")).then(
        scaled.cast(pl.Float64, strict=False).fill_null(NOT_A_NUMBER)
    )
    values = spellings.select(value).to_series()
    return text.replace_strict(spellings["cell"], values, default=None, return_dtype=pl.Float64)
