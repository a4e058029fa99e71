"""What a sweep of one cut-off says."""

from collections.abc import Iterator

import polars as pl

from evenhand.criteria import FOUR_FIFTHS, MAIN_CRITERIA
from evenhand.data.grouping import joined
from evenhand.policies.cutoffs import Cutoffs
from evenhand.reporting.blocks import Block, Paragraph, Table
from evenhand.reporting.figures import figure, percent, span
from evenhand.reporting.wording import notes_section

_MOST_ROWS = 25


def summarise(cutoffs: Cutoffs) -> Iterator[Block]:
    yield Paragraph(answer(cutoffs))
    yield table(cutoffs)
    yield Paragraph(key(cutoffs))
    yield from notes_section(cutoffs.notes, cutoffs.origin)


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
