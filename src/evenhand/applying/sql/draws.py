"""A decision from a probability in SQL, by the same draw as `applying.draws`."""

import string
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from evenhand.applying.draws import ROUNDED_ID, SPAN, WHOLE_IDS
from evenhand.applying.sql.cells import as_text
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import DECISION, Stage, case
from evenhand.io.missing import MISSING_NUMBERS
from evenhand.io.validation import PADDING

_ID = "evenhand_id"


def with_decision(
    stages: Sequence[Stage],
    sql: Dialect,
    seed: int,
    id: str | None,
    names: Mapping[str, str],
    outcomes: Sequence[tuple[str, str]],
) -> list[Stage]:
    """A rule's stages, and then the decision.

    Each of `outcomes` is a decision, and the chance of it or of an earlier one. A draw picks the
    first whose chance it is under. With no id, the first that is certain is picked.
    """
    *earlier, (last, _) = outcomes
    if id is None:
        return [
            *stages,
            {DECISION: case(((f"{chance} >= 1", [each]) for each, chance in earlier), [last])},
        ]
    column = sql.identifier(names.get(id, id))
    text = {f"{_ID}_text": as_text(sql, column, fractions=False)}
    trimmed = {_ID: [sql.trimmed(f"{_ID}_text", PADDING)]}
    together = zip_longest(stages, [text, trimmed], fillvalue=Stage())
    error = sql.error(f"column {id!r} is not a usable id", column)
    blank = f"LOWER({_ID}) IN ({sql.literals(MISSING_NUMBERS)})"
    rounded = f"{sql.replaced(_ID, ROUNDED_ID.pattern)} = ''"
    # It could be any decision, so no filter on the decision lets an engine skip the error.
    anything = " ".join(f"WHEN {at} THEN {each}" for at, (each, _) in enumerate(outcomes))
    branches = [(f"{_ID} IS NULL OR {blank} OR {rounded}", [f"CASE {error} {anything} END"])]
    for each, chance in earlier:
        drawn = (
            f"CASE WHEN {chance} <= 0 THEN FALSE WHEN {chance} >= 1 THEN TRUE ELSE "
            f"{_draw(sql, seed)} < {chance} * {SPAN} END"
        )
        branches.append((drawn, [each]))
    return [*(own | more for own, more in together), {DECISION: case(branches, [last])}]


def _draw(sql: Dialect, seed: int) -> str:
    text = _ID
    for pattern in WHOLE_IDS:
        text = sql.replaced(text, pattern.pattern, *range(1, pattern.groups + 1))
    text = f"TRANSLATE({text}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"
    return sql.first_32_bits_of_md5.format(f"'{seed:d}:' || {text}")
