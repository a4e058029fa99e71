"""Notes and errors: a sentence that keeps the kind and the figures that it was worded from.

Options are marked in a sentence with backticks, as in `min_group=30`, so that each interface can
spell them its own way. Code that needs to know what a message says reads its kind and facts.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from pathlib import PurePath
from types import MappingProxyType
from typing import Any

# Control and direction characters in a user's text could repaint or reorder the screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


_OPTION = re.compile(r"(?<!')`([a-z][a-z_]*)(?:=([^`\s]+))?`")


class Message(str):
    """A sentence, with what it is about in `kind` and its names and figures in `facts`."""

    kind: str = "text"
    facts: Mapping[str, Any] = MappingProxyType({})

    @property
    def options(self) -> list[str]:
        """The options that it names."""
        return [option for option, _ in _OPTION.findall(self)]


def message(kind: str, text: str, /, **facts: Any) -> Message:
    worded = Message(text)
    worded.kind, worded.facts = kind, as_builtin(facts)
    return worded


def as_message(text: str) -> Message:
    return text if isinstance(text, Message) else Message(text)


def respell_options(text: str, spell: Callable[[str, str | None], str]) -> str:
    """Replace each marked option by what `spell` makes of its name and its value."""
    return _OPTION.sub(lambda match: spell(match[1], match[2]), text)


def as_builtin(value: Any) -> Any:
    """Paths, tuples and NumPy's values as the built-in ones that they stand for."""
    if isinstance(value, Mapping):
        return {name: as_builtin(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [as_builtin(each) for each in value]
    if isinstance(value, PurePath):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value


def quantity(count: float, one: str, many: str | None = None) -> str:
    """A number and its noun: "1 row", "2 rows"."""
    return f"{count:,.0f} {one if round(count) == 1 else many or one + 's'}"


def rows_are(count: float) -> str:
    return quantity(count, "row is", "rows are")


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote values for a message, shortening a long list."""
    quoted = [repr(value) for value in values]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def suggestion(given: str, choices: Iterable[str]) -> str:
    """Return " Did you mean ...?" when a choice is close to what was given."""
    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(given.lower(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def spoken(items: Iterable[str], most: int = 6) -> str:
    """Join items as a sentence would: "a, b and c"."""
    said = list(items)
    if len(said) > most:
        said[most - 1 :] = [f"{len(said) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(said[:-1]), *said[-1:]]))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)
