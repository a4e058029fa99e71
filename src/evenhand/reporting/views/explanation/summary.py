"""An explanation in sentences and tables."""

import math
from collections.abc import Iterator

import polars as pl

from evenhand.auditing.vocabulary import Vocabulary
from evenhand.explaining.result import Explanation
from evenhand.formatting import (
    amount,
    figure,
    level,
    p_clause,
    p_value,
    people,
    percent,
    share_text,
    span,
)
from evenhand.messages import as_message, quantity, spoken
from evenhand.reporting.blocks import MOST_ROWS, Block, Heading, Paragraph, Table
from evenhand.reporting.views.explanation.units import BEYOND_LINEAR, Units, signed_percent
from evenhand.reporting.wording import with_rest_noted
from evenhand.results import Row

DOUBTS = ("proxy", "thin_overlap")  # the notes that stand beside the findings
_CAVEAT = (
    "An adjusted gap is not proof of cause: something else that differs may lie behind it. And "
    "controls can themselves carry bias, which adjusting then hides."
)
_FEW = 3
_OVERALL = pl.col("part").is_null()


def leading(why: Explanation) -> list[Row]:
    """Everyone's gaps: first by how much is surely left, then by how large they surely were."""
    gaps = why.gaps.filter(_OVERALL, pl.col("raw").is_not_null())
    left = pl.max_horizontal("low", -pl.col("high"), 0)
    raw = pl.max_horizontal("raw_low", -pl.col("raw_high"))
    return gaps.sort(left, raw, descending=True, maintain_order=True).to_dicts()


def _is_sure(why: Explanation, row: Row) -> bool:
    return bool(row["p_value"] < 1 - why.confidence and not row["low"] <= 0 <= row["high"])


def summary(why: Explanation, *, full: bool = False) -> Iterator[Block]:
    units, rows = Units(why), leading(why)
    told = rows[: MOST_ROWS if full else _FEW]
    yield from (Paragraph(_finding(why, units, row)) for row in told)
    if "by" in why.options:
        yield Paragraph(_flagged(why, units))
    yield from (Paragraph(note) for note in why.notes if as_message(note).kind in DOUBTS)
    yield Paragraph(_CAVEAT)

    yield Heading(f"Gaps from {units.group(why.reference)}, in {units.name}")
    yield from _gap_table(why, units, why.gaps.filter(_OVERALL), None)
    for row in told if full else told[:1]:
        yield from _driver_table(why, units, row)
    if why.subject == "amount":
        yield from _amount_tables(why, units)
    if "by" in why.options:
        yield Heading(f"By {why.options['by']}, in {units.name}")
        parts = why.gaps.filter(~_OVERALL).sort(
            pl.col("flagged").fill_null(False), descending=True, maintain_order=True
        )
        yield from _gap_table(why, units, parts, why.options["by"])


def _finding(why: Explanation, units: Units, row: Row) -> str:
    text = _raw(why, units, row)
    if row["reason"]:
        return f"{text} There is no adjusted gap. {row['reason']}"
    is_sure = _is_sure(why, row)
    chance = (
        f"{'more than chance explains' if is_sure else 'which could be chance'} "
        f"({p_clause(row['p_value'])})"
    )
    controls = (
        spoken(why.controls)
        if len(why.controls) <= _FEW
        else quantity(len(why.controls), "control")
    )
    after = f"After {controls}" if why.controls else "With no controls"
    if row["percent"] is not None:
        left = (
            f"{signed_percent(row['percent'])} ({signed_percent(row['percent_low'])} to "
            f"{signed_percent(row['percent_high'])})"
        )
    else:
        unit = " points" if why.subject == "decision" else ""
        left = f"{units.signed(row['value'])}{unit} ({units.span(row['low'], row['high'])})"
    if row["odds_ratio"] is not None:
        left += (
            f", at {figure(row['odds_ratio'], 2)} times the odds "
            f"({span(row['odds_ratio_low'], row['odds_ratio_high'], 2)})"
        )
    return f"{text} {after}, the gap is {left}, {chance}.{_accounted(why, units, row)}"


def _raw(why: Explanation, units: Units, row: Row) -> str:
    group, reference = units.group(row["group"]), units.group(why.reference)
    if why.subject == "decision":
        side = "more" if row["raw"] > 0 else "less"
        return (
            f"{group} is {Vocabulary(why.options).decided} {units.size(abs(row['raw']))} points "
            f"{side} often than {reference}: {share_text(row['mean'])} against "
            f"{share_text(row['reference_mean'])}."
        )
    own, other = (
        why.amounts.filter(_OVERALL, group=each).row(0, named=True)
        for each in (row["group"], why.reference)
    )
    relative = (
        f" ({signed_percent(own['mean_percent'])})"
        if why.subject == "amount" and own["mean_percent"] is not None
        else ""
    )
    if units.is_log:  # the adjusted gap is between geometric means, so it needs this beside it
        relative += (
            f", and the geometric means differ by {signed_percent(100 * math.expm1(row['raw']))}"
        )
    return (
        f"Mean {units.column} is {amount(own['mean'])} for {group} against "
        f"{amount(other['mean'])} for {reference}{relative}."
    )


def _accounted(why: Explanation, units: Units, row: Row) -> str:
    """Shares of the raw gap are given only if that gap is surely not 0."""
    if not why.controls or row["raw_low"] <= 0 <= row["raw_high"]:
        return ""
    explained = 1 - row["value"] / row["raw"]
    if explained < 0:
        return " The controls account for none of the raw gap."
    parts = why.drivers.filter(_OVERALL, pl.col("column").is_not_null(), group=row["group"])
    top = parts.sort(pl.col("value") * math.copysign(1, row["raw"])).row(-1, named=True)
    most = f", {top['column']} the most" if len(parts) > 1 else ""
    how_much = "all" if explained >= 0.995 else percent(explained, 0)
    claim = f"account for {how_much}" if _is_sure(why, row) else "could account for all"
    return f" The controls {claim} of the raw gap{most}."


def _flagged(why: Explanation, units: Units) -> str:
    parts, by = why.gaps.filter(~_OVERALL), why.options["by"]
    limit = (
        level(why.tolerance)
        if why.subject == "amount"
        else f"{units.size(why.tolerance)} {units.name}"
    )
    several_groups = parts["group"].n_unique() > 1

    def named(row: Row) -> str:
        size = (
            units.signed(row["value"]) if row["percent"] is None else signed_percent(row["percent"])
        )
        doubt = "" if _is_sure(why, row) else ", which could be chance"
        return (
            f"{row['part']!r} "
            f"({units.group(row['group']) + ', ' if several_groups else ''}{size}{doubt})"
        )

    flagged = parts.filter("flagged").sort("p_value").to_dicts()
    text = (
        f"By {by}, the adjusted gap reaches {limit} in "
        f"{spoken(map(named, flagged), 12) or 'none that was measured'}."
    )
    if unsure := len(parts.filter(~pl.col("flagged"), _could_reach(why))):
        text += (
            f" {quantity(unsure, 'other gap' if flagged else 'gap')} could reach it, within the "
            "interval."
        )
    if lacking := parts["value"].null_count():
        text += f" {quantity(lacking, 'gap')} could not be measured."
    return text


def _could_reach(why: Explanation) -> pl.Expr:
    ends = (
        pl.col("percent_low", "percent_high") / 100
        if why.subject == "amount"
        else pl.col("low", "high")
    )
    return pl.any_horizontal(ends.abs() >= why.tolerance)


def _gap_table(
    why: Explanation, units: Units, gaps: pl.DataFrame, by: str | None
) -> Iterator[Block]:
    shown = gaps.head(MOST_ROWS)
    headers = [
        "Group",
        "Rows" if "cluster" in why.options else "People",
        "Raw",
        "Adjusted",
        f"{level(why.confidence)} interval",
        "p",
    ]
    lines = []
    for row in shown.to_dicts():
        line = [
            row["group"],
            people(row["people"]),
            units.signed(row["raw"]),
            units.signed(row["value"]),
            units.span(row["low"], row["high"]),
            p_value(row["p_value"]),
        ]
        lines.append([row["part"], *line] if by else [*line, percent(row["overlap"], 0)])
    table = Table([by, *headers], lines, 2) if by else Table([*headers, "Overlap"], lines)
    yield from with_rest_noted(table, len(shown), len(gaps), "rows")
    for (reason,), own in shown.drop_nulls("reason").group_by("reason", maintain_order=True):
        names = (
            f"{row['group']!r}" + (f" in {row['part']!r}" if by else "") for row in own.to_dicts()
        )
        yield Paragraph(f"No adjusted gap for {spoken(names)}. {reason}")


def _driver_table(why: Explanation, units: Units, gap: Row) -> Iterator[Block]:
    proxies = dict(why.proxies.filter(group=gap["group"]).select("column", "auc").rows())
    parts = drivers_of(why, gap["group"])
    if not why.controls or not parts:
        return
    lines = [
        [
            row["column"] or BEYOND_LINEAR,
            units.signed(row["value"]),
            units.span(row["low"], row["high"]),
            figure(proxies.get(row["column"]), 2) if row["column"] else "",
        ]
        for row in parts[:MOST_ROWS]
    ]
    lines.append(
        ["All controls", units.signed(gap["raw"] - gap["value"]), "", figure(proxies.get(None), 2)]
    )
    lines.append(
        ["Left after them", units.signed(gap["value"]), units.span(gap["low"], gap["high"]), ""]
    )
    yield Heading(f"What drives the gap for {units.group(gap['group'])}, in {units.name}")
    yield Table(["Control", "Part", f"{level(why.confidence)} interval", "Proxy AUC"], lines)


def drivers_of(why: Explanation, group: str) -> list[Row]:
    """A group's parts, the largest first."""
    parts = why.drivers.filter(_OVERALL, group=group)
    return parts.sort(
        pl.col("column").is_null(), -pl.col("value").abs(), maintain_order=True
    ).to_dicts()


def _amount_tables(why: Explanation, units: Units) -> Iterator[Block]:
    def gap(row: Row, name: str) -> str:
        if row[f"{name}_gap"] is None:
            return ""
        return f"{amount(row[f'{name}_gap'])} ({signed_percent(row[f'{name}_percent'])})"

    rows = why.amounts.filter(_OVERALL).head(MOST_ROWS).to_dicts()
    yield Heading(f"Before any control: {units.column}")
    yield Table(
        ["Group", "Mean", "Mean gap", "Median", "Median gap", "SMD"],
        [
            [
                row["group"],
                amount(row["mean"]),
                gap(row, "mean"),
                amount(row["median"]),
                gap(row, "median"),
                "" if row["smd"] is None else figure(row["smd"], 2),
            ]
            for row in rows
        ],
    )
    shares = why.quartiles.group_by("group", maintain_order=True).agg("share").head(MOST_ROWS)
    yield Table(
        ["Share of quartile", "Lowest", "Second", "Third", "Highest"],
        [[group, *map(percent, own)] for group, own in shares.rows()],
    )
