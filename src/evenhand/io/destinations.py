"""Files that are written whole or not at all, and never over an input."""

import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.errors import InputError
from evenhand.io.paths import KINDS, PathLike, suffix_of


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a destination that is unusable or is one of the inputs."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: there is no folder {target.parent}. Create it.")
    if target.exists() and any(Path(each).exists() and target.samefile(each) for each in inputs):
        raise InputError(f"{target} is an input, and is never written over. Choose another name.")
    if target.is_file() and not target.stat().st_mode & stat.S_IWUSR:
        raise InputError(f"{target} is read-only, and is not written over. Choose another name.")


def check_is_not_a_table(path: PathLike, what: str, *, json: bool = False) -> None:
    """Refuse a table's name for other output: it is what `--html *.csv` expands to."""
    if (suffix := suffix_of(path)) in KINDS or (suffix == ".json" and not json):
        raise InputError(
            f"{path} is named like data, and {what} is never written over that. Choose another "
            "name."
        )


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block succeeds."""
    check_destination(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a regular file. Give the name of a file to write.")
    scratch = target.with_name(f".{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    except Exception as error:
        # The libraries that write tables each wrap the system's error in their own.
        if not (
            cause := re.search(
                r"[\w ]+(?= \(os error \d+\))|(?<=\[Errno \d\d\] )[\w ]+", str(error)
            )
        ) or isinstance(error, InputError):
            raise
        raise InputError(f"Cannot write {path}: {cause[0].strip()}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
