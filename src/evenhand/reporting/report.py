"""`write_report`: any result as one self-contained HTML file."""

from html import escape

from evenhand.data.storage import PathLike, write_text
from evenhand.display import Result
from evenhand.reporting.terminal import summary_text


def write_report(result: Result, path: PathLike) -> None:
    """Write a result's summary as a page."""
    write_text(
        path, f'<!doctype html><meta charset="utf-8"><pre>{escape(summary_text(result))}</pre>'
    )
