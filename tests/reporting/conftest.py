import pytest
from reporting.samples import Page

import evenhand as eh
from evenhand.reporting.charts.chart import Chart


@pytest.fixture
def report(tmp_path):
    """Write a result's report, and read it back."""

    def written(result, **options):
        eh.write_report(result, tmp_path / "report.html", **options)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return written


@pytest.fixture
def undrawn(monkeypatch):
    """Skip the drawing, which takes most of the time, in tests that are about the words."""
    monkeypatch.setattr(Chart, "to_svg", lambda self: "<svg></svg>")
