"""A view: everything that shows one kind of result, in a terminal, a notebook or a report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from evenhand.reporting.blocks import (
    MOST_ROWS,
    Answer,
    Block,
    Bullets,
    Heading,
    Paragraph,
    Part,
    advised,
    demoted,
    figures,
)
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.glossary import Step
from evenhand.reporting.render.terminal import blocks_text
from evenhand.results import Result

if TYPE_CHECKING:
    import altair as alt

Shown = TypeVar("Shown", bound=Result)


@dataclass(frozen=True, kw_only=True)
class View(Generic[Shown]):
    """Each function takes the result. The summary leads with the answer, and leaves out the notes.

    Unless a `page` is given, a report is the summary, with the next steps and the charts after its
    opening paragraphs. `subject` is the result whose options a report's heading shows.
    """

    title: str
    summary: Callable[[Shown], Iterable[Block]]
    charts: Callable[[Shown], Iterable[Chart]]
    method: Callable[[Shown], Iterable[str]]
    next_steps: Callable[[Shown], Iterable[Step]] = lambda result: ()
    terms: Callable[[Shown], Sequence[tuple[str, str]]] = lambda result: ()
    notes: Callable[[Shown], Iterable[str]] = lambda result: result.notes
    subject: Callable[[Shown], Result] = lambda result: result
    page: Callable[[Shown], Iterable[Part]] | None = None


def view_of(result: Result) -> View[Any]:
    view: View[Any] = import_module(f"evenhand.reporting.views.{result.kind}").VIEW
    return view


def notes_of(result: Result) -> list[str]:
    return [*result.origin.notes, *view_of(result).notes(result)]


def summarise(result: Result) -> list[Block]:
    """Describe any result, leading with the answer and ending with the notes."""
    blocks, notes = list(view_of(result).summary(result)), notes_of(result)
    return [*blocks, Heading("Notes"), Bullets(notes[:MOST_ROWS])] if notes else blocks


def page_of(result: Result) -> Iterator[Part]:
    view = view_of(result)
    if view.page:
        yield from view.page(result)
        return
    blocks = list(view.summary(result))
    lead = list(takewhile(lambda block: isinstance(block, Paragraph), blocks))
    yield from (Answer(first.text) for first in lead[:1] if isinstance(first, Paragraph))
    yield from lead[1:]
    yield from advised(view.next_steps(result))
    if drawn := list(figures(*view.charts(result))):
        yield Heading("Charts")
        yield from drawn
    if rest := blocks[len(lead) :]:
        yield from rest if isinstance(rest[0], Heading) else [Heading("The figures"), *rest]


def summary_text(result: Result) -> str:
    return blocks_text(summarise(result))


def summary_html(result: Result) -> str:
    """A fragment with no script, whose styles reach nothing outside it."""
    from evenhand.reporting.render.html import rendered, templates

    body = rendered(demoted(summarise(result)), flags=False)
    return templates().get_template("notebook.html").render(body=body)


def altair_charts(result: Result) -> "dict[str, alt.TopLevelMixin]":
    return {chart.name: chart.to_altair() for chart in view_of(result).charts(result)}
