"""Results as charts. Each kind of result has a module here, whose `charts` yields them."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from evenhand.display import Result
from evenhand.reporting.charts.chart import Chart

if TYPE_CHECKING:
    import altair as alt


def charts_of(result: Result) -> Iterator[Chart]:
    """Every chart of any result."""
    # The recommender's results hold one another, so they share a module.
    module = import_module(f"{__name__}.{'rec' if result.kind.startswith('rec_') else result.kind}")
    yield from module.charts(result)


def altair_charts(result: Result) -> "dict[str, alt.TopLevelMixin]":
    return {chart.name: chart.to_altair() for chart in charts_of(result)}
