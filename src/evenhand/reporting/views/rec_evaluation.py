"""How an evaluation of a recommender is shown."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evenhand.formatting import figure, level, people, span
from evenhand.rec.results import BOTH, CATALOGUE, IMPRESSIONS, POPULARITY, SERVED, Evaluation
from evenhand.reporting.blocks import Block, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, dot_plot, figure_dot
from evenhand.reporting.glossary import RANKING_METHOD, RECOMMENDER_TERMS
from evenhand.reporting.view import View
from evenhand.reporting.wording import MOST_GROUPS_SHOWN, with_rest_noted

TASKS = {IMPRESSIONS: "Ranking within impressions", CATALOGUE: "Ranking the whole catalogue"}


def summary(evaluation: Evaluation) -> Iterator[Block]:
    yield Paragraph(answer(evaluation))
    yield from sections(evaluation)


def metric_name(metric: str) -> str:
    return metric.replace("ndcg", "nDCG").replace("auc", "AUC").replace("mrr", "MRR")


def headline(evaluation: Evaluation) -> dict[str, Any]:
    """The served vector's first figure: AUC where there are impressions, and otherwise nDCG."""
    served = evaluation.quality.filter(pl.col("group").is_null(), ranker=SERVED)
    return served.drop_nulls("value").row(0, named=True)


def answer(evaluation: Evaluation) -> str:
    row = headline(evaluation)
    popularity = evaluation.value(row["metric"], row["task"], POPULARITY)
    return (
        f"On {evaluation.test} ({people(evaluation.cases)} cases), the {evaluation.recipe} model "
        f"has {metric_name(row['metric'])} {figure(row['value'])} "
        f"({span(row['low'], row['high'])}). Popularity has {figure(popularity)}."
    )


def sections(evaluation: Evaluation) -> Iterator[Block]:
    quality = evaluation.quality
    for task, title in TASKS.items():
        if not (rows := quality.filter(task=task)).is_empty():
            yield Heading(title)
            yield from quality_table(rows)
    key = [f"Intervals are at {level(evaluation.confidence)}."]
    if BOTH in quality["ranker"]:
        key.append("Served is u_d alone; u_b + u_d adds what was kept out, and is never served.")
    if IMPRESSIONS in quality["task"]:
        key.append("AUC and MRR are MIND's: by impression, with MRR averaged over its clicks.")
    yield Paragraph(" ".join(key))


def quality_table(quality: pl.DataFrame) -> list[Block]:
    """Lay out one task: the first ranker with its interval, and the others beside it."""
    first, *others = quality["ranker"].unique(maintain_order=True)
    sizes = quality.drop_nulls("group").group_by("group").agg(pl.col("users").max())
    largest = sizes.sort("users", "group", descending=[True, False])["group"].head(
        MOST_GROUPS_SHOWN
    )
    values = {(r["ranker"], r["group"], r["metric"]): r for r in quality.iter_rows(named=True)}
    rows = [
        [
            metric_name(metric) if group is None else "",
            "everyone" if group is None else group,
            people((own := values[first, group, metric])["users"]),
            figure(own["value"]),
            span(own["low"], own["high"]),
            *(figure(values[other, group, metric]["value"]) for other in others),
        ]
        for metric in quality["metric"].unique(maintain_order=True)
        for group in [None, *largest.sort()]
    ]
    table = Table(["", "group", "users", first, "interval", *others], rows, text_columns=2)
    return with_rest_noted(table, len(largest), len(sizes))


def _first_metrics(quality: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """For each task, the rows of its first metric."""
    for (task,), rows in quality.group_by("task", maintain_order=True):
        metric = rows["metric"][0]
        yield task, metric, rows.filter(metric=metric)


def quality_charts(quality: pl.DataFrame, confidence: float) -> Iterator[Chart]:
    for task, metric, rows in _first_metrics(quality):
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


VIEW = View[Evaluation](
    title="Evaluation of a recommender",
    summary=summary,
    charts=lambda result: quality_charts(result.quality, result.confidence),
    method=lambda _: [RANKING_METHOD],
    terms=lambda _: RECOMMENDER_TERMS,
)
