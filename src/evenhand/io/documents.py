"""The versioned JSON that evenhand stores."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Self

from polars.exceptions import PolarsError

from evenhand.errors import InputError
from evenhand.io.destinations import check_destination, check_is_not_a_table, write_text
from evenhand.io.paths import PathLike

# What any code can raise on values that it did not make.
DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    StopIteration,
    RuntimeError,
    PolarsError,
)
_INTERCHANGEABLE = (
    {"evenhand.audit", "evenhand.audits"},
    {"evenhand.frontier", "evenhand.cutoffs"},
)


def json_text(document: Mapping[str, Any]) -> str:
    """Format a document as strict, readable JSON."""
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def read_document(path: PathLike, versions: Mapping[str, int]) -> dict[str, Any]:
    """Read a stored document. `versions` maps each accepted format to its newest version."""
    try:
        document = json.loads(Path(path).read_bytes(), parse_constant=_no_constant)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Give a file saved by evenhand.") from error
    name = document.get("format") if isinstance(document, dict) else None
    if not isinstance(name, str) or name not in versions:
        raise InputError(f"{path} has the format {name!r}. Give one of: {', '.join(versions)}.")
    if type(document.get("version")) is not int or document["version"] not in range(
        1, versions[name] + 1
    ):
        raise InputError(
            f"{path} is version {document.get('version')!r} of {name}, and this evenhand reads up "
            f"to version {versions[name]}. Upgrade evenhand."
        )
    return dict(document)


class Storable(ABC):
    """What saves as one JSON document, of a named format and version."""

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int] = 1

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self: ...

    def header(self) -> dict[str, Any]:
        return {"format": self.FORMAT, "version": self.VERSION}

    def sources(self) -> Iterable[Path]:
        """The files that this was made from, which saving never writes over."""
        return ()

    def save(self, path: PathLike) -> None:
        """Write this as JSON, which `evenhand.load` reads back."""
        save_document(path, self.to_dict(), self.sources())


def save_document(path: PathLike, document: Mapping[str, Any], sources: Iterable[Path]) -> None:
    check_destination(path, sources)
    check_is_not_a_table(path, "JSON", json=True)
    _check_same_kind(Path(path), document["format"])
    write_text(path, json_text(document))


def load_document[Stored: Storable](path: PathLike, *kinds: type[Stored]) -> Stored:
    """Rebuild what was stored, which has to be one of these kinds."""
    document = read_document(path, {kind.FORMAT: kind.VERSION for kind in kinds})
    try:
        return {kind.FORMAT: kind for kind in kinds}[document["format"]].from_dict(document)
    except DAMAGE as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"{path} is damaged ({fault}). Restore it, or save it again.") from error


def _check_same_kind(path: Path, name: str) -> None:
    """An audit may replace an audit, but not a tally, a policy or a file of rows."""
    if not path.is_file():
        return
    with suppress(OSError), path.open("rb") as file:
        start = file.read(200)
        stored = re.search(rb'"format": *"(evenhand[\w.]+)"', start)
        is_rows = re.match(rb'\s*\[\s*\{|\{".*\}\s*\n\{', start)
        kind = stored[1].decode() if stored else "rows" if is_rows else name
        if kind != name and {kind, name} not in _INTERCHANGEABLE:
            raise InputError(
                f"{path} holds {kind}, and this is {name}, so it is not written over. Choose "
                "another name, or remove it first."
            )


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}")
