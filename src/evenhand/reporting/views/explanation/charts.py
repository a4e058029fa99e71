"""An explanation's charts."""

from collections.abc import Iterator

import polars as pl

from evenhand.explaining.result import Explanation
from evenhand.formatting import level
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot, figure_dot
from evenhand.reporting.charts.waterfall import Bar, waterfall
from evenhand.reporting.views.explanation.summary import drivers_of, leading
from evenhand.reporting.views.explanation.units import BEYOND_LINEAR, Units
from evenhand.results import Row
from evenhand.stats.proxies import NEARLY_THE_GROUP

_MOST_GROUPS, _MOST_STEPS = 6, 12


def charts(why: Explanation) -> Iterator[Chart]:
    units, interval = Units(why), f"{level(why.confidence)} intervals"
    for gap in leading(why)[:_MOST_GROUPS]:
        group = gap["group"]
        if gap["value"] is not None:
            yield Chart(
                f"drivers: {group}",
                f"From the raw gap to the adjusted one, for {units.group(group)}",
                f"In {units.name}. Each control takes its part off the gap: blue narrows it, and "
                f"orange widens it. Lines are {interval}.",
                waterfall(list(_bars(units, gap, drivers_of(why, group)))),
            )
        proxies = (
            why.proxies.filter(group=group)
            .drop_nulls("auc")
            .sort("auc", descending=True)
            .head(_MOST_STEPS)
        )
        if len(proxies):
            dots = [
                figure_dot(
                    row["column"] or "All together",
                    row | {"value": row["auc"]},
                    "flagged" if row["auc"] >= NEARLY_THE_GROUP else "plain",
                    2,
                )
                for row in proxies.to_dicts()
            ]
            yield Chart(
                f"proxies: {group}",
                f"How well each control tells {units.group(group)} from the reference",
                "AUC on held-out rows. The stroke at 0.5 is chance, and near 1 a control is the "
                f"group itself. Bars are {interval}.",
                dot_plot(dots, guide=0.5, zero=False),
            )
    by_part = "by" in why.options
    rows = why.gaps.filter(pl.col("part").is_not_null() == by_part).drop_nulls("value")
    if len(rows) > 1:
        yield Chart(
            "gaps",
            f"Adjusted gaps from {units.group(why.reference)}"
            + (f", by {why.options['by']}" if by_part else ""),
            f"In {units.name}. Rings are the raw gaps, and diamonds reach the tolerance. Bars are "
            f"{interval}.",
            dot_plot([_gap_dot(units, row) for row in rows.head(MOST_DOTS).to_dicts()], guide=0),
        )


def _gap_dot(units: Units, row: Row) -> Dot:
    name = ", ".join(filter(None, [row["part"], row["group"]]))
    value, low, high, raw = (units.scale * row[each] for each in ("value", "low", "high", "raw"))
    return Dot(
        name, units.with_span(row), value, low, high, raw, "flagged" if row["flagged"] else "plain"
    )


def _bars(units: Units, gap: Row, parts: list[Row]) -> Iterator[Bar]:
    if len(parts) > _MOST_STEPS:
        rest = parts[_MOST_STEPS - 1 :]
        parts = [
            *parts[: _MOST_STEPS - 1],
            {
                "column": f"{len(rest)} others",
                "value": sum(row["value"] for row in rest),
                "low": None,
                "high": None,
            },
        ]
    scale = units.scale

    def total(name: str, row: Row) -> Bar:
        return Bar(
            name,
            units.with_span(row),
            0,
            scale * row["value"],
            scale * row["low"],
            scale * row["high"],
            True,
        )

    yield total("Raw gap", {"value": gap["raw"], "low": gap["raw_low"], "high": gap["raw_high"]})
    left = gap["raw"]
    for row in parts:
        high, low = (
            None if row[end] is None else scale * (left - row[end]) for end in ("low", "high")
        )
        yield Bar(
            row["column"] or BEYOND_LINEAR,
            units.with_span(row),
            scale * left,
            scale * (left - row["value"]),
            low,
            high,
            False,
        )
        left -= row["value"]
    yield total("Adjusted gap", gap)
