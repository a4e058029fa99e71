"""A policy's charts: before and after."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evenhand.criteria import MAIN_CRITERIA, RATES
from evenhand.formatting import figure, percent
from evenhand.repairing.policy import Policy
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.curves import MOST_CURVES
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot
from evenhand.reporting.charts.scores import roc_plot
from evenhand.reporting.wording import ROC_KEY, among_shown, largest_groups, rate_meaning, sentence

_KEY = "Hollow is before the repair; solid is what to expect of it on new people."


def charts(policy: Policy) -> Iterator[Chart]:
    yield _gaps(policy)
    shown = largest_groups(policy.groups, MOST_DOTS)
    rest = among_shown(len(shown), len(policy.groups))
    for metric in ("selection_rate", "tpr", "fpr", "accuracy"):
        rates = policy.rates.filter(pl.col("group").is_in(shown), metric=metric)
        if len(rates):
            dots = [_move(row["group"], row, percent) for row in rates.iter_rows(named=True)]
            yield Chart(
                metric,
                f"{RATES[metric].words.capitalize()}, before and after",
                f"{sentence(rate_meaning(metric))} {_KEY} {rest}".strip(),
                dot_plot(dots, shares=True),
            )
    yield from _roc(policy)


def _move(name: str, row: dict[str, Any], written: Any) -> Dot:
    text = f"{written(row['before'])} → {written(row['after'])}"
    return Dot(name, text, row["after"], before=row["before"])


def _gaps(policy: Policy) -> Chart:
    gaps = policy.gaps.filter(pl.col("criterion").is_in(MAIN_CRITERIA)).iter_rows(named=True)
    dots = [
        _move(f"{RATES[row['metric']].words.capitalize()} ({row['criterion']})", row, figure)
        for row in gaps
    ]
    caption = f"The highest group's rate less the lowest's; 0 is equal. {_KEY}"
    return Chart("gaps", "Gaps, before and after", caption, dot_plot(dots))


def _roc(policy: Policy) -> Iterator[Chart]:
    compared = policy.groups.filter(status="compared")
    roc = policy.roc.join(compared, on="group", how="semi", maintain_order="left")
    if roc.is_empty():
        return
    present = compared.join(roc, on="group", how="semi", maintain_order="left")
    shown = largest_groups(present, MOST_CURVES)
    own = policy.rates.filter(pl.col("group").is_in(shown)).iter_rows(named=True)
    rates = {(row["group"], row["metric"]): row for row in own}
    points = [
        {"group": group, "chosen": stage == "fitted"}
        | {metric: rates[group, metric][stage] for metric in ("fpr", "tpr")}
        for stage in ("before", "fitted")
        for group in shown
    ]
    yield Chart(
        "roc",
        "ROC curves, and the chosen point",
        f"{ROC_KEY} Dots are before the repair, and diamonds are the repair on these rows. "
        f"{among_shown(len(shown), len(compared))}".strip(),
        roc_plot(roc, shown, points),
    )
