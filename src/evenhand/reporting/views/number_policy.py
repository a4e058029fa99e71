"""How the repair of a predicted number is shown."""

from collections.abc import Iterator

import polars as pl

from evenhand.formatting import amount, figure, people, span
from evenhand.repairing.numbers.policy import NumberPolicy
from evenhand.reporting.blocks import Block, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart, field
from evenhand.reporting.charts.curves import MOST_CURVES, SHARES, Series, free_axis, line
from evenhand.reporting.glossary import AUDIT_AFRESH, SAMPLING_METHOD, TAKE_ADVICE_ON_ADJUSTING
from evenhand.reporting.view import View
from evenhand.reporting.wording import (
    criteria_in_words,
    largest_groups,
    repaired_for,
    with_rest_noted,
)

_GAP = "The gap is the most by which two groups differ in their shares at or under any value."
_METHOD = (
    f"{_GAP} Each group's predictions are moved by the least, in squares, that brings the gap "
    "within the tolerance. A promise leaves room for the Kolmogorov-Smirnov margin of each pair "
    "of groups."
)


def summary(policy: NumberPolicy) -> Iterator[Block]:
    overall = {measure: ends for measure, *ends in policy.overall.rows()}
    said = [
        repaired_for(
            policy, criteria_in_words(policy.criteria), f"the gap is at most {figure(policy.bound)}"
        ),
        f"On these rows it goes from {span(*overall['gap'])}, and {policy.options['prediction']} "
        f"moves by {amount(overall['movement'][1])} on average.",
    ]
    if "mse" in overall:
        before, after = overall["mse"]
        change = f" ({after / before - 1:+z.1%})" if before else ""
        said.append(
            f"The mean squared error goes from {amount(before)} to {amount(after)}{change}."
        )
    yield Paragraph(" ".join(said))
    yield Paragraph(
        f"{_GAP} The order within each group is kept, and nothing is drawn. Adjusting by group is "
        "unlawful in some settings."
    )
    yield Heading("Who moves")
    shown = largest_groups(policy.groups)
    pairs = ["mean", *(["rmse"] if "label" in policy.options else [])]
    lines = [
        [
            row["group"],
            people(row["people"]),
            amount(row["movement"]),
            *(
                f"{amount(row[f'{each}_before'])} to {amount(row[f'{each}_fitted'])}"
                for each in pairs
            ),
        ]
        for row in policy.groups.filter(pl.col("group").is_in(shown)).to_dicts()
    ]
    headers = ["group", "people", "moved by", *(each.replace("rmse", "RMSE") for each in pairs)]
    yield from with_rest_noted(Table(headers, lines), len(shown), len(policy.groups))


def charts(policy: NumberPolicy) -> Iterator[Chart]:
    names = largest_groups(policy.groups.filter(status="compared"), MOST_CURVES)
    series, rows = Series(names), policy.quantiles.filter(pl.col("group").is_in(names)).to_dicts()
    for stage, title in (("before", "Before the repair"), ("fitted", "After it")):
        axes = {
            "x": free_axis(stage, "Prediction"),
            "y": field("share", title="Share at or under it", **SHARES),
        }
        spec = series.plot(series.data(rows, stage, "share"), [line(axes | series.stroke())])
        yield Chart(
            stage,
            title,
            "Each line is a group's distribution, from its tenth to its ninetieth percentile.",
            spec,
        )


VIEW = View[NumberPolicy](
    title="Repair of a predicted number",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, SAMPLING_METHOD),
    next_steps=lambda _: (TAKE_ADVICE_ON_ADJUSTING, AUDIT_AFRESH),
)
