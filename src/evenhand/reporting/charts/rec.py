"""The recommender's charts: what lists reveal, what each group is shown, and ranking quality."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from evenhand.display import Result
from evenhand.rec.results import LEAKS, SERVED, Evaluation, ListAudit, TrainingReport
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot, figure_dot, share_dot
from evenhand.reporting.summaries.rec_evaluation import TASKS, metric_name
from evenhand.reporting.wording import level

_CHANCE = 0.5
_MOST_EXPOSURES = 12
_LEAKAGE_KEY = (
    "The AUC of the best attacker. At 0.5, the upright stroke, it guesses no better than chance; "
    "diamonds leak."
)


def charts(result: Result) -> Iterator[Chart]:
    match result:
        case ListAudit():
            yield from _leakage(result)
            yield from _exposure(result)
            yield from _quality(result.quality, result.confidence)
        case Evaluation():
            yield from _quality(result.quality, result.confidence)
        case TrainingReport():
            yield from _quality(result.evaluation.quality, result.evaluation.confidence)
            if result.audit:
                yield from _leakage(result.audit)
                yield from _exposure(result.audit)
        case _:
            yield from _recipes(vars(result)["reports"])  # the demo's, which is in a higher layer


def _leak_dot(name: str, row: dict[str, Any]) -> Dot:
    return figure_dot(name, row, "flagged" if row["verdict"] == LEAKS else "plain")


def _leakage(audit: ListAudit) -> Iterator[Chart]:
    dots = [
        _leak_dot(row["source"] + ("" if row["k"] is None else f", top {row['k']}"), row)
        for row in audit.verdicts.iter_rows(named=True)
    ]
    if dots:
        yield Chart(
            "leakage",
            f"How well {audit.attribute} can be guessed",
            f"{_LEAKAGE_KEY} Bars are {level(audit.confidence)} intervals.",
            dot_plot(dots, guide=_CHANCE, zero=False),
        )


def _exposure(audit: ListAudit) -> Iterator[Chart]:
    if audit.exposure.is_empty():
        return
    spread = (pl.col("value").max() - pl.col("value").min()).over("category")
    whole_categories = max(_MOST_EXPOSURES // len(audit.groups), 1) * len(audit.groups)
    rows = audit.exposure.sort(spread, "category", descending=[True, False], maintain_order=True)
    dots = [
        share_dot(f"{row['category']}: {row['group']}", row)
        for row in rows.head(min(whole_categories, MOST_DOTS)).iter_rows(named=True)
    ]
    yield Chart(
        "exposure",
        "What each group is shown",
        f"Each category's share of a group's top {audit.k}, for the categories that differ most. "
        f"Bars are {level(audit.confidence)} intervals.",
        dot_plot(dots, shares=True),
    )


def _headline(quality: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """For each task, the rows of its first metric."""
    for (task,), rows in quality.group_by("task", maintain_order=True):
        metric = rows["metric"][0]
        yield task, metric, rows.filter(metric=metric)


def _quality(quality: pl.DataFrame, confidence: float) -> Iterator[Chart]:
    for task, metric, rows in _headline(quality):
        dots = [
            figure_dot(": ".join(filter(None, [row["ranker"], row["group"]])), row)
            for row in rows.head(MOST_DOTS).iter_rows(named=True)
        ]
        yield Chart(
            f"quality on {task}",
            f"{TASKS[task]}: {metric_name(metric)}",
            f"On held-out clicks; higher is better. Bars are {level(confidence)} intervals.",
            dot_plot(dots, zero=metric != "auc"),
        )


def _recipes(reports: Mapping[str, TrainingReport]) -> Iterator[Chart]:
    audits = {name: report.audit for name, report in reports.items() if report.audit}
    dots = [_leak_dot(name, audit.verdict()) for name, audit in audits.items()]
    yield Chart(
        "leakage",
        "What each recipe's lists reveal",
        _LEAKAGE_KEY,
        dot_plot(dots, guide=_CHANCE, zero=False),
    )
    served = pl.concat(
        report.evaluation.quality.filter(pl.col("group").is_null(), ranker=SERVED).with_columns(
            ranker=pl.lit(name)
        )
        for name, report in reports.items()
    )
    yield from _quality(served, next(iter(reports.values())).evaluation.confidence)
