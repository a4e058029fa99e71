"""The errors that evenhand raises. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from evenhand.messages import Message, as_message


class EvenhandError(Exception):
    """The base of every error that evenhand raises on purpose.

    Examples:
        >>> import evenhand as eh
        >>> try:
        ...     eh.audit({}, groups="sex", decision="hired", tolerance=5)
        ... except eh.EvenhandError as error:
        ...     print(error.message.kind, error.message.options)
        bad_option ['tolerance']
    """

    @property
    def message(self) -> Message:
        """The sentence, with its `kind`, its `facts` and the `options` that it names."""
        return as_message(self.args[0])


class InputError(EvenhandError, ValueError):
    """The data, a file or an option cannot be used as given.

    Examples:
        >>> import evenhand as eh
        >>> eh.audit({"sex": ["F", "M"], "hired": [1, None]}, groups="sex", decision="hired")
        Traceback (most recent call last):
        evenhand.errors.InputError: Column 'hired' has 1 value that is missing, first at row 2. ...
    """


class RefusalError(EvenhandError, ValueError):
    """The input is sound, but it cannot support what was asked. It says what can be.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> eh.repair(adult_scores()[:2000], **columns, criterion="separation", tolerance=0.01)
        Traceback (most recent call last):
        evenhand.errors.RefusalError: Only a lottery could promise a gap of 0.01 ...
    """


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
