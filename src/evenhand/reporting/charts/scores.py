"""Charts of a score: ROC curves, calibration and distributions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from evenhand.reporting.charts.chart import GREY, INK, Spec, data, field
from evenhand.reporting.charts.curves import (
    PLOT,
    SHARES,
    Series,
    banded_lines,
    free_axis,
    guide,
    line,
)
from evenhand.reporting.wording import largest_groups
from evenhand.stats.arrays import Floats

_UNIT = {"scale": {"domain": [0, 1]}}
_MOST_POINTS = 120  # on one curve
_GRID = np.linspace(0, 1, 101) ** 2  # finest where curves are steepest


def upper_hull(fpr: Sequence[float], tpr: Sequence[float]) -> Floats:
    """The corners, shaped (2, corners), of what one group reaches by mixing thresholds."""
    hull: list[tuple[float, float]] = []
    for x, y in sorted([(0.0, 0.0), *zip(fpr, tpr, strict=True), (1.0, 1.0)]):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (x1 - x0) * (y - y0) < (y1 - y0) * (x - x0):
                break
            hull.pop()
        hull.append((x, y))
    return np.array(hull).T


def reachable(roc: pl.DataFrame) -> Floats:
    """At each FPR of the grid, the highest TPR that every group in `roc` can reach."""
    curves = roc.group_by("group").agg("fpr", "tpr").drop("group").iter_rows()
    return np.asarray(np.min([np.interp(_GRID, *upper_hull(*each)) for each in curves], axis=0))


def roc_plot(roc: pl.DataFrame, shown: Sequence[str], points: Sequence[Mapping[str, Any]]) -> Spec:
    """The `shown` groups' curves, over the region that all the groups in `roc` can reach.

    Each of `points` has a group, an `fpr` and a `tpr`; one marked `chosen` is a repair's.
    """
    series = Series(shown)
    step = (pl.len() / _MOST_POINTS).ceil()
    kept = (pl.int_range(pl.len()) % step == 0) | (pl.int_range(pl.len()) == pl.len() - 1)
    curves = roc.filter(pl.col("group").is_in(shown)).filter(kept.over("group"))
    x = field("fpr", title="False positive rate", **_UNIT, **SHARES)
    y = field("tpr", title="True positive rate", **_UNIT, **SHARES)
    edge = ({"fpr": f, "tpr": t} for f, t in zip(_GRID, reachable(roc).round(4), strict=True))
    region = {
        "data": data(edge, "fpr", "tpr"),
        "mark": {"type": "area", "color": GREY, "opacity": 0.16},
        "encoding": {"x": x, "y": y, "y2": {"field": "fpr"}},
    }
    order = {"order": field("place")}
    layers = [region, line({"x": x, "y": y} | order | series.stroke(), strokeWidth=1.8)]
    colours = series.colour()["color"] | {"legend": None}
    if now := [point for point in points if not point.get("chosen")]:
        mark = {"type": "point", "filled": True, "size": 80, "opacity": 1, "stroke": "white"}
        encoding = {"x": x, "y": y, "fill": colours}
        layers.append({"data": series.data(now, "fpr", "tpr"), "mark": mark, "encoding": encoding})
    if chosen := [point for point in points if point.get("chosen")]:
        mark = {"type": "point", "shape": "diamond", "size": 110, "opacity": 1, "color": INK}
        values = series.data(chosen, "fpr", "tpr")
        layers.append({"data": values, "mark": mark, "encoding": {"x": x, "y": y}})
    values = series.data(curves.with_row_index("place").to_dicts(), "fpr", "tpr", "place")
    return series.plot(values, layers) | {"height": PLOT["width"] - 25}


def dashes_key(shown: Sequence[str], chances: bool) -> str:
    """What the dashed line of `calibration_plot` is."""
    if chances:
        return "A calibrated score follows the dashed diagonal. "
    return "The dashes repeat the largest group's curve. " * Series(shown, panels=True).panels


def calibration_plot(bins: pl.DataFrame, shown: Sequence[str], score: str, chances: bool) -> Spec:
    """Outcome rates against the column `score`. Scores that are `chances` get the diagonal."""
    x = free_axis(score, "Score", **(_UNIT if chances else {}))
    y = field("value", title="Outcome rate", **_UNIT, **SHARES)
    rows = bins.filter(pl.col("group").is_in(shown)).to_dicts()
    series = Series(shown, panels=True)
    guides = [guide(x=0, y=0, x2=1, y2=1)] if chances else []
    if series.panels and not chances:
        # Panels need something in common to be compared by.
        sizes = bins.group_by("group", maintain_order=True).agg(people=pl.col("total").sum())
        largest = bins.filter(group=largest_groups(sizes, 1)[0]).to_dicts()
        dashes = line({"x": x, "y": y}, color=GREY, strokeWidth=1, strokeDash=[4, 3])
        guides = [dashes | {"data": data(largest, score, "value")}]
    spec = banded_lines(series, rows, x, y, *guides)
    # A group with one bin has no line, so every bin also gets a dot.
    dots = {"type": "point", "filled": True, "size": 16, "opacity": 1}
    spec.get("spec", spec)["layer"].append(
        {"mark": dots, "encoding": {"x": x, "y": y} | series.colour()}
    )
    return spec


def distribution_plot(
    bars: pl.DataFrame, shown: Sequence[str], title: str, threshold: float | None
) -> Spec:
    """Each group's histogram, as a stepped outline."""
    own = bars.filter(pl.col("group").is_in(shown)).with_columns(low=0.0, high="share")
    start, end = pl.col("start"), pl.col("end")
    own = pl.concat(
        [
            own.with_columns(score=(start + end) / 2),
            # The steps turn midway between points, so these give the end bars their full width.
            own.filter(start == start.min()).with_columns(score=start),
            own.filter(end == end.max()).with_columns(score=end),
        ]
    )
    x, y = free_axis("score", title), field("share", title="Share", **SHARES)
    guides = [] if threshold is None else [guide(x=threshold)]
    spec = banded_lines(Series(shown, panels=True), own.to_dicts(), x, y, *guides)
    for layer in spec.get("spec", spec)["layer"]:
        layer["mark"] |= {} if layer["mark"]["type"] == "rule" else {"interpolate": "step"}
    return spec
