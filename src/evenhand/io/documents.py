"""The versioned JSON that evenhand stores."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from polars.exceptions import PolarsError

from evenhand.errors import InputError
from evenhand.io.destinations import check_destination, write_text
from evenhand.io.paths import PathLike


def json_text(document: Mapping[str, Any]) -> str:
    """Format a document as strict, readable JSON."""
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def read_document(path: PathLike, versions: Mapping[str, int]) -> dict[str, Any]:
    """Read a stored document. `versions` maps each accepted format to its newest version."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is not JSON ({error}). Give a file saved by evenhand.") from error
    name = document.get("format") if isinstance(document, dict) else None
    if not isinstance(name, str) or name not in versions:
        raise InputError(f"{path} has the format {name!r}. Give one of: {', '.join(versions)}.")
    if document.get("version") not in range(1, versions[name] + 1):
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
    write_text(path, json_text(document))


Stored = TypeVar("Stored", bound=Storable)


def load_document(path: PathLike, *kinds: type[Stored]) -> Stored:
    """Rebuild what was stored, which has to be one of these kinds."""
    document = read_document(path, {kind.FORMAT: kind.VERSION for kind in kinds})
    try:
        return {kind.FORMAT: kind for kind in kinds}[document["format"]].from_dict(document)
    except (LookupError, TypeError, ValueError, AttributeError, PolarsError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"{path} is damaged ({fault}). Restore it, or save it again.") from error
