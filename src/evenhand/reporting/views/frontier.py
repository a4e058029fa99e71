"""How a frontier is shown."""

from collections.abc import Iterator

from evenhand.formatting import figure, level, percent
from evenhand.groups.grouping import joined
from evenhand.messages import spoken
from evenhand.repairing.frontier import Frontier
from evenhand.reporting.blocks import Block, Paragraph, Table
from evenhand.reporting.charts.chart import BLUE, VERMILION, Chart, Spec, data, field
from evenhand.reporting.charts.curves import PLOT, SHARES, free_axis, guide, line
from evenhand.reporting.glossary import (
    AUDIT_AFRESH,
    SAMPLING_METHOD,
    TAKE_LEGAL_ADVICE,
    THRESHOLD_METHOD,
)
from evenhand.reporting.view import View
from evenhand.reporting.wording import words


def summary(frontier: Frontier) -> Iterator[Block]:
    yield Paragraph(answer(frontier))
    yield table(frontier)
    yield Paragraph(key(frontier))


def measure(frontier: Frontier) -> str | None:
    """What the tolerance is traded against."""
    if "accuracy" not in frontier.before:
        return None
    return "accuracy" if tuple(frontier.costs) == (1, 1) else "cost"


def swept(frontier: Frontier) -> tuple[str, str, str]:
    """The columns of what was asked for, of what to expect, and of its bound."""
    return (
        ("min_ratio", "ratio", "ratio_bound")
        if "ratio" in frontier.before
        else ("tolerance", "gap", "bound")
    )


def answer(frontier: Frontier) -> str:
    aim = f"{spoken(map(words, frontier.criteria))} by {joined(frontier.options['groups'])}"
    supported, name = frontier.table.filter(supported=True), measure(frontier)
    asked, held, _ = swept(frontier)
    limit = "ratio" if held == "ratio" else "tolerance"
    if supported.is_empty():
        return f"These data cannot promise {aim} at any of these {limit}s. Try looser ones."
    tightest = supported.row(0, named=True)
    what = "that these data can promise" if frontier.mode == "promise" else "tried"
    said = f"For {aim}, the tightest {limit} {what} is {tightest[asked]:g}"
    before = f"Unrepaired, the {held} is {figure(frontier.before[held])}"
    if name is None:
        return f"{said}. {before}."
    now, then = figure(frontier.before[name], 4), figure(tightest[name], 4)
    return f"{said}, at an expected {name} of {then}. {before} and {name} is {now}."


def table(frontier: Frontier) -> Table:
    names, (asked, held, bound) = list(filter(None, [measure(frontier)])), swept(frontier)
    shares = {"selected": "selection_rate"} if "selection_rate" in frontier.before else {}
    shares["left to chance"] = "left_to_chance"
    rows = [
        [
            f"{row[asked]:g}{'' if row['supported'] else ' (refused)'}",
            *(figure(row[name], 4) for name in names),
            figure(row[held]),
            figure(row[bound]),
            *(percent(row[each]) for each in shares.values()),
        ]
        for row in frontier.table.iter_rows(named=True)
    ]
    return Table(
        [words(asked), *names, held, "at least" if held == "ratio" else "at most", *shares], rows
    )


def key(frontier: Frontier) -> str:
    said = (
        "Figures are what to expect on new people; the "
        f"{'ratio is at least' if 'ratio' in frontier.before else 'gap is at most'} the figure "
        "beside it, with "
        f"{level(frontier.confidence)} confidence. Left to chance is the most of any group."
    )
    if frontier.table["supported"].all():
        return said
    return f"{said} A refused tolerance could be promised only by a lottery."


def charts(frontier: Frontier) -> Iterator[Chart]:
    refused = (
        "" if frontier.table["supported"].all() else " Crosses could be promised only by a lottery."
    )
    if name := measure(frontier):
        yield Chart(
            "frontier",
            f"{name.capitalize()} against the tolerance",
            f"What to expect on new people. Further left is fairer; the dashes are the {name} "
            f"without a repair.{refused}",
            _plot(frontier, free_axis(name, name.capitalize()), guide(y=frontier.before[name])),
        )
    yield Chart(
        "left_to_chance",
        "People left to chance",
        "The largest share of any group that is decided by a draw, otherwise than a plain "
        f"cut-off would decide.{refused}",
        _plot(frontier, field("left_to_chance", title="Left to chance", **SHARES)),
    )


def _plot(frontier: Frontier, y: Spec, *guides: Spec) -> Spec:
    asked = swept(frontier)[0]
    across = field(asked, title="Tolerance: the largest gap allowed")
    if asked == "min_ratio":
        across = field(
            asked, title="The least ratio allowed", scale={"zero": False, "reverse": True}
        )
    axes = {"x": across, "y": y}

    def by_support(*styles: str) -> Spec:
        scale = {"domain": [True, False], "range": list(styles)}
        return {"field": "supported", "type": "nominal", "scale": scale, "legend": None}

    points = {
        "mark": {"type": "point", "filled": True, "size": 55, "opacity": 1},
        "encoding": axes
        | {"color": by_support(BLUE, VERMILION), "shape": by_support("circle", "cross")},
    }
    return {
        "data": data(frontier.table.to_dicts(), asked, "supported", y["field"]),
        "layer": [*guides, line(axes, color=BLUE, strokeWidth=1.5), points],
        **PLOT,
    }


_CHOOSE = (
    "Choose a tolerance.",
    "Take the tightest whose price you accept, record why, and give it to `repair`.",
)
VIEW = View[Frontier](
    title="The price of each tolerance",
    summary=summary,
    charts=charts,
    method=lambda _: (f"A repair is fitted at each tolerance. {THRESHOLD_METHOD}", SAMPLING_METHOD),
    next_steps=lambda _: (_CHOOSE, TAKE_LEGAL_ADVICE, AUDIT_AFRESH),
)
