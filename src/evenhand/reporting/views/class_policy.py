"""How a policy for several classes is shown."""

from collections.abc import Iterator

import polars as pl

from evenhand.formatting import figure, people, percent, span
from evenhand.repairing.classes.policy import ClassPolicy
from evenhand.reporting.blocks import Block, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot
from evenhand.reporting.glossary import (
    ADJUSTING_AND_THE_LAW,
    AUDIT_AFRESH,
    FIXED_DRAWS,
    SAMPLING_METHOD,
    TAKE_ADVICE_ON_ADJUSTING,
    WEIGH_THE_PRICE,
)
from evenhand.reporting.view import View
from evenhand.reporting.wording import (
    criteria_in_words,
    largest_groups,
    repaired_for,
    with_rest_noted,
)

_METHOD = (
    "Each group's rule weights or shifts the probability of each class, and takes the largest. A "
    "linear programme finds the mix of such rules with the fewest errors to expect, within the "
    "gaps asked for. A promise holds every class's confidence limits there."
)
_RATES = {"selection_rate": "Share given", "tpr": "TPR for"}


def _asked(policy: ClassPolicy) -> pl.DataFrame:
    return policy.gaps.filter(pl.col("criterion").is_in(list(policy.criteria)))


def summary(policy: ClassPolicy) -> Iterator[Block]:
    overall, asked = policy.overall.row(0, named=True), _asked(policy)
    vouched = repaired_for(
        policy,
        criteria_in_words(policy.criteria),
        f"the gap in every class is at most {figure(policy.bound)}",
    )
    widest = asked.select(pl.max("before", "fitted")).row(0)
    yield Paragraph(
        f"{vouched} On these rows the widest gap goes from {span(*widest)}, and "
        f"{overall['measure']} from {span(overall['before'], overall['fitted'])}."
    )
    draws = f" {FIXED_DRAWS}" if policy.rule.needs_draws else ""
    yield Paragraph(f"Before is each person's likeliest class.{draws} {ADJUSTING_AND_THE_LAW}")
    yield Heading("Gaps, by class")
    yield Table(
        ["", "before", "these rows", "new people", "at most"],
        [
            [
                f"{_RATES[row['metric']]} {row['name']}",
                *(figure(row[each]) for each in ("before", "fitted", "after", "bound")),
            ]
            for row in policy.gaps.to_dicts()
        ],
    )
    yield Heading("The share of each group given each class")
    shown, given = largest_groups(policy.groups), policy.rates.filter(metric="selection_rate")
    lines = [
        [
            row["group"],
            people(row["people"]),
            *(
                f"{percent(before, 0)} to {percent(after, 0)}"
                for before, after in given.filter(group=row["group"])
                .select("before", "fitted")
                .rows()
            ),
            percent(row["changed"]),
            percent(row["left_to_chance"]),
        ]
        for row in policy.groups.filter(pl.col("group").is_in(shown)).to_dicts()
    ]
    headers = ["group", "people", *map(str, policy.classes), "changed", "left to chance"]
    yield from with_rest_noted(Table(headers, lines), len(shown), len(policy.groups))


def charts(policy: ClassPolicy) -> Iterator[Chart]:
    shown = pl.col("group").is_in(largest_groups(policy.groups, MOST_DOTS))
    for metric, name in _asked(policy).select("metric", "name").rows():
        rows = policy.rates.filter(shown, metric=metric, name=name).to_dicts()
        dots = [
            Dot(
                row["group"],
                f"{percent(row['before'])} to {percent(row['fitted'])}",
                row["fitted"],
                before=row["before"],
            )
            for row in rows
        ]
        yield Chart(
            f"{metric}: {name}",
            f"{_RATES[metric]} {name}",
            "Rings are the likeliest class, and dots the policy.",
            dot_plot(dots, shares=True),
        )


_PRICE = WEIGH_THE_PRICE
VIEW = View[ClassPolicy](
    title="Repair of a choice among classes",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, SAMPLING_METHOD),
    next_steps=lambda _: (TAKE_ADVICE_ON_ADJUSTING, _PRICE, AUDIT_AFRESH),
)
