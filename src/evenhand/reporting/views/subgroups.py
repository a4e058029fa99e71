"""How a search for subgroups is shown."""

from collections.abc import Iterator

from evenhand.explaining.subgroups.metrics import METRIC_WORDS, OF_DECISIONS, OF_NUMBERS
from evenhand.explaining.subgroups.result import Subgroups
from evenhand.formatting import amount, level, p_clause, p_value, people, points, share_text
from evenhand.messages import quantity, spoken
from evenhand.reporting.blocks import Block, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import Dot, dot_plot
from evenhand.reporting.glossary import SAMPLING_METHOD, Step
from evenhand.reporting.view import View
from evenhand.results import Row

_METHOD = (
    "Every conjunction of conditions is tested against everyone else, at a bar that holds false "
    "discoveries to the stated level over the whole search. The surest subgroup is set aside "
    "before the next is sought. The worst of many looks worse than it is, so estimates and "
    "intervals are corrected for having been chosen."
)


def _words(who: Subgroups) -> str:
    is_harm = who.metric == "selection_rate" and who.options.get("adverse")
    return "rate of harmful decisions" if is_harm else METRIC_WORDS[who.metric]


def _figure(who: Subgroups, value: float) -> str:
    if who.metric in OF_DECISIONS:
        return share_text(value)
    return amount(value) if who.metric in OF_NUMBERS else f"{100 * value:+z.1f}"


def _size(who: Subgroups, difference: float) -> str:
    return amount(difference) if who.metric in OF_NUMBERS else f"{points(difference)} points"


def _span(who: Subgroups, row: Row) -> str:
    return f"{_figure(who, row['low'])} to {_figure(who, row['high'])}"


def summary(who: Subgroups) -> Iterator[Block]:
    words, rows = _words(who), who.table.to_dicts()
    unit = " points" if who.metric == "miscalibration" else ""
    counted = "rows" if "cluster" in who.options else "people"
    if not rows:
        yield Paragraph(
            f"No subgroup was found whose {words} is worse than chance explains. For everyone it "
            f"is {_figure(who, who.overall)}{unit}."
        )
    for at, row in enumerate(rows):
        apart = " It stands out even without the people above." if at else ""
        yield Paragraph(
            f"Where {row['rule']} ({people(row['people'])} {counted}), the {words} is "
            f"{_figure(who, row['value'])}{unit} ({_span(who, row)}), against "
            f"{_figure(who, row['rest'])} for the rest ({p_clause(row['p_value'])}).{apart}"
        )
    missed = spoken(
        f"{_size(who, row['difference'])} among {people(row['cases'])}"
        for row in who.sensitivity.drop_nulls().to_dicts()
    )
    yield Paragraph(
        f"{quantity(who.candidates, 'subgroup')} of up to {quantity(who.depth, 'condition')} "
        f"{'was' if who.candidates == 1 else 'were'} tested, and all figures allow for that."
        + (f" The search could have missed a difference of up to about {missed}." if missed else "")
    )
    if rows:
        yield Heading(f"The {words}, by subgroup")
        yield Table(
            ["Subgroup", "Cases", "Counted", "Corrected", "The rest", "p"],
            [
                [
                    row["rule"],
                    people(row["cases"]),
                    *(_figure(who, row[each]) for each in ("observed", "value", "rest")),
                    p_value(row["p_value"]),
                ]
                for row in rows
            ],
        )


def charts(who: Subgroups) -> Iterator[Chart]:
    dots = [
        Dot(
            row["rule"],
            _figure(who, row["value"]),
            row["value"],
            row["low"],
            row["high"],
            tone="flagged",
        )
        for row in who.table.to_dicts()
    ]
    yield Chart(
        "subgroups",
        f"The {_words(who)} where it is worst",
        "Corrected for the search. The stroke is everyone's, and bars are "
        f"{level(who.confidence)} intervals.",
        dot_plot(
            [*dots, Dot("Everyone", _figure(who, who.overall), who.overall)],
            shares=who.metric not in OF_NUMBERS,
            guide=who.overall,
        ),
    )


def _next_steps(who: Subgroups) -> Iterator[Step]:
    if who.table.is_empty():
        yield (
            "Do not read this as proof that no one is harmed.",
            "Smaller differences, smaller subgroups and other features were not ruled out.",
        )
        return
    yield (
        "Look at cases from each subgroup.",
        "A rule says where results are worse, and not why. The people in it may differ in ways "
        "that bear on the result.",
    )
    if who.metric == "miscalibration":
        yield (
            "Correct the score for every subgroup at once.",
            "`calibrate` with `method=multi` does that.",
        )


VIEW = View[Subgroups](
    title="Where results are worst",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, SAMPLING_METHOD),
    next_steps=_next_steps,
)
