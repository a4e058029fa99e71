"""Parts as HTML. Users' text is escaped by the templates, and never marked safe."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from rich.cells import cell_len

from evenhand.auditing.standard import VERDICT_WORDS
from evenhand.messages import printable
from evenhand.reporting.blocks import Part, Table
from evenhand.reporting.render.flags import with_flags

_MOST_IN_A_NAME, _MOST_IN_PROSE = 200, 2_000  # characters
_PHONE_WIDTH, _WRAPPED_NAME = 44, 13
_OPTION = re.compile(r"`[a-z][a-z_ ]*(?:=[^`\s]+)?`")


def clipped(text: str, most: int = _MOST_IN_A_NAME) -> str:
    """Printable text, less its middle if it is very long."""
    return printable(text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}")


def prose(text: str, flags: bool) -> Markup:
    """A sentence, with the commands and options that it names set as code."""

    def code(match: re.Match[str]) -> str:
        return f"<code>{(with_flags(match[0]) if flags else match[0]).strip('`')}</code>"

    return Markup(_OPTION.sub(code, escape(clipped(text, _MOST_IN_PROSE))))


def too_wide_for_a_phone(table: Table) -> bool:
    """Judge by each column's longest cell. Headers and long names can wrap."""
    width = 0
    for place, (header, *cells) in enumerate(zip(table.headers, *table.rows, strict=True)):
        lines = [*header.split(), *(line for cell in cells for line in cell.split("\n"))]
        longest = max(map(cell_len, lines), default=0)
        width += 2 + (min(longest, _WRAPPED_NAME) if place < table.text_columns else longest)
    return width > _PHONE_WIDTH


@cache
def templates(flags: bool = True) -> Environment:
    """`flags` spells options as the command line does, and not as Python does."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clipped": clipped, "printable": printable}
    environment.filters["prose"] = partial(prose, flags=flags)
    environment.tests["too_wide_for_a_phone"] = too_wide_for_a_phone
    environment.globals |= {"VERDICT_WORDS": VERDICT_WORDS}
    return environment


def rendered(parts: Iterable[Part], *, flags: bool = True) -> Iterator[Markup]:
    """Each part, by the macro that has its class's name."""
    macros = templates(flags).get_template("parts.html").module
    return (getattr(macros, type(part).__name__)(part) for part in parts)
