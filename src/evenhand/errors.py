"""The errors that evenhand raises. Each message names the cause and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class EvenhandError(Exception):
    """The base of every error that evenhand raises on purpose."""


class InputError(EvenhandError, ValueError):
    """The data, a file or an option cannot be used as given."""


class RefusalError(EvenhandError, ValueError):
    """The input is sound, but it cannot support what was asked."""


class MissingExtraError(EvenhandError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}, which is not installed. In the evenhand checkout, run: "
            f'pip install ".[{extra}]"'
        ) from error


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
