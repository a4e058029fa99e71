"""Summaries as text that fits 80 columns."""

import io
from collections.abc import Iterable
from typing import Literal

from rich import box, table
from rich.console import Console, RenderableType
from rich.text import Text

from evenhand.messages import printable
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table

WIDTH = 80
_LEAST_NAME = 12

_RULE_UNDER_HEADER = box.Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)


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
        case Table():
            return _table(block)


def _table(block: Table) -> table.Table:
    lines = [[_text(cell) for cell in line] for line in (block.headers, *block.rows)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    roomy = sum(widths) + 2 * (len(widths) - 1) <= WIDTH
    # Names give way before figures do, as long as the figures leave them some room.
    figures_fit = sum(widths[block.text_columns :]) + len(widths) <= WIDTH - _LEAST_NAME
    grid = table.Table(
        box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 0, 0, int(roomy))
    )
    for index, header in enumerate(lines[0]):
        is_figure = index >= block.text_columns
        justify: Literal["left", "right"] = "right" if is_figure else "left"
        grid.add_column(header, justify=justify, no_wrap=is_figure and figures_fit)
    for line in lines[1:]:
        grid.add_row(*line)
    return grid
