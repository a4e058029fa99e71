"""The waterfall: a total, the steps that are taken off it, and what is left."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.reporting.charts.chart import BLUE, GREY, INK, VERMILION, Spec, field
from evenhand.reporting.charts.dots import Dot, dot_plot


@dataclass(frozen=True)
class Bar:
    """It runs from `start` to `end`. `low` and `high` are an interval for its end."""

    name: str
    text: str
    start: float
    end: float
    low: float | None
    high: float | None
    is_total: bool


def waterfall(bars: Sequence[Bar]) -> Spec:
    """Names and figures are laid out as in a dot plot."""
    spec = dot_plot([Dot(bar.name, bar.text, bar.end, bar.low, bar.high) for bar in bars])
    for row, bar in zip(spec["data"]["values"], bars, strict=True):
        narrows = (bar.end - bar.start) * bars[0].end < 0
        row |= {
            "start": bar.start,
            "kind": "total" if bar.is_total else "narrows" if narrows else "widens",
        }
    track, *texts = spec["layer"][:3]
    axis = {"title": None, "grid": False}
    scale = {"domain": ["total", "narrows", "widens"], "range": [GREY, BLUE, VERMILION]}
    filled = {
        "x": field("start", axis=axis),
        "x2": {"field": "value"},
        "color": {"field": "kind", "type": "nominal", "scale": scale, "legend": None},
    }
    whisker = {"x": field("low", axis=axis), "x2": {"field": "high"}}
    drawn = [
        {"mark": {"type": "bar", "size": 9, "opacity": 0.75}, "encoding": filled},
        {
            "mark": {"type": "rule", "color": INK, "strokeWidth": 1.2},
            "encoding": whisker,
            "transform": [{"filter": "isValid(datum.low)"}],
        },
    ]
    return spec | {"layer": [track, *texts, *drawn]}
