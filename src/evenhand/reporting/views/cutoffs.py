"""How a sweep of one cut-off is shown."""

from collections.abc import Iterator

import polars as pl

from evenhand.criteria import FOUR_FIFTHS, MAIN_CRITERIA
from evenhand.formatting import figure, level, percent, span
from evenhand.groups.grouping import joined
from evenhand.repairing.cutoffs import Cutoffs
from evenhand.reporting.blocks import Block, Paragraph, Table
from evenhand.reporting.charts.chart import Chart, Spec, field
from evenhand.reporting.charts.curves import SHARES, Series, banded_lines, free_axis, guide
from evenhand.reporting.glossary import AUDIT_AFRESH, GAP_METHOD, SAMPLING_METHOD
from evenhand.reporting.view import View

_MOST_ROWS = 25


def summary(cutoffs: Cutoffs) -> Iterator[Block]:
    yield Paragraph(answer(cutoffs))
    yield table(cutoffs)
    yield Paragraph(key(cutoffs))


def answer(cutoffs: Cutoffs) -> str:
    said = [f"One cut-off for everyone, by {joined(cutoffs.options['groups'])}."]
    ranked = cutoffs.table.sort("cost", "selection_rate")
    first = "cheapest" if ranked["cost"].is_not_null().all() else "strictest"
    choices = {
        "The current one": ranked.filter(current=True),
        "The cheapest": ranked.drop_nulls("cost"),
        f"The {first} with an impact ratio of at least {FOUR_FIFTHS:g}": ranked.filter(
            pl.col("impact_ratio") >= FOUR_FIFTHS
        ),
    }
    for name, rows in choices.items():
        for row in rows.head(1).iter_rows(named=True):
            cost = "" if row["cost"] is None else f" at a cost of {figure(row['cost'])} a person"
            said.append(
                f"{name} is {row['threshold']:.15g}: it selects {percent(row['selection_rate'])}"
                f"{cost}, with a ratio of {figure(row['impact_ratio'], 2)} "
                f"({span(row['impact_low'], row['impact_high'], 2)})."
            )
    if rows.is_empty():
        said.append(f"None gives an impact ratio of {FOUR_FIFTHS:g}.")
    return " ".join(said)


def table(cutoffs: Cutoffs) -> Table:
    criteria = [each for each in MAIN_CRITERIA if each in cutoffs.gaps["criterion"]]
    gaps = {
        (at, name): gap
        for at, name, gap in cutoffs.gaps.select("threshold", "criterion", "value").rows()
    }
    every = -(-len(cutoffs.table) // _MOST_ROWS)
    costs = ["cost"] if len(criteria) > 1 else []
    rows = [
        [
            f"{row['threshold']:.15g}{' (now)' if row['current'] else ''}",
            percent(row["selection_rate"]),
            *(figure(row[each]) for each in costs),
            figure(row["impact_ratio"], 2),
            *(figure(gaps[row["threshold"], each]) for each in criteria),
        ]
        for place, row in enumerate(cutoffs.table.iter_rows(named=True))
        if place % every == 0 or row["current"]
    ]
    return Table(["cut-off", "selected", *costs, "ratio", *criteria], rows)


def key(cutoffs: Cutoffs) -> str:
    side = "negative" if cutoffs.options.get("adverse") else "positive"
    return (
        f"The ratio is the least impact ratio, taking a {side} decision as favourable. Each "
        "criterion's column is its gap on these rows; the result's tables have the intervals."
    )


def charts(cutoffs: Cutoffs) -> Iterator[Chart]:
    sweep, x = cutoffs.table, free_axis("threshold", "Cut-off")
    current = [guide(x=at) for at in sweep.filter(current=True)["threshold"]]
    now = " The upright dashes are the current cut-off." if current else ""
    bands = f"Bands are {level(cutoffs.confidence)} intervals.{now}"

    def single(rows: pl.DataFrame, y: Spec, *guides: Spec) -> Spec:
        values = rows.with_columns(group=pl.lit("everyone")).to_dicts()
        return banded_lines(Series(["everyone"]), values, x, y, *current, *guides)

    ratios = sweep.rename({"impact_low": "low", "impact_high": "high"})
    yield Chart(
        "impact",
        "Least impact ratio at each cut-off",
        "At 1, groups get the favourable result equally often; the level dashes are "
        f"four-fifths. {bands}",
        single(ratios, field("impact_ratio", title="Impact ratio"), guide(y=FOUR_FIFTHS)),
    )
    gaps = cutoffs.gaps.filter(pl.col("criterion").is_in(MAIN_CRITERIA))
    criteria = Series(gaps["criterion"].unique(maintain_order=True).to_list())
    rows = gaps.rename({"criterion": "group"}).to_dicts()
    yield Chart(
        "gaps",
        "Gaps at each cut-off",
        f"The highest group's rate less the lowest's; 0 is equal. {bands}",
        banded_lines(criteria, rows, x, field("value", title="Gap"), *current),
    )
    yield Chart(
        "selection_rate",
        "People selected at each cut-off",
        f"The share of everyone who gets a positive decision.{now}",
        single(sweep, field("selection_rate", title="Selected", **SHARES)),
    )
    if sweep["cost"].is_not_null().any():
        unit = tuple(cutoffs.costs) == (1, 1)
        cost = "The share of decisions that are wrong" if unit else "The cost of errors, a person"
        yield Chart(
            "cost",
            "Cost at each cut-off",
            f"{cost}; lower is better.{now}",
            single(sweep, field("cost", title="Cost")),
        )


_CHOOSE = (
    "Choose a cut-off.",
    "Prefer one with smaller gaps at a similar cost, and record why. A cut-off picked from "
    "many looks a little better on these rows than it will on others.",
)
VIEW = View[Cutoffs](
    title="One cut-off for everyone",
    summary=summary,
    charts=charts,
    method=lambda _: (
        f"{GAP_METHOD} Intervals hold at one cut-off, not across them all.",
        SAMPLING_METHOD,
    ),
    next_steps=lambda _: (_CHOOSE, AUDIT_AFRESH),
)
