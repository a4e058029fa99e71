"""How an audit of recommendation lists is shown."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from evenhand.formatting import figure, level, people, percent, share_span, share_text, span
from evenhand.messages import spoken
from evenhand.rec.results import (
    BASELINE,
    CLICKS,
    INVALID,
    LEAKS,
    LISTS,
    POPULARITY,
    UNFILTERED,
    VECTORS,
    ListAudit,
)
from evenhand.reporting.blocks import Block, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot, figure_dot, share_dot
from evenhand.reporting.glossary import ATTACK_METHOD, RECOMMENDER_TERMS
from evenhand.reporting.view import View
from evenhand.reporting.views.rec_evaluation import quality_charts, quality_table
from evenhand.reporting.wording import with_rest_noted
from evenhand.results import Row

MOST_CATEGORIES_SHOWN = 8
CHANCE = 0.5
_MOST_EXPOSURES = 12
_ATTACKERS = {"linear": "a linear model", "kernel": "a kernel model", "network": "a neural network"}
_SETS = {LISTS: "these lists", BASELINE: "the baseline's lists", CLICKS: "their own clicks"}
LEAKAGE_KEY = (
    "The AUC of the best attacker. At 0.5, the upright stroke, it guesses no better than chance; "
    "diamonds leak."
)


def summary(audit: ListAudit) -> Iterator[Block]:
    yield Paragraph(answer(audit))
    yield from findings(audit)
    yield from sections(audit)
    if not audit.quality.is_empty():
        yield Heading("Ranking quality")
        yield from quality_table(audit.quality)


def answer(audit: ListAudit) -> str:
    """The lists at the audit's depth, then whatever else an attacker could get more from."""
    row = audit.verdict()
    lists = f"top-{audit.k} list"
    measured = f"{attacker_words(row)}, has AUC {estimate(row)}, where chance is 0.5"
    if row["verdict"] == INVALID:
        return (
            f"This test is invalid, and is no pass: an attacker did clearly worse than chance on "
            f"the {lists}s. That happens when the recommender was fitted to hide these very users' "
            f"{audit.attribute}. Audit only `users` whose {audit.attribute} it never saw."
        )
    if row["verdict"] == LEAKS:
        said = f"One {lists} reveals {audit.attribute}: the best attacker, {measured}."
    else:
        said = (
            f"No attacker surely recovers {audit.attribute} from one {lists}. The best, {measured}."
        )
    rows = [each for each in _attacks(audit) if each["source"] in (LISTS, VECTORS)]
    more = [each for each in rows if each["verdict"] == LEAKS and each["value"] > row["value"]]
    if more := sorted(more, key=lambda each: -each["value"])[:3]:
        found = spoken(f"{shown_words(each)} ({figure(each['value'], 2)})" for each in more)
        said += (
            f" {'More can be told' if row['verdict'] == LEAKS else 'It does leak'} from {found}."
        )
    if invalid := [shown_words(each) for each in rows if each["verdict"] == INVALID]:
        said += f" The test is invalid for {spoken(invalid)}."
    return said


def findings(audit: ListAudit) -> Iterator[Block]:
    """What follows the answer: where a leak comes from, and what the groups are shown."""
    if POPULARITY in audit.verdicts["source"]:
        yield Paragraph(_seen_items(audit))
    if said := mix_words(audit):
        yield Paragraph(said)


def _seen_items(audit: ListAudit) -> str:
    """Hiding what a user has clicked says what they clicked, whatever the model does."""
    sources = audit.verdicts.partition_by("source", as_dict=True)
    other = sources.get((UNFILTERED,), sources[POPULARITY,])
    depth = other["k"].to_list()[-1]
    served, popular = (
        figure(audit.verdict(each, depth)["value"], 2) for each in (LISTS, POPULARITY)
    )
    said = f"Hiding seen items can leak by itself. The top {depth} reads {served} as served"
    if (UNFILTERED,) in sources:
        said += (
            f", and {figure(other['value'][-1], 2)} with seen items kept, which is the model's part"
        )
    return (
        f"{said}. One list of popular items for everyone, with seen items hidden, reads {popular}."
    )


def mix_words(audit: ListAudit, baseline: str = _SETS[BASELINE]) -> str:
    mixes = {row["source"]: row for row in audit.mixes.iter_rows(named=True)}
    if (own := mixes.pop(LISTS, None)) is None:
        return ""
    groups = audit.groups["group"].to_list()
    pair = spoken(map(repr, groups)) if len(groups) == 2 else f"{own['group']!r} and the rest"
    said = (
        f"For {pair} to be shown the same mix of categories, {_share(own)} of the top {audit.k} "
        f"would have to change{'' if own['low'] else ', which chance could explain'}."
    )
    names = _SETS | {BASELINE: baseline}
    others = [f"{_share(row)} for {names[source]}" for source, row in mixes.items()]
    return f"{said} It is {spoken(others)}." if others else said


def _share(row: Row) -> str:
    return f"{share_text(row['value'])} ({share_span(row['low'], row['high'])})"


def attacker_words(row: Row) -> str:
    return _ATTACKERS[row["attacker"]]


def _attacks(audit: ListAudit) -> list[Row]:
    return [*audit.verdicts.to_dicts(), *audit.over_time.to_dicts()]


def shown_words(row: Row) -> str:
    """What an attacker saw of a user: "one vector", "10 top-100 lists"."""
    thing = "vector" if row["source"] == VECTORS else f"top-{row['k']} list"
    return f"{times} {thing}s" if (times := row.get("times", 1)) > 1 else f"one {thing}"


def sections(audit: ListAudit) -> Iterator[Block]:
    yield Heading(f"Guessing {audit.attribute}")
    together = {(row["source"], row["k"]): row for row in audit.over_time.iter_rows(named=True)}
    headers = ["from", "verdict", "AUC", "interval", "shuffled"]
    rows = [
        [
            _shown(row),
            row["verdict"],
            figure(row["value"]),
            span(row["low"], row["high"]),
            figure(row["control"]),
        ]
        for row in audit.verdicts.iter_rows(named=True)
    ]
    if together:
        headers.append("over time")
        for cells, name in zip(rows, audit.verdicts.select("source", "k").rows(), strict=True):
            cells.append(figure(together[name]["value"]) if name in together else "")
    yield Table(headers, rows, text_columns=2)
    groups = spoken(f"{people(users)} {group}" for group, users in audit.groups.iter_rows())
    also = f" They also learn from {people(audit.teachers)} others." if audit.teachers else ""
    later = (
        f"Over time, an attacker puts up to {audit.over_time['times'].to_numpy().max()} of a "
        "user's lists or vectors together."
        if together
        else "An attacker who sees a user's lists at several times can do better."
    )
    yield Paragraph(
        f"Each row is the best of a linear, a kernel and a neural attacker, cross-validated on "
        f"{people(sum(audit.groups['users']))} users ({groups}), with a {level(audit.confidence)} "
        f"interval.{also} Shuffled is the same with the labels shuffled. {later}"
    )
    if not audit.exposure.is_empty():
        yield Heading(f"Each category's share of the top {audit.k}")
        yield from exposure_table(audit.exposure)
    if not audit.reach.is_empty():
        yield Heading("How widely the lists spread")
        yield Table(
            ["", "in", "reached", "top tenth's share", "Gini"],
            [
                [
                    f"{people(row['offered'])} {row['of']}",
                    _SETS[row["source"]],
                    percent(row["coverage"]),
                    percent(row["top_tenth"]),
                    figure(row["gini"], 2),
                ]
                for row in audit.reach.iter_rows(named=True)
            ],
            text_columns=2,
        )


def estimate(row: dict[str, Any]) -> str:
    return f"{figure(row['value'])} ({span(row['low'], row['high'])})"


def _shown(row: Row) -> str:
    if row["source"] == VECTORS:
        return "vectors"
    kind = {UNFILTERED: ", seen kept", POPULARITY: ", popular"}.get(row["source"], "")
    return f"top {row['k']}{kind}"


def exposure_table(exposure: pl.DataFrame) -> list[Block]:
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
        for row in gaps.head(MOST_CATEGORIES_SHOWN).iter_rows(named=True)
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


def _leakage(audit: ListAudit, suffix: str) -> Iterator[Chart]:
    dots = [
        leak_dot(_shown(row) if "times" not in row else shown_words(row), row)
        for row in _attacks(audit)
        if "times" not in row
        or row["source"] == VECTORS
        or (row["source"], row["k"]) == (LISTS, audit.k)
    ]
    if dots:
        yield Chart(
            f"leakage{suffix}",
            f"How well {audit.attribute} can be guessed",
            f"{LEAKAGE_KEY} Bars are {level(audit.confidence)} intervals.",
            dot_plot(dots, guide=CHANCE, zero=False),
        )


def _exposure(audit: ListAudit, suffix: str) -> Iterator[Chart]:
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
        f"exposure{suffix}",
        "What each group is shown",
        f"Each category's share of a group's top {audit.k}, for the categories that differ most. "
        f"Bars are {level(audit.confidence)} intervals.",
        dot_plot(dots, shares=True),
    )


def mix_chart(name: str, mixes: Mapping[str, Row], confidence: float) -> Chart:
    return Chart(
        name,
        "How far the groups' mixes of categories differ",
        "The share of one group's items that would have to change category to match the rest's. "
        f"Bars are {level(confidence)} intervals.",
        dot_plot([share_dot(label, row) for label, row in mixes.items()], shares=True),
    )


def leakage_charts(audit: ListAudit, suffix: str = "") -> list[Chart]:
    """`suffix` tells apart the charts of several attributes."""
    mixes = {_SETS[row["source"]]: row for row in audit.mixes.iter_rows(named=True)}
    mix = [mix_chart(f"mixes{suffix}", mixes, audit.confidence)] if mixes else []
    return [*_leakage(audit, suffix), *_exposure(audit, suffix), *mix]


_ACT = (
    "Act on a leak; do not over-read its absence.",
    "Lists that leak let others infer the attribute: use `evenhand rec erase` on the "
    "recommender's vectors, or `evenhand rec train`, and "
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
