"""Summaries as text that fits 80 columns."""

import io
import re
from collections.abc import Iterable

from rich import box, table
from rich.console import Console, RenderableType
from rich.text import Text

from evenhand.display import Result
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table, summarise

WIDTH = 80

# Control and direction characters in a user's text could repaint or reorder the screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_RULE_UNDER_HEADER = box.Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def summary_text(result: Result) -> str:
    """Return a result's summary."""
    return blocks_text(summarise(result))


def blocks_text(blocks: Iterable[Block]) -> str:
    """Lay blocks out as plain text."""
    page = io.StringIO()
    console = Console(file=page, width=WIDTH, color_system=None, force_jupyter=False)
    for block in blocks:
        console.print(_renderable(block))
        console.print()
    return "\n".join(line.rstrip() for line in page.getvalue().rstrip().split("\n"))


def _text(text: str) -> Text:
    return Text(printable(text), overflow="fold")


def _renderable(block: Block) -> RenderableType:
    match block:
        case Heading(text):
            title = _text(text)
            return title + "\n" + "=" * min(title.cell_len, WIDTH)
        case Paragraph(text):
            return _text(text)
        case Bullets(items):
            grid = table.Table.grid(padding=(0, 1))
            for item in items:
                grid.add_row("-", _text(item))
            return grid
        case Table(headers, rows, text_columns):
            grid = table.Table(
                box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
            )
            for index, header in enumerate(headers):
                grid.add_column(_text(header), justify="left" if index < text_columns else "right")
            for row in rows:
                grid.add_row(*map(_text, row))
            return grid
