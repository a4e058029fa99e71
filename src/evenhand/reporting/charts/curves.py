"""Charts with two axes: lines with their bands, on one plot or on a panel for each group."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evenhand.reporting.charts.chart import BLUE, COLOURS, DASHES, GREY, Spec, data, field, labels

MOST_CURVES = len(COLOURS)
PLOT = {"width": 285, "height": 200}
SHARES = {"axis": {"format": "~%"}}

_MOST_OVERLAID = 2  # more bands than this hide one another
_LEGEND_ROOM = 225  # pixels for a name, with some to spare for a wider font
_PANEL = {"width": 132, "height": 90}

Rows = Iterable[Mapping[str, Any]]


class Series:
    """The groups on a chart, each with a label, a colour and a dash."""

    def __init__(self, names: Sequence[str], *, panels: bool = False) -> None:
        self.panels = panels and len(names) > _MOST_OVERLAID
        self.labels = labels(names, _PANEL["width"] + 12 if self.panels else _LEGEND_ROOM)

    def data(self, rows: Rows, *columns: str) -> Spec:
        """The rows of these groups, with their labels as `group`."""
        own = ({**row, "group": self.labels[row["group"]]} for row in rows)
        return data(own, "group", *columns)

    def colour(self) -> Spec:
        return {"color": {"value": BLUE} if self.panels else self._scaled(COLOURS)}

    def stroke(self) -> Spec:
        return self.colour() | ({} if self.panels else {"strokeDash": self._scaled(DASHES)})

    def plot(self, values: Spec, layers: list[Spec]) -> Spec:
        if not self.panels:
            return {"data": values, "layer": layers, **PLOT}
        order = {label: place for place, label in enumerate(self.labels.values())}
        values = {"values": [row | {"place": order[row["group"]]} for row in values["values"]]}
        return {
            "data": values,
            "facet": {"field": "group", "type": "nominal", "sort": {"field": "place"}},
            "columns": 2,
            "spacing": {"row": 10, "column": 20},
            "spec": {"layer": layers, **_PANEL},
            # A shared axis would also stand under the empty place of an odd last row.
            "resolve": {"axis": {"x": "independent" if len(order) % 2 else "shared"}},
        }

    def _scaled(self, styles: Sequence[Any]) -> Spec:
        scale = {"domain": list(self.labels.values()), "range": list(styles[: len(self.labels)])}
        legend = {"symbolType": "stroke", "symbolStrokeWidth": 2.5}
        shown = legend if len(self.labels) > 1 else None
        return {"field": "group", "type": "nominal", "scale": scale, "legend": shown}


def line(encoding: Spec, **style: Any) -> Spec:
    return {"mark": {"type": "line", "strokeWidth": 2, **style}, "encoding": encoding}


def band(x: Spec, y: Spec, colour: Spec) -> Spec:
    """Shade from each row's `low` to its `high`."""
    encoding = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}
    return {"mark": {"type": "area", "opacity": 0.18}, "encoding": encoding | colour}


def guide(**ends: float) -> Spec:
    """A dashed line, placed by any of x, y, x2 and y2."""
    encoding = {
        name: {"datum": value} | ({} if name.endswith("2") else {"type": "quantitative"})
        for name, value in ends.items()
    }
    mark = {"type": "rule", "color": GREY, "strokeDash": [4, 3]}
    return {"transform": [{"sample": 1}], "mark": mark, "encoding": encoding}


def banded_lines(series: Series, rows: Rows, x: Spec, y: Spec, *guides: Spec) -> Spec:
    """A line for each group, through the fields of `x` and `y`, banded from `low` to `high`."""
    if series.panels:
        x, y = (each | {"axis": each.get("axis", {}) | {"tickCount": 3}} for each in (x, y))
    values = series.data(rows, x["field"], y["field"], "low", "high")
    banded = any(row["low"] is not None for row in values["values"])
    bands = [band(x, y, series.colour())] if banded else []
    return series.plot(values, [*bands, *guides, line({"x": x, "y": y} | series.stroke())])


def free_axis(name: str, title: str, **options: Any) -> Spec:
    """An axis that spans its values, and need not reach 0."""
    return field(name, title=title, scale={"zero": False}) | options
