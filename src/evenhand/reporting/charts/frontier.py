"""A frontier's charts: what each tolerance costs."""

from collections.abc import Iterator

from evenhand.policies.frontiers import Frontier
from evenhand.reporting.charts.chart import BLUE, VERMILION, Chart, Spec, data, field
from evenhand.reporting.charts.curves import PLOT, SHARES, guide, line, number
from evenhand.reporting.summaries.frontier import measure


def charts(frontier: Frontier) -> Iterator[Chart]:
    refused = " Crosses could be promised only by a lottery." * (
        not frontier.table["supported"].all()
    )
    if name := measure(frontier):
        yield Chart(
            "frontier",
            f"{name.capitalize()} against the tolerance",
            f"What to expect on new people. Further left is fairer; the dashes are the {name} "
            f"without a repair.{refused}",
            _plot(frontier, number(name, name.capitalize()), guide(y=frontier.before[name])),
        )
    yield Chart(
        "left_to_chance",
        "People left to chance",
        "The largest share of any group that is decided by a draw, otherwise than a plain "
        f"cut-off would decide.{refused}",
        _plot(frontier, field("left_to_chance", title="Left to chance", **SHARES)),
    )


def _plot(frontier: Frontier, y: Spec, *guides: Spec) -> Spec:
    axes = {"x": field("tolerance", title="Tolerance: the largest gap allowed"), "y": y}

    def by_support(*styles: str) -> Spec:
        scale = {"domain": [True, False], "range": list(styles)}
        return {"field": "supported", "type": "nominal", "scale": scale, "legend": None}

    points = {
        "mark": {"type": "point", "filled": True, "size": 55, "opacity": 1},
        "encoding": axes
        | {"color": by_support(BLUE, VERMILION), "shape": by_support("circle", "cross")},
    }
    return {
        "data": data(frontier.table.to_dicts(), "tolerance", "supported", y["field"]),
        "layer": [*guides, line(axes, color=BLUE, strokeWidth=1.5), points],
        **PLOT,
    }
