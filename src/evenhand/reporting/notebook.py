"""A result's summary, as a notebook shows it."""

from evenhand.display import Result
from evenhand.reporting.blocks import summarise
from evenhand.reporting.pages.parts import demoted
from evenhand.reporting.pages.rendering import rendered, templates


def summary_html(result: Result) -> str:
    """A fragment with no script, whose styles reach nothing outside it."""
    body = rendered(demoted(summarise(result)), flags=False)
    return templates().get_template("notebook.html").render(body=body)
