"""What differs between SQL engines: quoting, a few functions, and how a query raises an error."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evenhand.errors import InputError
from evenhand.options import choice

_CONTROL = re.compile(r"([\x00-\x1f\x7f-\x9f])")


def _sqlglot() -> Any:
    from sqlglot import exp  # slow to import, and needed only once SQL is written

    return exp


def one_sigma(key: str) -> str:
    """Engines disagree on when a lowered Σ is final, so its two small forms are made one."""
    return key.replace("ς", "\N{GREEK SMALL LETTER SIGMA}")


@dataclass(frozen=True)
class Dialect:
    """One engine's spellings. Those with `{}` are templates for an expression."""

    name: str
    double: str
    text: str
    type_of: str
    floats: tuple[str, str]  # what `type_of` calls single and double precision
    texts: tuple[str, ...]
    is_nan: str
    lower: str
    fail: str
    first_32_bits_of_md5: str
    element: str  # of a list of numbers given as text, counting from 1
    once: str  # keeps a column from being worked out again inside a later filter
    replace: str
    capture: str
    code_point: str
    end_of_text: str
    without: str | None  # the clause that leaves columns out of *, where there is one

    def as_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"

    def identifier(self, name: str) -> str:
        if _CONTROL.search(name.replace("\n", "")) or (self.name == "spark" and "${" in name):
            raise InputError(f"{self.name} cannot name a table or column {name!r}. Rename it.")
        return str(_sqlglot().to_identifier(name, quoted=True).sql(self.name))

    def literal(self, value: str) -> str:
        if "\0" in value:
            raise InputError(f"SQL text cannot hold the value {value!r}. Correct it and fit again.")
        if len(pieces := _CONTROL.split(value)) > 1:
            # Spelt out, these survive an editor, and a terminal does not act on them.
            pieces[::2] = map(self.literal, pieces[::2])
            pieces[1::2] = (f"CHR({ord(each)})" for each in pieces[1::2])
            return f"({' || '.join(pieces)})"
        if self.name == "spark" and "${" in value:
            # Spark substitutes ${name} before it parses, even inside quotes.
            before, after = value.split("${", 1)
            return f"({self.literal(before + '$')} || {self.literal('{' + after)})"
        return str(_sqlglot().Literal.string(value).sql(self.name))

    def literals(self, values: Iterable[str]) -> str:
        return ", ".join(map(self.literal, values))

    def key(self, key: str) -> str:
        """The literal that a cleaned cell equals when it has this `value_key`."""
        return self.literal(one_sigma(key))

    def error(self, message: str, *values: str) -> str:
        """A number that cannot be computed: the query stops, and shows the message and values."""
        # The values also keep an engine from taking this for a constant, and failing as it plans.
        shown = " || ', ' || ".join(
            f"COALESCE(CAST({each} AS {self.text}), 'NULL')" for each in values
        )
        return self.fail.format(f"{self.literal(f'evenhand: {message}: ')} || {shown}")

    def replaced(self, text: str, pattern: str, *captures: int) -> str:
        """Replace each match of a Python pattern by what it captured."""
        pattern = pattern[:-1] + self.end_of_text if pattern.endswith("$") else pattern
        kept = "".join(map(self.capture.format, captures))
        return self.replace.format(text, self.literal(pattern), self.literal(kept))

    def trimmed(self, text: str, characters: str) -> str:
        run = self._run_of(characters)
        return self.replaced(text, f"^{run}|{run}$")

    def single_spaced(self, text: str, spaces: str) -> str:
        """Trim these characters, and turn each run of them inside the text into one space."""
        return "TRIM(" + self.replace.format(text, self.literal(self._run_of(spaces)), "' '") + ")"

    def _run_of(self, characters: str) -> str:
        return "[" + "".join(self.code_point.format(ord(each)) for each in characters) + "]+"


_DIALECTS = (
    Dialect(
        name="duckdb",
        double="DOUBLE",
        text="VARCHAR",
        type_of="TYPEOF({})",
        floats=("FLOAT", "DOUBLE"),
        texts=("VARCHAR",),
        # DuckDB answers ISNAN and comparisons from Parquet statistics, which leave NaN out.
        is_nan="NOT ISFINITE({0}) AND NOT ISINF({0})",
        lower="LOWER({})",
        fail="CAST(ERROR({}) AS DOUBLE)",
        first_32_bits_of_md5="CAST('0x' || LEFT(MD5({}), 8) AS BIGINT)",
        element="(CAST('[{}]' AS DOUBLE[]))[{}]",
        once="{}",
        replace="REGEXP_REPLACE({}, {}, {}, 'g')",
        capture=r"\{}",
        code_point=r"\x{{{:x}}}",
        end_of_text=r"\z",
        without="EXCLUDE",
    ),
    Dialect(
        name="postgres",
        double="DOUBLE PRECISION",
        text="TEXT",
        type_of="CAST(PG_TYPEOF({}) AS TEXT)",
        floats=("real", "double precision"),
        texts=("text", "character varying"),
        is_nan="{} = 'NaN'",
        lower='LOWER({} COLLATE "C")',  # whatever the server's locale
        fail="CAST({} AS DOUBLE PRECISION)",  # plain SQL has no RAISE; a failed cast shows its text
        first_32_bits_of_md5=(
            "CAST(CAST('x' || LEFT(MD5(CONVERT_TO({}, 'UTF8')), 8) AS BIT(32)) AS BIGINT)"
        ),
        element="(CAST('{{{}}}' AS DOUBLE PRECISION[]))[{}]",
        once="{}",
        replace="REGEXP_REPLACE({}, {}, {}, 'g')",
        capture=r"\{}",
        code_point=r"\u{:04x}",
        end_of_text=r"\Z",
        without=None,
    ),
    Dialect(
        name="spark",
        double="DOUBLE",
        text="STRING",
        type_of="TYPEOF({})",
        floats=("float", "double"),
        texts=("string",),
        is_nan="ISNAN({})",
        lower="LOWER({})",
        fail="CAST(RAISE_ERROR({}) AS DOUBLE)",
        first_32_bits_of_md5="CAST(CONV(LEFT(MD5({}), 8), 16, 10) AS BIGINT)",
        element="ELEMENT_AT(CAST(SPLIT('{}', ',') AS ARRAY<DOUBLE>), {})",
        once="EXPLODE(ARRAY({}))",
        replace="REGEXP_REPLACE({}, {}, {})",
        capture="${}",
        code_point=r"\x{{{:x}}}",
        end_of_text=r"\z",
        without="EXCEPT",
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}
_OTHER_NAMES = {"postgresql": "postgres", "pyspark": "spark"}


def dialect_named(name: str) -> Dialect:
    return DIALECTS[choice("dialect", _OTHER_NAMES.get(str(name).lower(), name), DIALECTS)]
