"""How a multicalibrator is shown."""

from collections.abc import Iterator

from evenhand.formatting import figure, level, signed, span
from evenhand.messages import quantity, spoken
from evenhand.repairing.calibration.multicalibrator import Multicalibrator
from evenhand.reporting.blocks import Block, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import Dot, dot_plot
from evenhand.reporting.glossary import SAMPLING_METHOD
from evenhand.reporting.view import View

_WORDS = {"log_loss": "Log loss", "brier": "Brier score"}
_METHOD = (
    "One sigmoid is fitted to the score. Small trees on the score and the features are then "
    "boosted from it, until a held-out fifth of the rows gains no more. Those rows also give the "
    "figures, which are therefore a little hopeful."
)
_CHECK = (
    "Check it on other people.",
    "`subgroups` with `metric=miscalibration` searches new rows for what is left.",
)
_LAW = (
    "Check that each feature may lawfully be used.",
    "The corrected score depends on them, as a model's would.",
)


def summary(result: Multicalibrator) -> Iterator[Block]:
    loss, score = result.losses.row(0, named=True), result.options["score"]
    used = [name for name, splits in result.corrections.rows() if splits]
    if used:
        said = (
            f"{score!r} is corrected by {quantity(len(result.rule.trees), 'small tree')}, which "
            f"read {spoken(used)}, most used first."
        )
    else:
        said = (
            f"No subgroup by {spoken(result.features)} was surely miscalibrated, so {score!r} "
            "gets one curve for everyone."
        )
    yield Paragraph(
        f"{said} On held-out rows, log loss goes from {figure(loss['before'], 4)} to "
        f"{figure(loss['after'], 4)}."
    )
    yield Table(
        ["", "Before", "After", "Change", f"{level(result.confidence)} interval"],
        [
            [
                _WORDS[row["measure"]],
                figure(row["before"], 4),
                figure(row["after"], 4),
                signed(row["value"], 4),
                span(row["low"], row["high"], 4),
            ]
            for row in result.losses.to_dicts()
        ],
    )


def charts(result: Multicalibrator) -> Iterator[Chart]:
    dots = [
        Dot(_WORDS[row["measure"]], signed(row["value"], 4), row["value"], row["low"], row["high"])
        for row in result.losses.to_dicts()
    ]
    yield Chart(
        "losses",
        "The change in loss",
        f"On held-out rows; under 0 is better. Bars are {level(result.confidence)} intervals.",
        dot_plot(dots, guide=0),
    )


VIEW = View[Multicalibrator](
    title="Multicalibration of a score",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, SAMPLING_METHOD),
    next_steps=lambda _: (_LAW, _CHECK),
)
