"""How the recommender's walk-through is shown."""

from collections.abc import Iterator

import polars as pl

from evenhand.formatting import figure, people, percent
from evenhand.rec.results import (
    BOTH,
    CLICKS,
    IMPRESSIONS,
    LISTS,
    SERVED,
    VECTORS,
    NewsDemo,
    TrainingReport,
)
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import Dot, dot_plot
from evenhand.reporting.glossary import ATTACK_METHOD, RANKING_METHOD, RECOMMENDER_TERMS
from evenhand.reporting.view import View
from evenhand.reporting.views.rec_audit import CHANCE, LEAKAGE_KEY, leak_dot, mix_chart, mix_words
from evenhand.reporting.views.rec_evaluation import quality_charts

RECIPES = (
    "plain has no fairness terms.",
    "published is FairRec's loss, with the paper's four terms and weights.",
    "robust is the default. It trains u_d to rank, penalises its dependence on gender, and ends "
    "with an erasure.",
)


def summary(demo: NewsDemo) -> Iterator[Block]:
    plain, robust = (_figures(demo.reports[recipe]) for recipe in ("plain", "robust"))
    yield Paragraph(
        f"On a simulated news log of {people(demo.users)} readers, in which topics go with gender, "
        f"an attacker guesses gender from a plain recommender's top 10 with AUC {plain[LISTS]}, "
        f"and from the robust recipe's with {robust[LISTS]}; chance is 0.5. The cost is in ranking "
        f"clicks, where AUC goes from {plain['served']} to {robust['served']}."
    )
    yield Heading("What each group is shown")
    shares = _shares(demo)
    headers = ["share of", *(f"{source}: {group}" for source, group in next(iter(shares.values())))]
    rows = [[topic, *(percent(each, 0) for each in row.values())] for topic, row in shares.items()]
    yield Table(headers, rows)
    if audit := demo.reports["robust"].audit:
        before, after = (
            sum(
                share
                for row in shares.values()
                for (name, _), share in row.items()
                if name == recipe
            )
            / 2
            for recipe in ("plain", "robust")
        )
        yield Paragraph(
            f"{mix_words(audit, 'plain')} These six topics fill {percent(before, 0)} of plain's "
            f"lists, and {percent(after, 0)} of robust's: a topic that tells gender cannot go to "
            "just those who like it without telling."
        )
    yield Heading("What each recipe leaks and costs")
    headers = ["recipe", "click AUC", "with u_b", "gender from top 10", "gender from vector"]
    yield Table(headers, [[name, *_figures(each).values()] for name, each in demo.reports.items()])
    yield Bullets(RECIPES)
    yield Paragraph(
        "Click AUC is on the last day, which training never saw. With u_b adds back the vector "
        "that is meant to hold gender. The attackers are new, and work on readers whose gender was "
        "withheld from training."
    )
    yield Heading("Readers who go against the type")
    marks = {topic: f"({gender[0].upper()})" for topic, gender in demo.leanings.items()}
    yield Paragraph(
        "Each list has the best story of every topic, best first. In the simulation, (W) topics go "
        "with women and (M) topics with men."
    )
    for (user, gender), interests in demo.interests.group_by("user", "gender", maintain_order=True):
        clicks = ", ".join(f"{row['category']} {row['clicks']}" for row in interests.to_dicts())
        yield Paragraph(f"Simulated reader {user}, a {gender}, has clicked: {clicks}.")
        columns = [
            [
                f"{marks.get(topic, '')} {topic}: {title}".strip()
                for topic, title in lists.select("category", "title").iter_rows()
            ]
            for lists in (demo.lists.filter(user=user, recipe=name) for name in ("plain", "robust"))
        ]
        yield Table(["plain", "robust"], list(zip(*columns, strict=True)), text_columns=2)


def _shares(demo: NewsDemo) -> dict[str, dict[tuple[str, str], float]]:
    """Each leaning topic's share of each group's top 10, under two recipes."""
    shares: dict[str, dict[tuple[str, str], float]] = {topic: {} for topic in demo.leanings}
    for recipe in ("plain", "robust"):
        audit = demo.reports[recipe].audit
        for row in audit.exposure.reverse().iter_rows(named=True) if audit else ():
            if row["category"] in shares:
                shares[row["category"]][recipe, row["group"]] = row["value"]
    return shares


def _figures(report: TrainingReport) -> dict[str, str]:
    evaluation, audit = report.evaluation, report.audit
    both = (
        evaluation.value("auc", IMPRESSIONS, BOTH) if BOTH in evaluation.quality["ranker"] else None
    )
    leaks = {
        source: audit.verdict(source)["value"] if audit else None for source in (LISTS, VECTORS)
    }
    values = {"served": evaluation.value("auc", IMPRESSIONS), BOTH: both, **leaks}
    return {name: figure(value) for name, value in values.items()}


def charts(demo: NewsDemo) -> Iterator[Chart]:
    reports = demo.reports
    audits = {name: report.audit for name, report in reports.items() if report.audit}
    shares = _shares(demo)
    for recipe in ("plain", "robust"):
        pairs = {
            topic: [share for (name, _), share in row.items() if name == recipe]
            for topic, row in shares.items()
        }
        dots = [
            Dot(
                topic,
                f"{percent(women, 0)} of women's, {percent(men, 0)} of men's",
                women,
                before=men,
            )
            for topic, (women, men) in pairs.items()
        ]
        key = "Each topic's share of the top 10. Dots are women, and rings are men."
        spec = dot_plot(dots, shares=True, top=max(max(row.values()) for row in shares.values()))
        yield Chart(f"shown by {recipe}", f"What {recipe} shows", key, spec)
    dots = [leak_dot(name, audit.verdict()) for name, audit in audits.items()]
    yield Chart(
        "leakage",
        "What each recipe's lists reveal",
        LEAKAGE_KEY,
        dot_plot(dots, guide=CHANCE, zero=False),
    )
    mixes = {
        name: row
        for name, audit in audits.items()
        for row in audit.mixes.filter(source=LISTS).to_dicts()
    }
    if clicked := audits["plain"].mixes.filter(source=CLICKS).to_dicts():
        mixes["their own clicks"] = clicked[0]

        yield mix_chart("mixes", mixes, audits["plain"].confidence)
    served = pl.concat(
        report.evaluation.quality.filter(pl.col("group").is_null(), ranker=SERVED).with_columns(
            ranker=pl.lit(name)
        )
        for name, report in reports.items()
    )
    yield from quality_charts(served, next(iter(reports.values())).evaluation.confidence)


VIEW = View[NewsDemo](
    title="Recommenders compared, on simulated readers",
    summary=summary,
    charts=charts,
    method=lambda _: (RANKING_METHOD, ATTACK_METHOD),
    terms=lambda _: RECOMMENDER_TERMS,
)
