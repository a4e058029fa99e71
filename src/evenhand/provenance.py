"""Where a result came from, for a report to cite. It is never part of the result's JSON."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evenhand.io.paths import PathLike
from evenhand.io.pipes import is_spooled
from evenhand.io.reading import AS_FOUND, Reading
from evenhand.messages import as_builtin

_NOT_CITED = ("progress", "columns")  # one changes no result, and a log cites the other itself


def stamp(path: Path) -> tuple[int, int]:
    """A file's size and time, which tell whether it is still the file that was read."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Origin:
    """The call that made a result, the files that it read, and what their reader left out."""

    call: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[Path, tuple[int, int]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_loaded: bool = False

    @classmethod
    def of(
        cls, paths: Iterable[PathLike], notes: Iterable[str], reading: Reading = AS_FOUND
    ) -> Origin:
        read = list(map(Path, paths))
        files = {} if any(map(is_spooled, read)) else {path: stamp(path) for path in read}
        return cls("", reading.options(), files, tuple(notes))

    def through(self, call: str, options: Mapping[str, Any]) -> Origin:
        """Record the call, with the options that differ from their defaults."""
        return replace(self, call=call, options={**self.options, **options})


def given_options(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments of a call that differ from their defaults. Some may be tables."""
    return {
        name: arguments[name]
        for name, default in (inspect.unwrap(function).__kwdefaults__ or {}).items()
        if name not in _NOT_CITED
        and arguments[name] is not default
        and (default is None or as_builtin(arguments[name]) != as_builtin(default))
    }
