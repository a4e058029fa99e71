"""Standard input and pipes, kept in a temporary file, since a table can be scanned twice."""

import os
import shutil
import sys
import weakref
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from evenhand.errors import InputError
from evenhand.io.paths import is_path

STANDARD_INPUT = "-"

_PREFIX = "evenhand-pipe-"


class _Spool(os.PathLike[str]):
    """The path of a pipe's copy, which lasts as long as this."""

    def __init__(self, pipe: str) -> None:
        name = "standard input" if pipe == STANDARD_INPUT else Path(pipe).name
        self._path = Path(private_folder(self), name)
        try:
            with self._path.open("wb") as copy, _opened(pipe) as source:
                shutil.copyfileobj(source, copy)
        except OSError as error:
            raise InputError(
                f"Cannot copy {name} to a temporary file: {error.strerror}. Set TMPDIR to a folder "
                "with room, or give a file."
            ) from error

    def __fspath__(self) -> str:
        return str(self._path)


def private_folder(owner: object) -> str:
    """A temporary folder that only this user can read, and that is removed with its owner."""
    folder = mkdtemp(prefix=_PREFIX)
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return folder


def _opened(pipe: str) -> Any:
    if pipe != STANDARD_INPUT:
        return Path(pipe).open("rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    return nullcontext(sys.stdin.buffer)


def with_pipes_spooled(data: Any) -> Any:
    """The same data, with a file in place of each pipe. Keep the result while it is being read."""
    if not is_path(data):
        return data
    if isinstance(data, list | tuple):
        return list(map(with_pipes_spooled, data))
    path = Path(data)
    is_pipe = os.fspath(data) == STANDARD_INPUT
    with suppress(OSError):
        is_pipe = is_pipe or path.is_fifo() or path.is_socket()
    return _Spool(os.fspath(data)) if is_pipe else data


def is_spooled(path: Path) -> bool:
    return path.parent.name.startswith(_PREFIX)
