"""Where a command's result goes."""

from pathlib import Path
from typing import Any, Protocol

from evenhand.data.storage import check_destination, json_text, write_text
from evenhand.errors import InputError

STANDARD_OUTPUT = "-"


class Documented(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def check_outputs(outputs: list[str | Path | None], inputs: list[Path]) -> None:
    """Refuse unusable destinations before the work starts."""
    files = [Path(each) for each in outputs if each not in (None, STANDARD_OUTPUT) and each]
    for file in files:
        check_destination(file, inputs)
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("Two outputs have the same name. Give each its own file.")


def emit(result: Documented, *, json: str | None = None) -> None:
    """Print a result's summary, and write its JSON. With `--json -`, print the JSON alone."""
    if json == STANDARD_OUTPUT:
        print(json_text(result.to_dict()), end="")
        return
    if json is not None:
        write_text(json, json_text(result.to_dict()))
    print(result)
