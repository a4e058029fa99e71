"""A chart: a Vega-Lite specification, with the words that go round it.

Specifications are plain dicts, since a report needs no more and Altair is slow to import. Users'
text goes only into a chart's data, never into an expression or a field's name.
"""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from evenhand.reporting.terminal import printable

if TYPE_CHECKING:
    import altair as alt

Spec = dict[str, Any]

WIDTH = 330  # one chart fills a phone's screen unscaled, and two fill a printed page

# The colours of Okabe and Ito, less their yellow. Each always comes with a dash or a shape.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 3], [4, 5])
BLUE, VERMILION = COLOURS[:2]
INK, GREY, FAINT = "#1c2430", "#5b6573", "#e3e6ea"

_CONFIG: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "aria": False,  # a figure has one description, in place of one for every mark
    "view": {"stroke": None},
    "text": {"fontSize": 11.5, "color": INK},
    "title": {"anchor": "start", "color": INK, "subtitleColor": GREY},
    "axis": {
        "labelFontSize": 11,
        "labelColor": GREY,
        "labelFlush": True,
        "labelOverlap": True,
        "labelSeparation": 5,
        "titleFontSize": 11.5,
        "titleFontWeight": "normal",
        "titleColor": INK,
        "gridColor": FAINT,
        "domainColor": GREY,
        "tickColor": GREY,
        "tickCount": 5,
    },
    "legend": {
        "orient": "bottom",
        "direction": "vertical",
        "title": None,
        "labelFontSize": 11.5,
        "labelColor": INK,
        "labelLimit": 0,
        "offset": 10,
        "symbolSize": 500,
        "symbolOpacity": 1,
        "rowPadding": -8,
    },
    "header": {"title": None, "labelFontSize": 11.5, "labelColor": INK, "labelPadding": 4},
}


@dataclass(frozen=True)
class Chart:
    """`name` is its key in `result.charts()`, and `caption` says how to read it."""

    name: str
    title: str
    caption: str
    spec: Spec

    def to_svg(self) -> str:
        import vl_convert

        return vl_convert.vegalite_to_svg(self.spec | {"config": _CONFIG}, allowed_base_urls=[])

    def to_altair(self) -> "alt.TopLevelMixin":
        import altair as alt

        title = {
            "text": textwrap.wrap(printable(self.title), 52),
            "subtitle": textwrap.wrap(printable(self.caption), 62),
        }
        kind = alt.FacetChart if "facet" in self.spec else alt.LayerChart
        return kind.from_dict(self.spec | {"config": _CONFIG, "title": title}, validate=False)


def data(rows: Iterable[Mapping[str, Any]], *columns: str) -> Spec:
    """These columns of the rows, inline."""
    return {"values": [{name: row.get(name) for name in columns} for row in rows]}


def field(name: str, **options: Any) -> Spec:
    return {"field": name, "type": "quantitative", **options}


def labels(names: Iterable[str], room: int) -> dict[str, str]:
    """Fit names in `room` characters, keeping both their ends, and keeping them distinct."""
    fitted: dict[str, str] = {}
    for name in dict.fromkeys(names):
        label = shortened(name, room)
        clashes = label in fitted.values()
        fitted[name] = f"{shortened(name, room - 5)} ({len(fitted) + 1})" if clashes else label
    return fitted


def shortened(name: str, room: int) -> str:
    """Capitals and the characters of East Asian scripts count as the wider ones that they are."""
    text = label = printable(name)
    kept = min(len(text), room)
    while cell_len(label) + 0.4 * sum(map(str.isupper, label)) > room and kept > 4:
        kept -= 1
        label = f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"
    return label
