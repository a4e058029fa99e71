"""The page of any other result: its summary, with its charts after the answer."""

from collections.abc import Iterator
from itertools import takewhile

from evenhand.display import Result
from evenhand.reporting.blocks import Heading, Paragraph, summarise
from evenhand.reporting.charts import charts_of
from evenhand.reporting.pages import advice
from evenhand.reporting.pages.parts import Findings, Part, advised, figures
from evenhand.reporting.wording import NOTES


def parts(result: Result) -> Iterator[Part]:
    # The notes have their own place at the end of every page.
    blocks = list(takewhile(lambda block: block != NOTES, summarise(result)))
    lead = list(takewhile(lambda block: isinstance(block, Paragraph), blocks))
    yield from (Findings(first.text) for first in lead[:1] if isinstance(first, Paragraph))
    yield from lead[1:]
    yield from advised(advice.after_other(result))
    if drawn := list(figures(*charts_of(result))):
        yield Heading("Charts")
        yield from drawn
    if rest := blocks[len(lead) :]:
        yield from rest if isinstance(rest[0], Heading) else [Heading("The figures"), *rest]
