"""A decision from a probability in SQL, by the same draw as `applying.draws`."""

import string
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from evenhand.applying.draws import ROUNDED_ID, SPAN, WHOLE_IDS
from evenhand.applying.sql.cells import as_text
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import DECISION, PROBABILITY, Lines, Stage, case
from evenhand.io.missing import MISSING_NUMBERS
from evenhand.io.validation import PADDING

_ID = "evenhand_id"


def with_decision(
    stages: Sequence[Stage], sql: Dialect, seed: int, id: str | None, names: Mapping[str, str]
) -> list[Stage]:
    """A rule's stages, and then the decision. With no id, only certainties are positive."""
    if id is None:
        return [*stages, {DECISION: [f"{PROBABILITY} >= 1"]}]
    column = sql.identifier(names.get(id, id))
    text = {f"{_ID}_text": as_text(sql, column, fractions=False)}
    trimmed = {_ID: [sql.trimmed(f"{_ID}_text", PADDING)]}
    together = zip_longest(stages, [text, trimmed], fillvalue=Stage())
    return [*(own | more for own, more in together), {DECISION: _drawn(sql, seed, id, column)}]


def _drawn(sql: Dialect, seed: int, id: str, column: str) -> Lines:
    error = sql.error(f"column {id!r} is not a usable id", column)
    text = _ID
    for pattern in WHOLE_IDS:
        text = sql.replaced(text, pattern.pattern, *range(1, pattern.groups + 1))
    text = f"TRANSLATE({text}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"
    draw = sql.first_32_bits_of_md5.format(f"'{seed:d}:' || {text}")
    blank = f"LOWER({_ID}) IN ({sql.literals(MISSING_NUMBERS)})"
    rounded = f"{sql.replaced(_ID, ROUNDED_ID.pattern)} = ''"
    return case(
        [
            (f"{_ID} IS NULL OR {blank} OR {rounded}", [f"{error} > 0"]),
            (f"{PROBABILITY} <= 0", ["FALSE"]),
            (f"{PROBABILITY} >= 1", ["TRUE"]),
        ],
        [f"{draw} < {PROBABILITY} * {SPAN}"],
    )
