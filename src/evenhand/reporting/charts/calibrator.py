"""A calibrator's charts: before and after."""

from collections.abc import Iterator

import polars as pl

from evenhand.policies.calibrator import Calibrator
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.curves import MOST_CURVES
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot
from evenhand.reporting.charts.scores import calibration_plot, dashes_key
from evenhand.reporting.figures import figure
from evenhand.reporting.plain import among_shown
from evenhand.reporting.wording import largest_groups, level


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
