"""The charts of one cut-off for everyone, swept."""

from collections.abc import Iterator

import polars as pl

from evenhand.criteria import FOUR_FIFTHS, MAIN_CRITERIA
from evenhand.policies.cutoffs import Cutoffs
from evenhand.reporting.charts.chart import Chart, Spec, field
from evenhand.reporting.charts.curves import SHARES, Series, banded_lines, guide, number
from evenhand.reporting.wording import level


def charts(cutoffs: Cutoffs) -> Iterator[Chart]:
    table, x = cutoffs.table, number("threshold", "Cut-off")
    current = [guide(x=at) for at in table.filter(current=True)["threshold"]]
    now = " The upright dashes are the current cut-off." * bool(current)
    bands = f"Bands are {level(cutoffs.confidence)} intervals.{now}"

    def single(rows: pl.DataFrame, y: Spec, *guides: Spec) -> Spec:
        values = rows.with_columns(group=pl.lit("everyone")).to_dicts()
        return banded_lines(Series(["everyone"]), values, x, y, *current, *guides)

    ratios = table.rename({"impact_low": "low", "impact_high": "high"})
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
        single(table, field("selection_rate", title="Selected", **SHARES)),
    )
    if table["cost"].is_not_null().any():
        unit = tuple(cutoffs.costs) == (1, 1)
        cost = "The share of decisions that are wrong" if unit else "The cost of errors, a person"
        yield Chart(
            "cost",
            "Cost at each cut-off",
            f"{cost}; lower is better.{now}",
            single(table, field("cost", title="Cost")),
        )
