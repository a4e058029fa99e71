"""What a calibrator says."""

from collections.abc import Iterator, Sequence

import polars as pl

from evenhand.data.grouping import joined
from evenhand.policies.calibrator import Calibrator
from evenhand.policies.rule import Steps
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.figures import figure, people, span
from evenhand.reporting.wording import (
    GROUP_RULES_AND_THE_LAW,
    largest_groups,
    notes_section,
    with_rest_noted,
)

READING = (
    "Error is the mean distance between the score and the outcome rate, in bins. It is measured on "
    "the fitted rows, which flatters the fit, and noise keeps it above 0 in small groups: audit "
    "the calibrated score on other rows. Calibration makes a score mean the same in every group; "
    "PPV and NPV at one threshold can still differ."
)


def summarise(calibrator: Calibrator) -> Iterator[Block]:
    shown = largest_groups(calibrator.groups)
    yield Paragraph(answer(calibrator))
    yield from map(Paragraph, furthest_off(calibrator))
    yield from with_rest_noted(group_table(calibrator, shown), len(shown), len(calibrator.groups))
    yield Paragraph(READING)
    yield Heading("The curves")
    yield Bullets(curves(calibrator, shown))
    if not calibrator.shared:
        yield Paragraph(GROUP_RULES_AND_THE_LAW.replace("Cut-offs", "Scores"))
    yield from notes_section(calibrator.notes, calibrator.origin)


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
        if isinstance(curve, Steps):
            shape = f"{len(curve.values)} steps, from {span(curve.values[0], curve.values[-1])}"
        else:
            x = "the score" if curve.clip is None else "the score's log-odds"
            sign = "+" if curve.intercept >= 0 else "-"
            shape = f"log-odds of {curve.slope:.4g} × {x} {sign} {abs(curve.intercept):.4g}"
        if calibrator.shared or group.name in groups:
            said.append(f"{group.name or 'Everyone'}: {shape}.")
    return said
