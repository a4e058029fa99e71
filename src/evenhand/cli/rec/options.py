"""The flags that say how a click log is read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand import rec
from evenhand.rec.data.readers.folders import log_files
from evenhand.rec.data.readers.roles import Columns


@Parameter(name="*", group="Reading the log")
@dataclass(frozen=True, kw_only=True)
class LogFlags:
    """How DATA is read.

    Args:
        item_vectors: A table of item and vector: pretrained vectors of the items.
        skip_unknown_items: Leave out, and count, entries whose item is not among the items.
    """

    columns: Annotated[Columns, Parameter(name="*")] = field(default_factory=Columns)
    item_vectors: Path | None = None
    skip_unknown_items: bool = False

    def log(self, data: Path) -> rec.ClickLog:
        return rec.read_log(data, **vars(self))

    def inputs(self, data: Path, *others: Path | None) -> list[Path]:
        return [*log_files(data), *filter(None, [self.item_vectors, *others])]
