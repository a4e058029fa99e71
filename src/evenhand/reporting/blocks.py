"""The parts of a summary, which the terminal and the HTML report both render.

Every string in a block is plain text. Renderers escape it; nothing here is markup.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from evenhand.display import Result


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first `text_columns` are set left, and the rest are figures."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


Block = Heading | Paragraph | Bullets | Table


def summarise(result: Result) -> list[Block]:
    """Describe any result, leading with the answer."""
    module = import_module(f"evenhand.reporting.summaries.{result.kind}")
    return list(module.summarise(result))
