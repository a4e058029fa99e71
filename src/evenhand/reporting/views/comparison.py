"""How a comparison of repairs is shown."""

from collections.abc import Iterator

import polars as pl

from evenhand.criteria import CRITERIA, MAIN_CRITERIA
from evenhand.estimators.comparing.comparison import BASELINE, Comparison
from evenhand.formatting import figure, level, people, percent, span
from evenhand.groups.grouping import joined
from evenhand.messages import spoken
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.dots import MOST_DOTS, dot_plot, figure_dot
from evenhand.reporting.charts.scatter import scatter_plot
from evenhand.reporting.glossary import AUDIT_AFRESH, GAP_METHOD, SAMPLING_METHOD
from evenhand.reporting.view import View
from evenhand.reporting.wording import words
from evenhand.results import Row
from evenhand.stats.guarantee import is_nearly_constant


def summary(comparison: Comparison) -> Iterator[Block]:
    table = comparison.table
    fitted = table.filter(pl.col("reason").is_null())
    baseline = table.filter(method=BASELINE).row(0, named=True)
    yield Paragraph(
        f"Repairs compared by {joined(comparison.attribute)}: fitted on "
        f"{people(comparison.fitted_rows)} rows, and measured on "
        f"{people(comparison.held_out_rows)} others. The positive outcome is "
        f"{comparison.positive!r}. With no repair, accuracy is {figure(baseline['accuracy'])}."
    )
    # Deciding everyone alike closes every gap, so such a method is never the answer.
    usual = baseline["selection_rate"]
    shares = dict(fitted.select("method", "selection_rate").rows())
    constant = [name for name, share in shares.items() if is_nearly_constant(share, usual)]
    useful = fitted.filter(~pl.col("method").is_in(constant))
    for criterion in comparison.criteria:
        if criterion != "sufficiency":
            yield Paragraph(_answer(useful.filter(criterion=criterion), CRITERIA[criterion].words))
    if constant:
        yield Paragraph(f"Set aside, for giving almost everyone one decision: {spoken(constant)}.")

    yield Heading("Every method")
    yield _overview(fitted)
    yield Paragraph(
        "* No other method is both more accurate and closer on this gap. † Needs each person's "
        "group to decide, which is unlawful in some settings. The "
        "sufficiency gap is that of the decisions; calibration repairs the score's."
    )
    yield Heading(f"The unbeaten methods, with {percent(comparison.confidence, 0)} intervals")
    for criterion in comparison.criteria:
        if len(best := fitted.filter("unbeaten", criterion=criterion).sort("gap")):
            yield _intervals(best, CRITERIA[criterion].words)

    failed = table.filter(pl.col("reason").is_not_null()).unique("method", maintain_order=True)
    if len(failed):
        yield Heading("Methods with no result")
        yield Bullets([f"{row['method']}. {row['reason']}" for row in failed.to_dicts()])


def _answer(rows: pl.DataFrame, words: str) -> str:
    """Name the most accurate method among those whose gap cannot be told from the smallest."""
    rows = rows.drop_nulls("gap")
    if BASELINE not in rows["method"]:
        return f"The {words} gap is undefined; the notes say why."
    baseline = rows.filter(method=BASELINE).row(0, named=True)
    start = f"With no repair, the {words} gap is {figure(baseline['gap'])}"
    if baseline["gap_low"] == 0:
        return f"{start}, which these rows cannot tell from 0."
    narrower = rows.filter(pl.col("gap") < baseline["gap_low"])
    if narrower.is_empty():
        return f"{start}, and no method clearly narrows it."
    best = _pick(narrower)
    text = f"{start}. {_outcome(best)}"
    if not best["needs_group"]:
        return f"{text}, with no need of the group."
    if (blind := narrower.filter(~pl.col("needs_group"))).is_empty():
        return f"{text}, but needs the group. No method clearly narrows it without."
    return f"{text}, but needs the group. Without it, {_outcome(_pick(blind))}."


def _pick(rows: pl.DataFrame) -> Row:
    near = rows.filter(pl.col("gap") <= pl.col("gap_high").min())
    return near.sort("accuracy", "gap", descending=[True, False]).row(0, named=True)


def _outcome(row: Row) -> str:
    return f'"{row["method"]}" leaves {figure(row["gap"])} at accuracy {figure(row["accuracy"])}'


def _name(row: Row) -> str:
    return f"{row['method']}{' †' if row['needs_group'] else ''}"


def _overview(fitted: pl.DataFrame) -> Table:
    lines = []
    for method in fitted.partition_by("method"):
        rows = {row["criterion"]: row for row in method.to_dicts()}
        first, *_ = gaps = [rows[criterion] for criterion in MAIN_CRITERIA]
        marked = [("*" if row["unbeaten"] else "") + figure(row["gap"]) for row in gaps]
        overall = [figure(first["accuracy"]), percent(first["selection_rate"], 0)]
        lines.append([_name(first), *overall, *marked])
    return Table(
        ["Method", "Accuracy", "Selects", "Indep. gap", "Separ. gap", "Suffic. gap"], lines
    )


def _intervals(rows: pl.DataFrame, words: str) -> Table:
    return Table(
        [f"For {words}", "Gap", "Interval", "Accuracy", "Interval"],
        [
            [
                _name(row),
                figure(row["gap"]),
                span(row["gap_low"], row["gap_high"]),
                figure(row["accuracy"]),
                span(row["accuracy_low"], row["accuracy_high"]),
            ]
            for row in rows.to_dicts()
        ],
    )


def charts(comparison: Comparison) -> Iterator[Chart]:
    methods = comparison.table["method"].unique(maintain_order=True).to_list()[:MOST_DOTS]
    numbers = {method: place + 1 for place, method in enumerate(methods)}
    for criterion in comparison.criteria:
        own = comparison.table.filter(pl.col("method").is_in(methods), criterion=criterion)
        rows = [row | {"number": numbers[row["method"]]} for row in own.iter_rows(named=True)]
        if not (measured := [row for row in rows if None not in (row["gap"], row["accuracy"])]):
            continue
        yield Chart(
            f"accuracy against {criterion}",
            f"Accuracy against the {words(criterion)} gap",
            "Nearer the top left is better. Solid marks are unbeaten: no other method is as good "
            "on both counts and better on one. Triangles need a person's group to decide. Numbers "
            "are those of the next chart.",
            scatter_plot(sorted(measured, key=lambda row: bool(row["unbeaten"]))),
        )
        dots = [
            figure_dot(
                f"{row['number']}. {row['method']}",
                {"value": row["gap"], "low": row["gap_low"], "high": row["gap_high"]},
            )
            for row in rows
        ]
        yield Chart(
            f"{criterion} gap",
            f"Each method's {words(criterion)} gap",
            f"On held-out rows; 0 is equal. Bars are {level(comparison.confidence)} intervals.",
            dot_plot(dots),
        )


_CHOOSE = (
    "Choose the criterion, then the method.",
    "Take an unbeaten method for that criterion. Where intervals overlap, these rows do not "
    "tell the methods apart, so prefer the simpler, or one that needs no group to decide.",
)
_METHOD = f"Every method is fitted on the same rows, and measured on others. {GAP_METHOD}"
VIEW = View[Comparison](
    title="Repair methods compared",
    summary=summary,
    charts=charts,
    method=lambda _: (_METHOD, SAMPLING_METHOD),
    next_steps=lambda _: (_CHOOSE, AUDIT_AFRESH),
)
