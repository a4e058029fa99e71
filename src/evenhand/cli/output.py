"""Where a command's result goes."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.errors import InputError
from evenhand.io.destinations import check_destination, check_is_not_a_table
from evenhand.io.documents import json_text
from evenhand.messages import printable
from evenhand.reporting.blocks import Block, Bullets, Paragraph
from evenhand.reporting.exporting import check_tables_destination, write_tables
from evenhand.reporting.render.flags import with_flags
from evenhand.reporting.render.terminal import blocks_text
from evenhand.reporting.view import summarise
from evenhand.results import Result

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


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputFlags:
    """Where a result goes, beside its summary.

    Args:
        json: Write the result as JSON here. With -, print that and nothing else.
        html: Write a report here.
        tables: Write the result's tables here: to an .xlsx file, a .csv file or a folder.
        show_small: Give the figures of groups of fewer than 5 people, and not only their number.
    """

    json: JsonPath = None
    html: Path | None = None
    tables: Path | None = None
    show_small: bool = False

    def check(self, inputs: Iterable[Path]) -> None:
        inputs = list(inputs)
        check_outputs(
            [self.json, self.html, self.tables if self.tables and self.tables.suffix else None],
            inputs,
        )
        if self.html:
            check_is_not_a_table(self.html, "a report")
        if self.json and self.json != STANDARD_OUTPUT:
            check_is_not_a_table(self.json, "JSON", json=True)
        if self.tables:
            check_tables_destination(self.tables, inputs)

    def emit(self, result: Result, *, full: bool = False) -> None:
        shown = {"show_small": self.show_small}
        self.check(result.sources())  # only now is it known which files a pattern stood for
        if self.html:
            from evenhand.reporting.report import write_report

            write_report(result, self.html, show_small=self.show_small)
        if self.tables:
            write_tables(result, self.tables, **shown)
        if self.json == STANDARD_OUTPUT:
            for note in result.origin.notes:
                warn(note)
            print(json_text(result.to_dict(**shown)), end="")
            return
        if self.json:
            result.save(self.json, **shown)
        show(summarise(result, full=full, **shown))


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class SavingFlags(OutputFlags):
    """Where a result goes that will be applied later.

    Args:
        json: Save it here, for apply and export. With -, print that and nothing else.
    """

    json: Annotated[JsonPath, Parameter(name=["--out", "--json"])] = None


def show(blocks: Iterable[Block]) -> None:
    """Print blocks, with the options that they mention spelt as flags."""

    def flagged(block: Block) -> Block:
        if isinstance(block, Bullets):
            return replace(block, items=[with_flags(item) for item in block.items])
        return (
            replace(block, text=with_flags(block.text)) if isinstance(block, Paragraph) else block
        )

    print(blocks_text(map(flagged, blocks)))


def warn(message: str) -> None:
    if sys.stderr:
        with suppress(OSError):
            print(f"evenhand: {printable(with_flags(message))}", file=sys.stderr)
