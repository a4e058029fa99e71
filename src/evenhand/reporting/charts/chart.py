"""A chart: a Vega-Lite specification, with the words that go round it.

Specifications are plain dicts, since a report needs no more and Altair is slow to import. Users'
text goes only into a chart's data, never into an expression or a field's name.
"""

import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from evenhand.messages import printable

if TYPE_CHECKING:
    import altair as alt

Spec = dict[str, Any]

WIDTH = 330  # one chart fills a phone's screen unscaled, and two fill a printed page

# The colours of Okabe and Ito, less their yellow. Each always comes with a dash or a shape.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 3], [4, 5])
BLUE, VERMILION = COLOURS[:2]
INK, GREY, FAINT = "#1c2430", "#5b6573", "#e3e6ea"

_TEXT_SIZE = 11.5
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_FITTED = ("label", "text")  # columns whose text lies inside the plot, and cannot move anything
_STAND_IN = re.compile(r"(?<=>)\.(\d+)(?=</text>)")

_CONFIG: Spec = {
    "font": _FONT,
    "aria": False,  # a figure has one description, in place of one for every mark
    "view": {"stroke": None},
    "text": {"fontSize": _TEXT_SIZE, "color": INK},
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
        "labelFontSize": _TEXT_SIZE,
        "labelColor": INK,
        "labelLimit": 0,
        "offset": 10,
        "symbolSize": 500,
        "symbolOpacity": 1,
        "rowPadding": -8,
    },
    "header": {"title": None, "labelFontSize": _TEXT_SIZE, "labelColor": INK, "labelPadding": 4},
}


@dataclass(frozen=True)
class Chart:
    """`name` is its key in `result.charts()`, and `caption` says how to read it."""

    name: str
    title: str
    caption: str
    spec: Spec

    def to_svg(self) -> str:
        """The drawing, to be set inside a report."""
        import vl_convert

        # Measuring text takes most of the time. Text that is known to fit is drawn as a short
        # stand-in, and put back afterwards.
        texts: list[str] = []
        rows = [dict(row) for row in self.spec["data"]["values"]]
        for row in rows:
            for name in filter(row.__contains__, _FITTED):
                texts.append(row[name])
                row[name] = f".{len(texts) - 1}"
        spec = self.spec | {"data": {"values": rows}, "config": _CONFIG}
        svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
        svg = svg.replace(f' font-family="{_FONT}"', "")  # the page has it, once
        return _STAND_IN.sub(lambda match: escape(texts[int(match[1])]), svg) if texts else svg

    def to_altair(self) -> alt.TopLevelMixin:
        import altair as alt

        title = {
            "text": textwrap.wrap(printable(self.title), 52),
            "subtitle": textwrap.wrap(printable(self.caption), 62),
        }
        kind = alt.FacetChart if "facet" in self.spec else alt.LayerChart
        fitted = {"config": _CONFIG, "title": title, "autosize": "pad"}
        return kind.from_dict(self.spec | fitted, validate=False)


def data(rows: Iterable[Mapping[str, Any]], *columns: str) -> Spec:
    """These columns of the rows, inline."""
    return {"values": [{name: row.get(name) for name in columns} for row in rows]}


def field(name: str, **options: Any) -> Spec:
    return {"field": name, "type": "quantitative", **options}


def labels(names: Iterable[str], room: float) -> dict[str, str]:
    """Fit names in `room` pixels, keeping both their ends, and keeping them distinct."""
    fitted: dict[str, str] = {}
    for name in dict.fromkeys(names):
        label = _shortened(name, room)
        if label in fitted.values():
            number = f" ({len(fitted) + 1})"
            label = _shortened(name, room - text_width(number)) + number
        fitted[name] = label
    return fitted


def text_width(text: str) -> float:
    """About how many pixels a chart's text takes, erring on the wide side."""
    return _TEXT_SIZE * sum(map(_ems, text))


@cache
def _ems(character: str) -> float:
    # No character counts as narrow, since none is in a font of one width.
    if character in "%@MWmw" or not (character.isascii() or character.islower()):
        return 1.02
    return 0.76 if character.isupper() else 0.56


def _shortened(name: str, room: float) -> str:
    text = printable(name)
    if text_width(text) <= room:
        return text
    kept, used = 0, text_width("…")
    while (used := used + text_width(text[kept] + text[-1 - kept])) <= room:
        kept += 1
    return f"{text[:kept]}…{text[len(text) - kept :]}"
