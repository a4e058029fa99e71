"""How the fitting of an eraser is shown."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from evenhand.formatting import figure, level, people, percent, span
from evenhand.rec.results import AFTER, BEFORE, LEAKS, LISTS, VECTORS, ErasureReport
from evenhand.reporting.blocks import Block, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import dot_plot
from evenhand.reporting.glossary import ATTACK_METHOD, RECOMMENDER_TERMS, WEIGH_LEAKAGE
from evenhand.reporting.view import View
from evenhand.reporting.views import rec_audit
from evenhand.reporting.views.rec_evaluation import metric_name, quality_charts, quality_table
from evenhand.results import Row

_METHOD = (
    "Each user's group is estimated from their clicks. The eraser removes what the vectors say of "
    "that estimate linearly. A small network then corrects them, keeping each vector's favourite "
    "items under a penalty on any dependence that is left."
)


def summary(report: ErasureReport) -> Iterator[Block]:
    yield Paragraph(
        " ".join([*_leakage(report), _price(report)]).strip() or "Nothing was measured."
    )
    yield Paragraph(
        f"The eraser was fitted on {people(report.fitted_users)} users, at strength "
        f"{report.strength:g}. Every figure is of other vectors, from "
        f"{people(report.withheld_users)} users whose groups it never saw."
    )
    for (attribute,), rows in report.verdicts.group_by("attribute", maintain_order=True):
        yield Heading(f"Guessing {attribute}")
        yield Table(
            ["from", "verdict after", "AUC before", "AUC after", "interval"],
            [
                [
                    rec_audit.shown_words(after),
                    after["verdict"],
                    figure(before["value"]),
                    figure(after["value"]),
                    span(after["low"], after["high"]),
                ]
                for before, after in _pairs(rows)
            ],
            text_columns=2,
        )
    if not report.quality.is_empty():
        yield Heading("Ranking quality")
        yield from quality_table(
            report.quality.sort(pl.col("ranker") != AFTER, maintain_order=True)
        )


def _pairs(verdicts: pl.DataFrame) -> list[tuple[Row, Row]]:
    before, after = (verdicts.filter(stage=stage).to_dicts() for stage in (BEFORE, AFTER))
    return list(zip(before, after, strict=True))


def _leakage(report: ErasureReport) -> Iterator[str]:
    for (attribute,), rows in report.verdicts.group_by("attribute", maintain_order=True):
        (was, lists), (before, vectors) = (
            _pairs(rows.filter(source=source, times=1))[0] for source in (LISTS, VECTORS)
        )
        yield (
            f"From {rec_audit.shown_words(lists)}, the best attacker's AUC for {attribute} goes "
            f"from {figure(was['value'])} to {rec_audit.estimate(lists)}, where chance is 0.5. "
            "From "
            f"one vector it goes from {figure(before['value'])} to {rec_audit.estimate(vectors)}."
        )
        if LEAKS in rows.filter(stage=AFTER)["verdict"]:
            yield "Some still leaks."


def _price(report: ErasureReport) -> str:
    stays = f"Of each top 10, {percent(report.overlap, 0)} stays in it." if report.overlap else ""
    if report.quality.is_empty():
        return stays
    metric = report.quality["metric"][0]
    everyone = report.quality.filter(pl.col("group").is_null(), metric=metric)
    before, after = (figure(everyone.filter(ranker=each)["value"][0]) for each in (BEFORE, AFTER))
    return f"{metric_name(metric)} goes from {before} to {after}. {stays}"


def charts(report: ErasureReport) -> Iterator[Chart]:
    for (attribute,), rows in report.verdicts.group_by("attribute", maintain_order=True):
        dots = [
            replace(rec_audit.leak_dot(rec_audit.shown_words(after), after), before=before["value"])
            for before, after in _pairs(rows)
        ]
        yield Chart(
            f"leakage of {attribute}",
            f"How well {attribute} can be guessed",
            f"{rec_audit.LEAKAGE_KEY} Rings are before, and bars are {level(report.confidence)} "
            "intervals.",
            dot_plot(dots, guide=rec_audit.CHANCE, zero=False),
        )
    yield from quality_charts(report.quality, report.confidence)


_STEPS = (
    WEIGH_LEAKAGE,
    ("Fit it again after each retraining.", "An eraser holds for one model's vectors only."),
)
VIEW = View[ErasureReport](
    title="Erasure from user vectors",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, ATTACK_METHOD),
    next_steps=lambda _: _STEPS,
    terms=lambda _: RECOMMENDER_TERMS,
)
