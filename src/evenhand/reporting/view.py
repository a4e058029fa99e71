"""A view: everything that shows one kind of result, in a terminal, a notebook or a report."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import polars as pl

from evenhand.balance import balance_in_words, is_whole
from evenhand.errors import InputError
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
from evenhand.results import Result, blaming_the_file

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, kw_only=True)
class View[Shown: Result]:
    """Each function takes the result. The summary leads with the answer, and leaves out the notes.

    Unless a `page` is given, a report is the summary, with the next steps and the charts after its
    opening paragraphs. `subject` is the result whose options a report's heading shows. `full` is a
    longer summary. A report that is `for_public` is its page and its method, with nothing to sign.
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
    full: Callable[[Shown], Iterable[Block]] | None = None
    brief_notes: Callable[[Shown], Iterable[str]] | None = None
    tables: Callable[[Shown], Mapping[str, pl.DataFrame]] = lambda result: result.tables()
    for_public: bool = False


def view_of(result: Result) -> View[Any]:
    view: View[Any] = import_module(f"evenhand.reporting.views.{result.view_name}").VIEW
    return view


def notes_of(result: Result, *, brief: bool = False) -> list[str]:
    """The balance of rows, unless all were used; then the reader's notes, and the result's own."""
    view, balance = view_of(result), result.balance
    own = view.brief_notes(result) if brief and view.brief_notes else view.notes(result)
    unused = [balance_in_words(balance)] if balance and not is_whole(balance) else []
    return [*unused, *result.origin.notes, *own]


def as_shown[Shown: Result](result: Shown, show_small: bool) -> Shown:
    return result if show_small else result.for_publishing()


def summarise(result: Result, *, full: bool = False, show_small: bool = False) -> list[Block]:
    """Describe any result, leading with the answer and ending with the notes."""
    with blaming_the_file(result):
        view, result = view_of(result), as_shown(result, show_small)
        blocks = list((view.full if full and view.full else view.summary)(result))
        notes = notes_of(result, brief=not full)
    if result.balance and is_whole(result.balance):
        said = balance_in_words(result.balance)
        if isinstance(last := blocks[-1], Paragraph):
            blocks.pop()
            said = f"{last.text} {said}"
        blocks.append(Paragraph(said))
    return [*blocks, Bullets(notes if full else notes[:MOST_ROWS], "Notes")] if notes else blocks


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


def summary_text(result: Result, *, full: bool, show_small: bool) -> str:
    with blaming_the_file(result):
        return blocks_text(summarise(result, full=full, show_small=show_small))


def summary_html(result: Result) -> str:
    """A fragment with no script, whose styles reach nothing outside it."""
    from evenhand.reporting.render.html import rendered, templates

    with blaming_the_file(result):
        body = rendered(demoted(summarise(result)), flags=False)
    return templates().get_template("notebook.html").render(body=body)


def altair_charts(result: Result, *, show_small: bool) -> dict[str, alt.TopLevelMixin]:
    with blaming_the_file(result):
        charts = view_of(result).charts(as_shown(result, show_small))
        return {chart.name: chart.to_altair() for chart in charts}


def check_is_result(result: object) -> None:
    if not isinstance(result, Result):
        raise InputError(
            f"This needs a result, such as that of `audit`, and got a {type(result).__name__}."
        )
