"""Checks on the values of options."""

import math
from collections.abc import Collection, Iterable
from typing import Any

from evenhand.errors import InputError, listing, suggestion


def several(value: Any) -> list[Any]:
    """Accept nothing, one value or many."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def number(
    option: str, value: Any, least: float = -math.inf, most: float = math.inf, *, ends: bool = True
) -> float:
    """Return an option as a finite number in a range, with or without the range's `ends`."""
    try:
        found = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        found = math.nan
    if math.isfinite(found) and (least <= found <= most if ends else least < found < most):
        return found
    if math.isfinite(most):
        wanted = (
            f" {'from' if ends else 'above'} {least:g} {'to' if ends else 'and below'} {most:g}"
        )
    else:
        wanted = f" of at least {least:g}" if math.isfinite(least) else ""
    hint = f" For {found:g}%, give {found / 100:g}." if most == 1 and 1 < found < 100 else ""
    raise InputError(f"`{option}` must be a number{wanted}, not {value!r}.{hint}")


def least_people(min_group: Any) -> float:
    if 0 < (least := number("min_group", min_group or 0, 0)) < 1:
        raise InputError(
            f"`min_group` is a number of people. For a share, audit with `min_share={least:g}`."
        )
    return least


def confidence_level(confidence: Any) -> float:
    return number("confidence", confidence, 0.5, 1, ends=False)


def choice(option: str, value: Any, choices: Collection[str]) -> str:
    """Return an option that has to be one of a few words."""
    word = str(value).strip().lower()
    if word not in choices:
        raise InputError(
            f"`{option}` cannot be {value!r}.{suggestion(word, choices)} Choose from: "
            f"{listing(choices)}."
        )
    return word
