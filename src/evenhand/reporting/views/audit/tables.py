"""An audit's tables, formatted. Each takes one attribute, and the groups to show."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evenhand.auditing.analyses.regression import ERROR_WORDS
from evenhand.auditing.result import Audit
from evenhand.auditing.standard import VERDICTS
from evenhand.criteria import MAIN_CRITERIA
from evenhand.reporting.blocks import Table
from evenhand.reporting.numbers import UNDEFINED, amount, figure, people, percent, signed, span
from evenhand.reporting.wording import SHORT, words

_SHOWN_RATES = ("selection_rate", "tpr", "fpr", "ppv", "npv", "base_rate")


def rows_for(table: pl.DataFrame, attribute: str, groups: Sequence[str]) -> list[dict[str, Any]]:
    return table.filter(pl.col("group").is_in(groups), attribute=attribute).to_dicts()


def verdict_table(audit: Audit, attribute: str) -> Table:
    rows = [
        [
            words(row["criterion"]),
            row["verdict"],
            figure(row["value"]),
            span(row["low"], row["high"]),
        ]
        for row in audit.verdicts.filter(attribute=attribute).iter_rows(named=True)
    ]
    return Table(["criterion", "verdict", "gap", "interval"], rows, 2)


def rate_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    """Two lines a group: its rates, and under them their intervals."""
    rates = {(row["group"], row["metric"]): row for row in rows_for(audit.rates, attribute, groups)}
    metrics = [metric for metric in _SHOWN_RATES if (groups[0], metric) in rates]
    rows = []
    for group in rows_for(audit.groups, attribute, groups):
        own = [rates[group["group"], metric] for metric in metrics]
        rows.append([group["group"], *(figure(each["value"]) for each in own)])
        rows.append([f" {people(group['people'])} people", *map(_short_span, own)])
    return Table(["group", *(SHORT[metric] for metric in metrics)], rows)


def comparison_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    """For each group and main criterion, the rate that decides its verdict."""
    severity = pl.col("verdict").replace_strict(VERDICTS, range(len(VERDICTS)))
    deciding = (
        audit.comparisons.filter(pl.col("criterion").is_in(MAIN_CRITERIA))
        .sort(severity, -pl.col("value").abs())
        .unique(["attribute", "group", "criterion"], keep="first")
    )
    found = rows_for(deciding, attribute, groups)
    found.sort(key=lambda row: (groups.index(row["group"]), MAIN_CRITERIA.index(row["criterion"])))
    rows = [
        [
            row["group"] if row["criterion"] == MAIN_CRITERIA[0] else "",
            SHORT[row["metric"]],
            row["verdict"],
            signed(row["value"]),
            span(row["low"], row["high"]),
            figure(row["ratio"], 2),
        ]
        for row in found
    ]
    return Table(
        [f"against {found[0]['reference']}", "rate", "verdict", "difference", "interval", "ratio"],
        rows,
        3,
    )


def impact_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    """Rates of the favourable decision. A star marks a ratio under four-fifths."""
    rows = [
        [
            row["group"],
            people(row["total"]),
            people(row["count"]),
            percent(row["rate"]),
            figure(row["value"]) + ("*" if row["under_four_fifths"] else ""),
            span(row["low"], row["high"], 2),
            _p_value(row["p_value"]),
            UNDEFINED if row["shortfall"] is None else people(row["shortfall"]),
        ]
        for row in rows_for(audit.impact, attribute, groups)
    ]
    favoured = "favoured" if audit.median is None or audit.options.get("adverse") else "past median"
    return Table(["group", "people", favoured, "rate", "ratio", "interval", "p", "short"], rows)


def score_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    errors = {row["group"]: row for row in rows_for(audit.calibration_error, attribute, groups)}
    rows = [
        [row["group"], *_estimate(row), *(_estimate(errors[row["group"]]) if errors else ())]
        for row in rows_for(audit.auc, attribute, groups)
    ]
    return Table(
        ["group", "AUC", "interval", *(("miscalibration", "interval") if errors else ())], rows
    )


def standardised_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    found = rows_for(audit.standardised, attribute, groups)
    rows = [
        [
            row["group"],
            SHORT[row["metric"]],
            signed(row["crude"]),
            signed(row["value"]),
            span(row["low"], row["high"]),
            percent(row["covered"], 0),
        ]
        for row in found
    ]
    return Table(
        [
            f"against {found[0]['reference']}",
            "rate",
            "overall",
            "standardised",
            "interval",
            "covered",
        ],
        rows,
        2,
    )


def strata_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    selected = audit.strata.filter(metric="selection_rate")
    first = pl.col("index").min().over("attribute", "stratum")
    order = selected.with_row_index().with_columns(first=first)
    rows = [
        [row["stratum"], row["group"], people(row["total"]), *_estimate(row)]
        for row in rows_for(order.sort("first", maintain_order=True), attribute, groups)
    ]
    return Table([audit.options["control"], "group", "people", "selected", "interval"], rows, 2)


def error_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    found = rows_for(audit.errors, attribute, groups)
    for gap in audit.error_gaps.filter(attribute=attribute).iter_rows(named=True):
        found.append(gap | {"group": "(gap, established)" if gap["differs"] else "(gap)"})
    found.sort(key=lambda row: list(ERROR_WORDS).index(row["metric"]))
    rows = [
        [
            ERROR_WORDS[row["metric"]],
            row["group"],
            amount(row["value"]),
            f"{amount(row['low'])} to {amount(row['high'])}",
        ]
        for row in found
    ]
    return Table(["measure", "group", "value", "interval"], rows, 2)


def _estimate(row: dict[str, Any]) -> tuple[str, str]:
    return figure(row["value"]), span(row["low"], row["high"])


def _short_span(row: dict[str, Any]) -> str:
    if row["value"] is None:
        return ""
    return "-".join(
        figure(row[end]).removeprefix("0").replace("1.000", "1") for end in ("low", "high")
    )


def _p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else figure(value)
