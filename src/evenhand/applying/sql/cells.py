"""Reading a cell in SQL as `groups.values` reads it in Python, whatever the column's type."""

from collections.abc import Collection, Iterable
from unicodedata import normalize

from evenhand.applying.sql.dialects import Dialect, one_sigma
from evenhand.applying.sql.syntax import Lines, case
from evenhand.groups.values import WHOLE_NUMBER
from evenhand.io.frames import EXACT_FLOATS
from evenhand.io.missing import MISSING_NUMBERS

LARGEST = "1.7976931348623157e308"

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # where str.split splits
_DOTTED = "İ"  # the one capital that lowers to two characters


def as_number(sql: Dialect, column: str, *, gaps: bool) -> Lines:
    """A cell as a double. With `gaps`, text such as `?` is NULL rather than an error."""
    number = sql.as_double(column)
    # These engines take NaN for the largest number.
    branches = [(sql.is_nan.format(number), ["NULL"])]
    if not gaps:
        return case(branches, [number])
    is_text = f"{sql.type_of.format(column)} IN ({sql.literals(sql.texts)})"
    is_gap = f"LOWER(TRIM(CAST({column} AS {sql.text}))) IN ({sql.literals(MISSING_NUMBERS)})"
    branches.insert(0, (f"{column} IS NULL OR {is_text} AND {is_gap}", ["NULL"]))
    # Outside its ANSI mode, Spark casts any other text to NULL, which would pass for a gap.
    return case(branches, [f"COALESCE({number}, CAST('Infinity' AS {sql.double}))"])


def as_text(sql: Dialect, column: str, *, fractions: bool) -> Lines:
    """A cell as text. NaN is NULL, and so is any float that is not whole, unless `fractions`."""
    text = f"CAST({column} AS {sql.text})"
    number = sql.as_double(text)
    kind, (single, double) = sql.type_of.format(column), sql.floats
    limit = f"CASE {kind} WHEN '{single}' THEN {EXACT_FLOATS['Float32']}"
    limit += f" ELSE {EXACT_FLOATS['Float64']} END"
    # Engines print large floats differently (Spark has 1.0E7), but integers alike.
    whole = f"ABS({number}) < {limit} AND {number} = FLOOR({number})"
    return case(
        [
            (f"{kind} NOT IN ('{single}', '{double}')", [text]),
            (whole, [f"CAST(CAST({number} AS BIGINT) AS {sql.text})"]),
        ],
        [f"NULLIF(LOWER({text}), 'nan')"] if fractions else None,
    )


def as_key(sql: Dialect, text: str, keys: Collection[str]) -> Lines:
    """The `value_key` of some text, as far as it takes to tell whether it is one of `keys`."""
    cleaned = sql.replaced(sql.single_spaced(text, _SPACES), WHOLE_NUMBER.pattern, 1)
    if dotted := any(_DOTTED.lower() in key for key in keys):
        cleaned = f"REPLACE({cleaned}, '{_DOTTED}', '{_DOTTED.lower()}')"
    decomposed = {nfd: key for key in sorted(keys) if (nfd := normalize("NFD", key)) != key}
    if forms := _other_forms([*keys, *decomposed]):
        sides = (sql.literal("".join(side)) for side in (forms, forms.values()))
        cleaned = f"TRANSLATE({cleaned}, {', '.join(sides)})"
    cleaned = f"COALESCE({sql.lower.format(cleaned)}, '')"
    # Spark cannot compose accents, so the keys' decomposed forms are listed.
    composed = [f"  WHEN {sql.key(nfd)} THEN {sql.key(key)}" for nfd, key in decomposed.items()]
    slow = [f"CASE {cleaned}", *composed, f"  ELSE {cleaned}", "END"] if composed else [cleaned]
    if dotted or not (plain := [key for key in keys if key.isascii()]):
        return slow
    # Most cells are clean, and are spared the regular expressions.
    lowered = sql.lower.format(text)
    return case([(is_one_of(sql, lowered, plain), [lowered])], slow)


def is_one_of(sql: Dialect, cell: str, keys: Iterable[str]) -> str:
    return f"{cell} IN ({', '.join(map(sql.key, sorted(keys)))})"


def _other_forms(keys: Collection[str]) -> dict[str, str]:
    """The other cases of the keys' letters beyond ASCII, which LOWER does not reliably cover."""
    letters = sorted(letter for letter in set(one_sigma("".join(keys))) if not letter.isascii())
    return {
        form: letter
        for letter in letters
        for form in (letter.upper(), letter.title(), "ς", "ẞ")
        if len(form) == 1 and form != letter and one_sigma(form.lower()) == letter
    }
