"""How an audit of recommendation lists is shown."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evenhand.formatting import figure, level, people, percent, span
from evenhand.messages import spoken
from evenhand.rec.results import INVALID, LEAKS, LISTS, POPULARITY, UNFILTERED, VECTORS, ListAudit
from evenhand.reporting.blocks import Block, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot, figure_dot, share_dot
from evenhand.reporting.glossary import ATTACK_METHOD, RECOMMENDER_TERMS
from evenhand.reporting.view import View
from evenhand.reporting.views.rec_evaluation import quality_charts, quality_table
from evenhand.reporting.wording import with_rest_noted

MOST_CATEGORIES_SHOWN = 8
CHANCE = 0.5
_MOST_EXPOSURES = 12
LEAKAGE_KEY = (
    "The AUC of the best attacker. At 0.5, the upright stroke, it guesses no better than chance; "
    "diamonds leak."
)


def summary(audit: ListAudit) -> Iterator[Block]:
    yield Paragraph(answer(audit))
    yield from sections(audit)
    if not audit.quality.is_empty():
        yield Heading("Ranking quality")
        yield from quality_table(audit.quality)


def answer(audit: ListAudit) -> str:
    row, popular = audit.verdict(), audit.verdict(POPULARITY)
    lists, measured = f"top-{audit.k} lists", f"AUC {_estimate(row)}, where chance is 0.5"
    if row["verdict"] == INVALID:
        return (
            f"This test is invalid, and is no pass: an attacker did clearly worse than chance on "
            f"the {lists}. That happens when the recommender was fitted to hide these very users' "
            f"{audit.attribute}. Audit only `users` whose {audit.attribute} it never saw."
        )
    if row["verdict"] == LEAKS:
        said = f"The {lists} reveal {audit.attribute}: the best attacker has {measured}."
    else:
        said = f"No attacker surely recovers {audit.attribute} from the {lists}. "
        said += f"The best has {measured}."
    said += f" Popularity, with seen items hidden, gives {figure(popular['value'])}."
    others = audit.verdicts.filter(pl.col("source") != POPULARITY)
    for verdict, phrase in ((LEAKS, "It does leak from"), (INVALID, "The test is invalid for")):
        found = [_shown(each) for each in others.filter(verdict=verdict).iter_rows(named=True)]
        if found and verdict != row["verdict"]:
            said += f" {phrase}: {spoken(found)}."
    return said


def sections(audit: ListAudit) -> Iterator[Block]:
    yield Heading(f"Guessing {audit.attribute}")
    yield Table(
        ["from", "verdict", "AUC", "interval", "shuffled", "accuracy", "macro-F"],
        [_attack_row(audit, row) for row in audit.verdicts.iter_rows(named=True)],
        text_columns=2,
    )
    groups = spoken(f"{people(users)} {group}" for group, users in audit.groups.iter_rows())
    yield Paragraph(
        f"Each row is the best of a linear, a kernel and a neural attacker, cross-validated on "
        f"{people(sum(audit.groups['users']))} users ({groups}), with a {level(audit.confidence)} "
        "interval. Shuffled is the same with the labels shuffled. Accuracy and macro-F weigh the "
        "groups equally. An attacker with more users, or with a user's lists over time, can do "
        "better."
    )
    if not audit.exposure.is_empty():
        yield Heading(f"Each category's share of the top {audit.k}")
        yield from exposure_table(audit.exposure)


def _estimate(row: dict[str, Any]) -> str:
    return f"{figure(row['value'])} ({span(row['low'], row['high'])})"


def _shown(row: dict[str, Any]) -> str:
    names = {LISTS: f"top {row['k']}", UNFILTERED: "seen kept", VECTORS: "vectors"}
    return names.get(row["source"], str(row["source"]))


def _attack_row(audit: ListAudit, row: dict[str, Any]) -> list[str]:
    same = audit.leakage.filter(
        pl.col("k").eq_missing(row["k"]),
        source=row["source"],
        attacker=row["attacker"],
        shuffled=False,
    )
    return [
        _shown(row),
        row["verdict"],
        figure(row["value"]),
        span(row["low"], row["high"]),
        figure(row["control"]),
        *(
            figure(same.filter(metric=name)["value"][0])
            for name in ("balanced_accuracy", "macro_f")
        ),
    ]


def exposure_table(exposure: pl.DataFrame, most: int = MOST_CATEGORIES_SHOWN) -> list[Block]:
    """Show the categories in which the groups' lists differ most."""
    ordered = pl.col("group", "value", "clicked").sort_by("value")
    gaps = (
        exposure.group_by("category", maintain_order=True)
        .agg(ordered.last().name.suffix("_most"), ordered.first().name.suffix("_least"))
        .sort(pl.col("value_least") - pl.col("value_most"), maintain_order=True)
    )
    rows = [
        [
            row["category"],
            *(
                cell
                for end in ("most", "least")
                for cell in (
                    row[f"group_{end}"],
                    percent(row[f"value_{end}"]),
                    percent(row[f"clicked_{end}"]),
                )
            ),
        ]
        for row in gaps.head(most).iter_rows(named=True)
    ]
    headers = [
        "category",
        "most for",
        "of lists",
        "of clicks",
        "least for",
        "of lists",
        "of clicks",
    ]
    return with_rest_noted(Table(headers, rows), len(rows), len(gaps), "categories")


def leak_dot(name: str, row: dict[str, Any]) -> Dot:
    return figure_dot(name, row, "flagged" if row["verdict"] == LEAKS else "plain")


def _leakage(audit: ListAudit) -> Iterator[Chart]:
    dots = [
        leak_dot(row["source"] + ("" if row["k"] is None else f", top {row['k']}"), row)
        for row in audit.verdicts.iter_rows(named=True)
    ]
    if dots:
        yield Chart(
            "leakage",
            f"How well {audit.attribute} can be guessed",
            f"{LEAKAGE_KEY} Bars are {level(audit.confidence)} intervals.",
            dot_plot(dots, guide=CHANCE, zero=False),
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


def leakage_charts(audit: ListAudit) -> list[Chart]:
    return [*_leakage(audit), *_exposure(audit)]


_ACT = (
    "Act on a leak; do not over-read its absence.",
    "Lists that leak let others infer the attribute: train with `evenhand rec train`, and "
    "audit again. Not detected means only that these attackers failed on this many users.",
)
VIEW = View[ListAudit](
    title="Audit of recommendation lists",
    summary=summary,
    charts=lambda audit: [*leakage_charts(audit), *quality_charts(audit.quality, audit.confidence)],
    method=lambda _: [ATTACK_METHOD],
    next_steps=lambda _: [_ACT],
    terms=lambda _: RECOMMENDER_TERMS,
)
