"""Every check of an option's value."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from numbers import Integral
from typing import Any

from evenhand.errors import InputError
from evenhand.messages import listing, message, suggestion

MOST_SEED = 2**32 - 1
# What people try, whose nearest spelling would send them the wrong way.
OPTION_HINTS = {
    "y_true": " Outcomes are the `label`.",
    "y_pred": " Give a `decision`, or a `score`.",
    "y_score": " Give a `score`.",
    "sensitive_features": " They are the `groups`.",
    "constraints": " Name the `criterion`.",
    **dict.fromkeys(("eps", "difference_bound", "tol"), " The gap allowed is the `tolerance`."),
    "ratio_bound": " The least ratio is `min_ratio`.",
    "prefit": " Wrap a fitted model in scikit-learn's FrozenEstimator.",
    "amount": " For a gap in pay or price, use explain.",
    "decision": " Here, the column to learn from is the `label`.",
    "output": " See the help for what this command can write.",
    "selected_count": " Here, give a row for each decision, with its `count`.",
}


def parameter_names(function: Callable[..., Any]) -> list[str]:
    """Also of a function whose annotations name what only a type checker imports."""
    return list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters)


def checks_option_names[**Arguments, Returned](
    function: Callable[Arguments, Returned],
) -> Callable[Arguments, Returned]:
    """Answer a misspelt option with the nearest real one."""
    known = parameter_names(function)
    called = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        for name in options:
            if name not in known:
                hint = OPTION_HINTS.get(name) or suggestion(name, known)
                text = f"{called} has no option `{name}`.{hint}"
                raise InputError(message("unknown_option", text, option=name))
        return function(*arguments, **options)

    return checked


def several(value: Any) -> list[Any]:
    """Accept nothing, one value or many."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def number(
    option: str, value: Any, least: float = -math.inf, most: float = math.inf, *, ends: bool = True
) -> float:
    """Return an option as a finite number in a range, with or without the range's `ends`."""
    found = _as_float(value)
    if math.isfinite(found) and (least <= found <= most if ends else least < found < most):
        return found
    hint = f" For {found:g}%, give {found / 100:g}." if most == 1 and 1 < found < 100 else ""
    raise _bad_option(option, value, f"a number{_range(least, most, ends)}", hint)


def whole_number(option: str, value: Any, least: int, most: float = math.inf) -> int:
    found = _as_float(value)
    if found.is_integer() and least <= found <= most:
        return int(value) if isinstance(value, Integral) else int(found)
    raise _bad_option(option, value, f"a whole number{_range(least, most, True)}")


def least_people(min_group: Any) -> float:
    least = number("min_group", min_group or 0, 0)
    if 0 < least < 1:
        hint = f" For a share, audit with `min_share={least:g}`."
        raise _bad_option("min_group", min_group, "a number of people", hint)
    return least


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and whole_number("n_jobs", n_jobs, -1024) == 0:
        raise InputError("`n_jobs` cannot be 0. Give 1 or more, or -1 for every core.")


def confidence_level(confidence: Any) -> float:
    return number("confidence", confidence, 0.5, 1, ends=False)


def choice(option: str, value: Any, choices: Collection[str]) -> str:
    """Return an option that has to be one of a few words."""
    word = str(value).strip().lower()
    if word not in choices:
        wanted = f"one of {listing(choices, len(choices))}"
        raise _bad_option(option, value, wanted, suggestion(word, choices))
    return word


def _as_float(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError:
        return math.nan


def _range(least: float, most: float, ends: bool) -> str:
    if math.isinf(most):
        return "" if math.isinf(least) else f" of at least {least:,.15g}"
    if ends:
        return f" from {least:,.15g} to {most:,.15g}"
    return f" above {least:,.15g} and below {most:,.15g}"


def _bad_option(option: str, value: Any, wanted: str, hint: str = "") -> InputError:
    text = f"`{option}` must be {wanted}, not {value!r}.{hint}"
    return InputError(message("bad_option", text, option=option))
