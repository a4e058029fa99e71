"""Where a command's result goes."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from evenhand.data.storage import check_destination, json_text, write_text
from evenhand.errors import InputError
from evenhand.reporting.blocks import Block, Bullets, Paragraph, summarise
from evenhand.reporting.flags import with_flags
from evenhand.reporting.terminal import blocks_text, printable

STANDARD_OUTPUT = "-"

JsonPath = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def check_outputs(outputs: Sequence[str | Path | None], inputs: Iterable[Path]) -> None:
    """Refuse unusable destinations before the work starts."""
    files = [Path(each) for each in outputs if each and each != STANDARD_OUTPUT]
    inputs = list(inputs)
    for file in files:
        check_destination(file, inputs)
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("Two outputs have the same name. Give each its own file.")


def emit(result: Any, *, json: str | None = None, html: Path | None = None) -> None:
    """Print a result's summary, and write its files. With `--json -`, print the JSON alone."""
    origin = getattr(result, "origin", None)
    # Only now is it known which files a folder or a pattern stood for.
    check_outputs([json, html], origin.files if origin else ())
    if html:
        from evenhand.reporting.report import write_report

        write_report(result, html)
    if json == STANDARD_OUTPUT:
        for note in origin.notes if origin else ():
            warn(note)
        print(json_text(result.to_dict()), end="")
        return
    if json:
        write_text(json, json_text(result.to_dict()))
    show(summarise(result))


def show(blocks: Iterable[Block]) -> None:
    """Print blocks, with the options that they mention spelt as flags."""

    def flagged(block: Block) -> Block:
        if isinstance(block, Bullets):
            return Bullets([with_flags(item) for item in block.items])
        return (
            replace(block, text=with_flags(block.text)) if isinstance(block, Paragraph) else block
        )

    print(blocks_text(map(flagged, blocks)))


def warn(message: str) -> None:
    print(f"evenhand: {printable(with_flags(message))}", file=sys.stderr)
