"""The charts of several audits, side by side."""

from collections.abc import Iterator

import polars as pl

from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import CRITERIA, MAIN_CRITERIA
from evenhand.formatting import level
from evenhand.reporting.charts.chart import Chart, field, labels
from evenhand.reporting.charts.curves import MOST_CURVES, SHARES, Series, banded_lines
from evenhand.reporting.charts.dots import MOST_DOTS, dot_plot, figure_dot, share_dot
from evenhand.reporting.views.audit_set.summary import by_attribute, divided_by
from evenhand.reporting.wording import among_shown, largest_groups, sentence

_MOST_PERIODS = 120
_MOST_TICKS = 8


def charts(audits: AuditSet) -> Iterator[Chart]:
    for attribute, verdicts in by_attribute(audits.verdicts).items():
        yield from attribute_charts(audits, attribute, verdicts)


def attribute_charts(audits: AuditSet, attribute: str, verdicts: pl.DataFrame) -> Iterator[Chart]:
    first, by = audits.first, divided_by(audits)
    if audits.by == (first.options.get("period"),) and len(audits) > 1 and len(first.rates):
        yield from _over_time(audits, attribute)
    for criterion in MAIN_CRITERIA:
        own = verdicts.filter(criterion=criterion)
        if own["value"].is_null().all():
            continue
        # The surest gaps are kept, in their own order.
        kept = own.with_row_index().sort("low", descending=True, nulls_last=True).head(MOST_DOTS)
        dots = [
            figure_dot(row["audit"], row, "flagged" if row["verdict"] == "exceeds" else "plain")
            for row in kept.sort("index").iter_rows(named=True)
        ]
        rest = (
            f" The {len(dots)} surest gaps of {len(own):,} are drawn."
            if len(dots) < len(own)
            else ""
        )
        stroke = (
            "" if first.tolerance is None else " The upright stroke is the limit on a difference."
        )
        yield Chart(
            f"{criterion} by {attribute}",
            f"{criterion.capitalize()} gap by {attribute}, for each {by}",
            f"{sentence(f'at 0, {CRITERIA[criterion].meaning}')}{stroke} Diamonds do not meet the "
            "criterion, by the difference or by the ratio. Bars are "
            f"{level(first.confidence)} intervals.{rest}",
            dot_plot(dots, guide=first.tolerance),
        )
    if len(accuracy := audits.accuracy.filter(attribute=attribute).rename({"total": "people"})):
        shown = accuracy.filter(pl.col("group").is_in(largest_groups(accuracy, MOST_DOTS)))
        dots = [share_dot(row["group"], row) for row in shown.iter_rows(named=True)]
        yield Chart(
            f"accuracy by {attribute}",
            f"Accuracy by {attribute}",
            f"How often the class is right. {among_shown(len(dots), len(accuracy))}",
            dot_plot(dots, shares=True),
        )


def _over_time(audits: AuditSet, attribute: str) -> Iterator[Chart]:
    periods = [name for name in audits if name != "unknown"][-_MOST_PERIODS:]
    rates = pl.concat(
        audits[name].rates.filter(attribute=attribute, metric="selection_rate")
        .with_columns(period=pl.lit(label))
        for name, label in labels(periods, 80).items()
    )  # fmt: skip
    if (rates := rates.drop_nulls("value")).is_empty():
        return
    sizes = rates.group_by("group", maintain_order=True).agg(people=pl.col("total").sum())
    shown = largest_groups(sizes, MOST_CURVES)
    order = rates["period"].unique(maintain_order=True).to_list()
    series = Series(shown, panels=True)
    every = -(-len(order) // (_MOST_TICKS // (1 + series.panels)))
    x = {
        "field": "period",
        "type": "ordinal",
        "title": None,
        "scale": {"type": "point", "domain": order, "padding": 0},
        "axis": {"values": order[::every], "labelAngle": -40, "labelFlush": False},
    }
    y = field("value", title="Share", **SHARES)
    latest = (
        f" The latest {len(periods)} periods are drawn." if len(periods) == _MOST_PERIODS else ""
    )
    share = f"Share {Vocabulary(audits.first.options).decided}"
    yield Chart(
        f"drift by {attribute}",
        f"{share} by {attribute}, over time",
        f"Bands are each period's interval.{latest} {among_shown(len(shown), len(sizes))}".strip(),
        banded_lines(series, rates.filter(pl.col("group").is_in(shown)).to_dicts(), x, y),
    )
