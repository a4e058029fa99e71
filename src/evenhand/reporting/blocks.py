"""What a view is made of. A `Block` suits the terminal too; any other `Part` is for pages only.

Every string here is plain text. Renderers escape it; nothing is markup.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from evenhand.auditing.standard import VERDICT_WORDS
from evenhand.reporting.charts.chart import Chart

MOST_ROWS = 60  # groups or audits in one table
MOST_CHARTS = 24


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str = ""


class VerdictCell(str):
    """A table's cell that a page shows as a badge, with any figure after it."""

    verdict: str
    figure: str

    def __new__(cls, verdict: str, figure: str = "") -> Self:
        cell = super().__new__(cls, f"{VERDICT_WORDS[verdict]} {figure}".strip())
        cell.verdict, cell.figure = verdict, figure
        return cell


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first `text_columns` are set left, and the rest are figures.

    A figure's further lines are small print. A `compact` table closes up to what is above it.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    compact: bool = False


Block = Heading | Paragraph | Bullets | Table


@dataclass(frozen=True)
class Subheading:
    text: str


@dataclass(frozen=True)
class Key:
    """Small print that says how to read what is above it."""

    text: str


@dataclass(frozen=True)
class Card:
    verdict: str | None
    name: str
    meaning: str
    text: str


@dataclass(frozen=True)
class Answer:
    """An answer, and under it each criterion's verdict."""

    answer: str
    findings: Sequence[Card] = ()
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class NextSteps:
    """What to do: each step's gist, then its detail."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Facts:
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Code:
    """Text to copy, which is never shortened."""

    text: str


@dataclass(frozen=True)
class Figures:
    charts: Sequence[Chart]


Part = Block | Subheading | Key | Answer | NextSteps | Facts | Code | Figures


def figures(*charts: Chart | None) -> Iterator[Figures]:
    """Those of the charts that there are, two abreast."""
    present = [chart for chart in charts if chart]
    return (Figures(present[at : at + 2]) for at in range(0, len(present), 2))


def demoted(blocks: Iterable[Block]) -> Iterator[Part]:
    return (Subheading(each.text) if isinstance(each, Heading) else each for each in blocks)


def first_bullets(items: Sequence[str]) -> Iterator[Part]:
    yield Bullets(items[:MOST_ROWS])
    if items[MOST_ROWS:]:
        yield Key(f"{len(items) - MOST_ROWS:,} more are in the result.")


def advised(steps: Iterable[tuple[str, str]]) -> list[Part]:
    return [Subheading("What to do next"), NextSteps(items)] if (items := list(steps)) else []
