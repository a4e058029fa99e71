"""What a report cites: the files that were read, and the command that would repeat the result."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evenhand.data.origin import Origin
from evenhand.rec.log import ClickLog

_NOT_REPEATED = ("progress", "columns")


def given_options(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return a call's keyword arguments that differ from their defaults. Some may be tables."""
    defaults = function.__kwdefaults__ or {}
    return {
        name: arguments[name]
        for name, default in defaults.items()
        if name not in _NOT_REPEATED
        and arguments[name] is not default
        and (default is None or arguments[name] != default)
    }


def origin_of(
    call: str, log: ClickLog, before: Sequence[Any], options: Mapping[str, Any]
) -> Origin:
    """Record a call whose arguments are `before`, then the log. Data in memory has no command."""
    given = {**log.origin.options, **options}
    values = [*before, *given.values()]
    plain = all(isinstance(value, str | int | float | os.PathLike) for value in values)
    if log.folder is None or not plain:
        return Origin()
    paths = [Path(each) for each in values if isinstance(each, str | os.PathLike)]
    files = Origin.of(filter(os.path.isfile, paths), (), None).files
    arguments = [os.fspath(each) for each in (*before, log.folder)]
    return Origin(call, {"arguments": arguments, **given}, {**files, **log.origin.files})
