"""How a calibrator is shown."""

from collections.abc import Iterator, Sequence

import polars as pl

from evenhand.formatting import figure, level, people, span
from evenhand.groups.grouping import joined
from evenhand.repairing.calibration.calibrator import Calibrator
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.curves import MOST_CURVES
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot
from evenhand.reporting.charts.scores import calibration_plot, dashes_key
from evenhand.reporting.glossary import (
    ADJUSTING_AND_THE_LAW,
    AUDIT_AFRESH,
    SAMPLING_METHOD,
    TAKE_ADVICE_ON_ADJUSTING,
)
from evenhand.reporting.view import View
from evenhand.reporting.wording import (
    among_shown,
    largest_groups,
    with_rest_noted,
)
from evenhand.stats.curves import Sigmoid

READING = (
    "Error is the mean distance between the score and the outcome rate, in bins. It is measured on "
    "the fitted rows, which flatters the fit, and noise keeps it above 0 in small groups: audit "
    "the calibrated score on other rows. Calibration makes a score mean the same in every group; "
    "PPV and NPV at one threshold can still differ."
)


def summary(calibrator: Calibrator) -> Iterator[Block]:
    shown = largest_groups(calibrator.groups)
    yield Paragraph(answer(calibrator))
    yield from map(Paragraph, furthest_off(calibrator))
    yield from with_rest_noted(group_table(calibrator, shown), len(shown), len(calibrator.groups))
    yield Paragraph(READING)
    yield Heading("The curves")
    yield Bullets(curves(calibrator, shown))
    if not calibrator.shared:
        yield Paragraph(ADJUSTING_AND_THE_LAW)


def answer(calibrator: Calibrator) -> str:
    method = {"platt": "Platt scaling", "isotonic": "isotonic regression"}[calibrator.method]
    by = joined(calibrator.options["groups"])
    curves = "one curve for everyone" if calibrator.shared else f"a curve for each group by {by}"
    return (
        f"Calibrated {calibrator.rule.column!r} on {people(calibrator.rows)} people by {method}, "
        f"with {curves}. The result is the chance of a positive outcome."
    )


def furthest_off(calibrator: Calibrator) -> list[str]:
    ranked = calibrator.groups.drop_nulls("error_before").sort("error_before", descending=True)
    return [
        f"The score was furthest from the outcome rate for {row['group']} "
        f"({people(row['people'])} people): by {figure(row['error_before'])} on average, and by "
        f"{figure(row['error_fitted'])} once calibrated."
        for row in ranked.head(1).iter_rows(named=True)
    ]


def group_table(calibrator: Calibrator, groups: Sequence[str]) -> Table:
    rows = [
        [
            row["group"],
            people(row["people"]),
            figure(row["base_rate"]),
            f"{figure(row['mean_before'])} to {figure(row['mean_fitted'])}",
            f"{figure(row['error_before'])} to {figure(row['error_fitted'])}",
        ]
        for row in calibrator.groups.filter(pl.col("group").is_in(groups)).iter_rows(named=True)
    ]
    return Table(["group", "people", "outcome rate", "mean score", "error"], rows)


def curves(calibrator: Calibrator, groups: Sequence[str]) -> list[str]:
    said = []
    for group, curve in calibrator.rule.curves.items():
        if not isinstance(curve, Sigmoid):
            shape = f"{len(curve.values)} steps, from {span(curve.values[0], curve.values[-1])}"
        else:
            x = "the score" if curve.clip is None else "the score's log-odds"
            sign = "+" if curve.intercept >= 0 else "-"
            shape = f"log-odds of {curve.slope:.4g} × {x} {sign} {abs(curve.intercept):.4g}"
        if calibrator.shared or group.name in groups:
            said.append(f"{group.name or 'Everyone'}: {shape}.")
    return said


def charts(calibrator: Calibrator) -> Iterator[Chart]:
    groups, bins = calibrator.groups, calibrator.calibration
    shown = largest_groups(groups, MOST_CURVES)
    rest = among_shown(len(shown), len(groups))
    key = f"Bands are {level(calibrator.confidence)} intervals. {rest}"
    were_chances = groups["error_before"].is_not_null().any()
    yield Chart(
        "before",
        "Calibration before",
        "How often the outcome was positive at each of the model's scores. "
        f"{dashes_key(shown, were_chances)}{key}".strip(),
        calibration_plot(bins, shown, "score", were_chances),
    )
    yield Chart(
        "after",
        "Calibration after",
        f"The same, for the calibrated score, which should follow the dashes. {key}".strip(),
        calibration_plot(bins, shown, "calibrated", True),
    )
    if were_chances:
        kept = groups.filter(pl.col("group").is_in(largest_groups(groups, MOST_DOTS)))
        dots = [
            Dot(group, f"{figure(before)} → {figure(after)}", after, before=before)
            for group, before, after in kept.select("group", "error_before", "error_fitted").rows()
        ]
        yield Chart(
            "error",
            "Calibration error, before and after",
            "The mean distance between the score and the outcome rate. Hollow is before, and solid "
            f"is after, on the fitted rows. {among_shown(len(dots), len(groups))}".strip(),
            dot_plot(dots),
        )


_METHOD = (
    "Platt scaling fits an S-shaped curve from the score to the outcome, and isotonic "
    "regression fits rising steps. A small group's curve leans on everyone's."
)
VIEW = View[Calibrator](
    title="Calibration of a score",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, SAMPLING_METHOD),
    next_steps=lambda fitted: (
        [AUDIT_AFRESH] if fitted.shared else [TAKE_ADVICE_ON_ADJUSTING, AUDIT_AFRESH]
    ),
)
