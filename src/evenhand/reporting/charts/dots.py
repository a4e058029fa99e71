"""The dot plot: a line for each name, with its value and an interval or an earlier value.

Each name stands above its line, not beside it, so that long ones fit on a phone.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from evenhand.formatting import NOT_AVAILABLE, figure, share_span, share_text, span
from evenhand.reporting.charts.chart import (
    BLUE,
    GREY,
    INK,
    VERMILION,
    WIDTH,
    Spec,
    field,
    labels,
    text_width,
)

MOST_DOTS = 40

_STEP, _TIGHT_STEP, _MOST_ROOMY = 35, 28, 24  # pixels from line to line; many lines close up
_DROP = 5  # pixels from a line to its text
_TRACK = "#ccd1d8"
_GAP = 6  # pixels between a name and its figures
_TONES = {"plain": (BLUE, "circle"), "flagged": (VERMILION, "diamond"), "muted": (GREY, "square")}


@dataclass(frozen=True)
class Dot:
    """`text` is printed opposite the name. `tone` is "plain", "flagged" or "muted"."""

    name: str
    text: str
    value: float | None
    low: float | None = None
    high: float | None = None
    before: float | None = None
    tone: str = "plain"


def share_dot(name: str, row: dict[str, Any], tone: str = "plain") -> Dot:
    """A row's `value`, `low` and `high`, as percentages."""
    text = f"{share_text(row['value'])} ({share_span(row['low'], row['high'])})"
    text = NOT_AVAILABLE if row["value"] is None else text
    return Dot(name, text, row["value"], row["low"], row["high"], tone=tone)


def figure_dot(name: str, row: dict[str, Any], tone: str = "plain", digits: int = 3) -> Dot:
    """A row's `value`, `low` and `high`, as decimals."""
    text = f"{figure(row['value'], digits)} ({span(row['low'], row['high'], digits)})"
    text = NOT_AVAILABLE if row["value"] is None else text
    return Dot(name, text, row["value"], row["low"], row["high"], tone=tone)


def dot_plot(
    dots: Sequence[Dot],
    *,
    shares: bool = False,
    guide: float | None = None,
    zero: bool = True,
    top: float | None = None,
) -> Spec:
    """`guide` is a value to mark with a stroke on every line.

    `zero` makes the axis reach 0, and `top` that value."""
    room = WIDTH - _GAP - max((text_width(dot.text) for dot in dots), default=0)
    names = labels((dot.name for dot in dots), max(room, WIDTH / 4))
    rows = [asdict(dot) | {"line": at, "label": names[dot.name]} for at, dot in enumerate(dots)]
    axis = {"title": None, "grid": False} | ({"format": "~%"} if shares else {})
    left, right = {"x": {"value": 0}}, {"x": {"value": WIDTH}}

    def along(name: str) -> Spec:
        return {
            "x": field(name, axis=axis, scale={"zero": zero} | ({"domainMax": top} if top else {}))
        }

    def toned(place: int) -> Spec:
        scale = {"domain": list(_TONES), "range": [tone[place] for tone in _TONES.values()]}
        return {"field": "tone", "type": "nominal", "scale": scale, "legend": None}

    def layer(mark: str, encoding: Spec, **style: Any) -> Spec:
        return {"mark": {"type": mark, **style}, "encoding": encoding}

    def ranged(start: str, end: str, **style: Any) -> Spec:
        ends = along(start) | {"x2": {"field": end}, "color": toned(0)}
        present = {"filter": f"isValid(datum.{start}) && isValid(datum.{end})"}
        return layer("rule", ends, **style) | {"transform": [present]}

    text = {"dy": -_DROP, "baseline": "bottom"}
    layers = [
        layer("rule", left | {"x2": right["x"]}, color=_TRACK),
        layer("text", left | {"text": {"field": "label"}}, align="left", **text),
        layer("text", right | {"text": {"field": "text"}}, align="right", color=GREY, **text),
    ]
    if any(dot.low is not None for dot in dots):
        layers.append(ranged("low", "high", strokeWidth=3, opacity=0.55))
    if guide is not None:
        # A stroke on each line, since one long rule would run through the names.
        at_guide = {"x": {"datum": guide, "type": "quantitative"}}
        layers.append(layer("tick", at_guide, color=INK, size=10, thickness=1.5, opacity=1))
    if any(dot.before is not None for dot in dots):
        layers.append(ranged("before", "value", strokeWidth=1.5))
        layers.append(layer("point", along("before"), color=GREY, fill="white", size=60, opacity=1))
    marks = along("value") | {"color": toned(0), "shape": toned(1)}
    layers.append(layer("point", marks, filled=True, size=70, opacity=1))
    return {
        "data": {"values": rows},
        "width": WIDTH,
        "padding": {"left": 6, "right": 6, "top": 2, "bottom": 22},
        "autosize": "none",  # so that the lines of two charts side by side stay level
        "height": {"step": _STEP if len(dots) <= _MOST_ROOMY else _TIGHT_STEP},
        "encoding": {"y": {"field": "line", "type": "ordinal", "axis": None}},
        "layer": layers,
    }
