"""`write_report`: any result as one self-contained HTML file."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import dropwhile

from markupsafe import Markup

from evenhand.auditing.sets import AuditSet
from evenhand.data.origin import Origin
from evenhand.data.storage import PathLike, check_destination, write_text
from evenhand.display import Result
from evenhand.errors import InputError
from evenhand.reporting.blocks import Bullets, Paragraph, summarise
from evenhand.reporting.pages.heading import TITLES, byline, facts
from evenhand.reporting.pages.method import method
from evenhand.reporting.pages.parts import MOST_CHARTS, Figures, Key, Part, first_bullets
from evenhand.reporting.pages.provenance import provenance
from evenhand.reporting.pages.rendering import rendered, templates
from evenhand.reporting.summaries.audit_set import all_notes
from evenhand.reporting.wording import NOTES, spoken

_OWN_PAGES = ("audit", "audit_set", "policy")
# With the styles, the method and the fingerprints, these keep any report under 1.5 MB.
_BODY_BYTES, _NOTES_BYTES = 1_150_000, 100_000
_CUT_SHORT = (
    "This section stops here, to keep the report small enough to send. The rest is in the result's "
    "JSON; a report on fewer groups or columns would show it."
)


def write_report(result: Result, path: PathLike, *, title: str | None = None) -> None:
    """Write a result as one HTML file that needs no script or network, to read, print and sign.

    Args:
        result: an audit, policy, calibrator, frontier, comparison or recommender's result.
        path: the file to write. It is written whole or not at all, and never over an input.
        title: a heading in place of the usual one.
    """
    if not isinstance(result, Result):
        raise InputError(
            f"A report needs a result, such as that of `audit`, and got a {type(result).__name__}."
        )
    origin = getattr(result, "origin", None) or Origin()
    check_destination(path, origin.files)
    page = import_module(
        f"evenhand.reporting.pages.{result.kind if result.kind in _OWN_PAGES else 'general'}"
    )
    with ThreadPoolExecutor(1) as pool:
        # A large file is hashed while the charts are drawn.
        source = pool.submit(provenance, result, origin)
        html = templates().get_template("report.html").render(
            title=title or TITLES[result.kind],
            byline=byline(),
            facts=rendered([facts(result, origin)]),
            body=list(_bounded(page.parts(result), _BODY_BYTES)),
            method=rendered(method(result)),
            notes=_bounded(_notes(result, origin), _NOTES_BYTES),
            source=rendered(source.result()),
        )  # fmt: skip
    write_text(path, html)


def _notes(result: Result, origin: Origin) -> Iterator[Part]:
    if isinstance(result, AuditSet):
        notes = [*origin.notes, *all_notes(result)]
        if result.skipped:
            notes.insert(0, f"Not audited, for the reasons given above: {spoken(result.skipped)}.")
    else:
        after = dropwhile(lambda block: block != NOTES, summarise(result))
        notes = [note for block in after if isinstance(block, Bullets) for note in block.items]
    if not notes:
        known = "No rows were left out" if origin.call else "The result records no rows as left out"
        yield Paragraph(f"{known}, and there is nothing else to note.")
        return
    yield from first_bullets(notes)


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
