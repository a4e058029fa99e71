"""Summaries as text that fits 80 columns."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from rich import box, table
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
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
    for place, block in enumerate(blocks):
        if place and not (isinstance(block, Table) and block.compact):
            console.print()
        console.print(_renderable(block))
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
        case Bullets(items, heading):
            grid = table.Table.grid(padding=(0, 1))
            for item in items:
                grid.add_row("-", _text(item))
            return Group(_text(heading), grid) if heading else grid
        case Table():
            return Group(*map(_table, _split(block)))


def _split(block: Table) -> Iterator[Table]:
    """A table whose figures cannot fit side by side goes on below, with its names again."""
    names, lines = block.text_columns, (block.headers, *block.rows)
    widths = [
        max(cell_len(part) for cell in column for part in cell.split("\n")) + 1
        for column in zip(*lines, strict=True)
    ]
    room, start = WIDTH - min(sum(widths[:names]), _LEAST_NAME * names), names
    for end in range(names + 1, len(widths) + 1):
        if end == len(widths) or sum(widths[start : end + 1]) > room:
            headers, *rows = ([*line[:names], *line[start:end]] for line in lines)
            yield replace(block, headers=headers, rows=rows)
            start = end
    if names >= len(widths):
        yield block


def _table(block: Table) -> table.Table:
    def cell(text: str, column: int) -> Text:
        return (
            _text(text)
            if column < block.text_columns
            else Text("\n").join(map(_text, text.split("\n")))
        )

    lines = [
        [cell(text, at) for at, text in enumerate(line)] for line in (block.headers, *block.rows)
    ]
    widths = [
        max(cell_len(part) for each in column for part in each.plain.split("\n"))
        for column in zip(*lines, strict=True)
    ]
    roomy = sum(widths) + 2 * (len(widths) - 1) <= WIDTH
    # Names give way before figures do, as long as the figures leave them some room.
    figures_fit = sum(widths[block.text_columns :]) + len(widths) <= WIDTH - _LEAST_NAME
    grid = table.Table(
        box=None if block.compact else _RULE_UNDER_HEADER,
        show_edge=False,
        pad_edge=False,
        padding=(0, 0, 0, roomy + block.compact),
    )
    for index, header in enumerate(lines[0]):
        is_figure = index >= block.text_columns
        justify: Literal["left", "right"] = "right" if is_figure else "left"
        grid.add_column(header, justify=justify, no_wrap=is_figure and figures_fit)
    for line in lines[1:]:
        grid.add_row(*line)
    return grid
