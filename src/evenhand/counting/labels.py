"""Reading a label or a decision column as yes, no or missing."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from evenhand.errors import InputError
from evenhand.groups.values import spelling, value_key
from evenhand.io.missing import MISSING_TEXT
from evenhand.messages import listing, suggestion

NO, YES, MISSING = 0, 1, 2

YES_KEYS = frozenset({"1", "true", "yes", "y"})
NO_KEYS = frozenset({"0", "false", "no", "n"})
MISSING_KEYS = frozenset(MISSING_TEXT)

_MOST_PLAIN_NUMBERS = 5  # a decision with more numeric values than this is likely a score


@lru_cache
def positive_keys(named: tuple[str, ...]) -> frozenset[str]:
    """The keys that count as yes. Naming 1, true or yes names all three."""
    keys = frozenset(map(value_key, named))
    for synonyms in (YES_KEYS, NO_KEYS):
        if keys and keys <= synonyms:
            return synonyms
    return keys or YES_KEYS


def is_missing(value: object, named: tuple[str, ...]) -> bool:
    return (key := value_key(value)) in MISSING_KEYS and key not in positive_keys(named)


def read_labels(
    values: Sequence[str | None], named: tuple[str, ...], *, column: str, option: str
) -> list[int]:
    """Code a column's distinct values. `named` holds those that the user calls positive."""
    keys = [value_key(value) for value in values]
    yes = positive_keys(named)
    present = {key: spelling(value) for key, value in zip(keys, values, strict=True)}
    present = {key: shown for key, shown in sorted(present.items()) if not is_missing(key, named)}
    if not named and not present.keys() <= YES_KEYS | NO_KEYS:
        raise _unnamed_error(list(present.values()), column, option)
    if named and not yes & present.keys() and not yes | present.keys() <= YES_KEYS | NO_KEYS:
        raise InputError(
            f"Column {column!r} never has the value {listing(named)}."
            f"{suggestion(named[0], present.values())} Set `{option}` to one or more of: "
            f"{listing(present.values())}."
        )
    for value in named:
        if value_key(value) not in present and (
            hint := suggestion(value, [present[key] for key in present.keys() - yes])
        ):
            raise InputError(f"Column {column!r} never has the value {value!r}.{hint}")
    return [YES if key in yes else NO if key in present else MISSING for key in keys]


def continuous_error(column: str, option: str, example: str) -> InputError:
    """The error for a label or a decision column that holds measurements."""
    remedy = (
        "Pass it as `score`, with a `threshold` if there is a current rule."
        if option == "selected"
        else "To audit predictions of a number, pass them as `prediction`; or name the values "
        "that count as `positive`."
    )
    return InputError(f"Column {column!r} holds many values ({example}), not yes or no. {remedy}")


def _unnamed_error(values: Collection[str], column: str, option: str) -> InputError:
    digits = [value.lstrip("-").rstrip("%") for value in values]
    numeric = all(value[:1].isdigit() for value in digits)
    whole = all(value.isdigit() for value in digits)
    if numeric and (len(values) > _MOST_PLAIN_NUMBERS or not whole):
        return continuous_error(column, option, listing(values, 4))
    classes = " To audit every class, pass `multiclass`." if len(values) > 2 else ""
    return InputError(
        f"Column {column!r} has the values {listing(values)}. Say which count as positive with "
        f"`{option}`.{classes}"
    )
