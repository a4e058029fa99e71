"""Numbered points of accuracy against a gap, with the Pareto-optimal ones joined."""

import math
from collections.abc import Iterator
from typing import Any

from evenhand.reporting.charts.chart import BLUE, GREY, Spec, data, field
from evenhand.reporting.charts.curves import line

_SIDE = {"width": 280, "height": 280}
_REACHES = (12, 22, 32, 44)  # pixels from a point to the places that its number may take
_CLEAR = 11


def scatter_plot(
    rows: list[dict[str, Any]], across: str = "Gap", up: str = "Accuracy", *, joined: bool = True
) -> Spec:
    """The rows' `gap` and `accuracy` are drawn under these titles."""
    spans = {name: _padded([row[name] for row in rows]) for name in ("gap", "accuracy")}
    x = field("gap", title=across, scale={"domain": spans["gap"], "nice": False})
    y = field("accuracy", title=up, scale={"domain": spans["accuracy"], "nice": False})

    def by(name: str, true: str, false: str) -> Spec:
        scale = {"domain": [True, False], "range": [true, false]}
        return {"field": name, "type": "nominal", "scale": scale, "legend": None}

    at_number = {"x": x | {"field": "number_x"}, "y": y | {"field": "number_y"}}
    to_point = {"x2": {"field": "gap"}, "y2": {"field": "accuracy"}}
    marks = {
        "fill": by("unbeaten", BLUE, "white"),
        "stroke": by("unbeaten", BLUE, GREY),
        "shape": by("needs_group", "triangle-up", "circle"),
    }
    columns = ("method", "number", "gap", "accuracy", "unbeaten", "needs_group")
    backing = {"type": "circle", "color": "white", "size": 150, "opacity": 1}
    return {
        "data": data(_with_numbers_placed(rows, spans), *columns, "number_x", "number_y"),
        "layer": [
            line({"x": x, "y": y}, color=BLUE, strokeWidth=1, interpolate="step-after")
            | {"transform": [{"filter": "datum.unbeaten" if joined else "false"}]},
            {
                "mark": {"type": "rule", "color": GREY, "opacity": 0.5},
                "encoding": at_number | to_point,
            },
            {"mark": backing, "encoding": at_number},
            {
                "mark": {"type": "point", "size": 70, "opacity": 1},
                "encoding": {"x": x, "y": y} | marks,
            },
            {"mark": {"type": "text"}, "encoding": at_number | {"text": {"field": "number"}}},
        ],
        **_SIDE,
    }


def _padded(values: list[float]) -> list[float]:
    margin = max(max(values) - min(values), 0.01) * 0.09
    return [min(values) - margin, max(values) + margin]


def _with_numbers_placed(
    rows: list[dict[str, Any]], spans: dict[str, list[float]]
) -> Iterator[dict[str, Any]]:
    """Put each number at the nearest free place, since methods often land on one another."""
    (left, right), (bottom, top) = spans["gap"], spans["accuracy"]
    across, up = _SIDE["width"] / (right - left), _SIDE["height"] / (top - bottom)
    points = [
        complex((row["gap"] - left) * across, (row["accuracy"] - bottom) * up) for row in rows
    ]
    turns = [complex(math.cos(k * math.pi / 4), math.sin(k * math.pi / 4)) for k in range(8)]
    taken = list(points)
    for row, point in zip(rows, points, strict=True):
        places = (point + reach * turn for reach in _REACHES for turn in turns)
        inside = [p for p in places if 6 < p.real < _SIDE["width"] and 6 < p.imag < _SIDE["height"]]
        place = max(inside, key=lambda p: min(_CLEAR, *(abs(p - other) for other in taken)))
        taken.append(place)
        yield row | {"number_x": left + place.real / across, "number_y": bottom + place.imag / up}
