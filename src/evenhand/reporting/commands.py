"""The command, or the Python call, that makes a result again."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from evenhand.messages import as_builtin, printable
from evenhand.provenance import Origin
from evenhand.reporting.render.flags import flag

MOST_FILES = 50

_ARGUMENTS = "arguments"  # a command's positional arguments, where they are not the files read
_COMPARED = ("estimator", "X", "y", "sensitive_features=groups")
_LINE = 72
_COMMA_JOINED = ("costs",)


class _NoSuchFlagError(ValueError):
    """An option's value can be given in Python, but not on the command line."""


def command(origin: Origin) -> str | None:
    """The command for a POSIX shell, if there is one that means the same."""
    options = as_builtin(origin.options)
    arguments = options.pop(_ARGUMENTS, None) or as_builtin(list(origin.files))
    needs_none = origin.call.endswith("demo")
    if not (needs_none or 0 < len(arguments) <= MOST_FILES):
        return None
    phrases = [shlex.quote(f"./{at}" if at.startswith(("-", "~")) else at) for at in arguments]
    try:
        phrases += [shlex.join(each) for name in options for each in _flags(name, options)]
    except _NoSuchFlagError:
        return None
    if any(printable(phrase) != phrase for phrase in phrases):
        return None
    # Lines are broken here, so that a command copied from a PDF still runs.
    lines = [f"evenhand {origin.call}"]
    for phrase in phrases:
        if len(lines[-1]) + len(phrase) > _LINE:
            lines.append(" ")
        lines[-1] += f" {phrase}"
    return " \\\n".join(lines)


def python_call(origin: Origin) -> str:
    """The call, with `data` standing for a table in memory or for very many files."""
    options = as_builtin(origin.options)
    files = as_builtin(list(origin.files))
    source = "data" if not 0 < len(files) <= MOST_FILES else repr(files if files[1:] else files[0])
    arguments = [*map(repr, options.pop(_ARGUMENTS, ()))] or [source]
    function = origin.call.replace(" ", ".")
    if function in ("compare", "alternatives"):  # on a table, or on arrays
        function = f"estimators.{function}{'_table' if 'groups' in options else ''}"
        arguments = arguments if "groups" in options else list(_COMPARED)
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    lines = "".join(f"    {each},\n" for each in arguments)
    return f"evenhand.{function}(\n{lines})"


def _flags(name: str, options: Mapping[str, Any]) -> Iterator[list[str]]:
    value = options[name]
    if name == "disclosure":
        yield from (each for field in value for each in _flags(field, {field: str(value[field])}))
        return
    if isinstance(value, bool) and name != "reference":
        yield [flag(name if value else f"no_{name}")]
        return
    if not (texts := _texts(name, value, options)):
        raise _NoSuchFlagError
    for text in texts:
        yield [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]


def _texts(name: str, value: Any, options: Mapping[str, Any]) -> list[str]:
    """What follows the flag, for each time that it is given."""
    if not isinstance(value, dict):
        texts = list(map(_text, value if isinstance(value, list) else [value]))
        return [",".join(texts)] if name in _COMMA_JOINED else texts
    match name:
        case "bins":
            return [
                f"{_bare(of, '=')}={','.join(map(_text, edges))}" for of, edges in value.items()
            ]
        case "merge":
            return [
                f"{_bare(of, '=:')}:{_bare(new, '=')}={','.join(_bare(each, ',') for each in old)}"
                for of, merged in value.items()
                for new, old in merged.items()
            ]
        case "reference" if set(value) == set(leading := options["groups"][: len(value)]):
            # The flag gives each value to the first free column that has it.
            return [_text(value[column]) for column in leading]
        case "criterion" | "floor" | "group_probabilities" | "score":
            return [key if each is None else f"{key}={_text(each)}" for key, each in value.items()]
    raise _NoSuchFlagError


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if not isinstance(value, str | int | None):
        raise _NoSuchFlagError
    return "none" if value is None else str(value)


def _bare(text: str, marks: str) -> str:
    if any(mark in text for mark in marks):
        raise _NoSuchFlagError
    return text
