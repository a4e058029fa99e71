"""Checks on the options that several calls share."""

from numbers import Integral

from evenhand.errors import InputError

MOST_K = 10_000


def check_count(name: str, value: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or value < 1 or (most is not None and value > most):
        allowed = "of at least 1" if most is None else f"from 1 to {most:,}"
        raise InputError(f"`{name}` is {value!r}. Give a whole number {allowed}.")


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"`seed` is {seed!r}. Give a whole number from 0 to {2**32 - 1:,}.")


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"`confidence` is {confidence}. Give a share such as 0.95.")
