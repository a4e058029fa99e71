"""`write_report`: any result as one self-contained HTML file."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from markupsafe import Markup

from evenhand.balance import balance_in_words, is_whole
from evenhand.io.destinations import check_destination, check_is_not_a_table, write_text
from evenhand.io.paths import PathLike
from evenhand.reporting.blocks import (
    MOST_CHARTS,
    Facts,
    Figures,
    Key,
    Paragraph,
    Part,
    Subheading,
    first_bullets,
)
from evenhand.reporting.heading import byline, facts
from evenhand.reporting.provenance import provenance
from evenhand.reporting.render.html import rendered, templates
from evenhand.reporting.view import (
    as_shown,
    check_is_result,
    notes_of,
    page_of,
    view_of,
)
from evenhand.results import Result, blaming_the_file

# With the styles, the method and the fingerprints, these keep any report under 1.5 MB.
_BODY_BYTES, _NOTES_BYTES = 1_150_000, 100_000
_CUT_SHORT = (
    "This section stops here, to keep the report small enough to send. The rest is in the result's "
    "JSON; a report on fewer groups or columns would show it."
)


def write_report(
    result: Result, path: PathLike, *, title: str | None = None, show_small: bool = False
) -> None:
    """Write a result as one HTML file that needs no script or network, to read, print and sign.

    Args:
        result: any result, also one from `load`.
        path: the file to write. It is written whole or not at all, and never over an input.
        title: a heading in place of the usual one.
        show_small: give the figures of groups of fewer than 5 people, and not only their number.

    Examples:
        >>> import evenhand as eh
        >>> hiring = {"sex": ["men", "women"], "applied": [1390, 1181], "hired": [667, 555]}
        >>> columns = {"groups": "sex", "count": "applied", "selected_count": "hired"}
        >>> eh.write_report(eh.audit(hiring, **columns), "hiring.html")
    """
    check_is_result(result)
    origin = result.origin
    check_destination(path, origin.files)
    check_is_not_a_table(path, "a report")

    with blaming_the_file(result), ThreadPoolExecutor(1) as pool:
        # A large file is hashed while the charts are drawn.
        source = pool.submit(provenance, result, origin)
        result = as_shown(result, show_small)
        view = view_of(result)
        html = templates().get_template("report.html").render(
            title=title or view.title,
            byline=byline(),
            for_public=view.for_public,
            facts=[] if view.for_public else rendered([facts(result, view.subject(result))]),
            body=list(_bounded(page_of(result), _BODY_BYTES)),
            method=rendered(_method(result)),
            notes=_bounded(_notes(result), _NOTES_BYTES),
            source=rendered(source.result()),
        )  # fmt: skip
    write_text(path, html)


def _method(result: Result) -> Iterator[Part]:
    view = view_of(result)
    yield from map(Paragraph, view.method(result))
    if terms := view.terms(result):
        yield from (Subheading("Terms"), Facts(terms))


def _notes(result: Result) -> Iterator[Part]:
    if result.balance and is_whole(result.balance):
        yield Paragraph(balance_in_words(result.balance))
    if notes := notes_of(result):
        yield from first_bullets(notes)
    elif not result.balance:
        yield Paragraph("The result records no rows as left out, and nothing else to note.")


def _bounded(parts: Iterable[Part], room: int) -> Iterator[Markup]:
    """Render parts until the room for bytes runs out, and charts until there are enough."""
    charts = 0
    for part in parts:
        if isinstance(part, Figures) and (charts := charts + len(part.charts)) > MOST_CHARTS:
            part = Key("Charts are left out here, as this report has its most already.")
        [html] = rendered([part])
        if (room := room - len(html.encode())) < 0:
            yield from rendered([Paragraph(_CUT_SHORT)])
            return
        yield html
