"""What a Comparison says: which repair to look at first, then every method's figures."""

from collections.abc import Iterator

import polars as pl

from evenhand.criteria import CRITERIA, MAIN_CRITERIA
from evenhand.data.grouping import joined
from evenhand.data.tables import Row
from evenhand.estimators.comparison import BASELINE, Comparison
from evenhand.reporting.blocks import Block, Bullets, Heading, Paragraph, Table
from evenhand.reporting.figures import figure, people, percent, span
from evenhand.reporting.wording import spoken
from evenhand.stats.promise import is_nearly_constant


def summarise(comparison: Comparison) -> Iterator[Block]:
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
        "group to decide, which is unlawful in some settings (see docs/group-blind.md). The "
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
    if comparison.notes:
        yield Heading("Notes")
        yield Bullets(comparison.notes)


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
