"""An audit's charts."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from evenhand.auditing.analyses.regression import ERROR_WORDS
from evenhand.auditing.result import Audit
from evenhand.criteria import FOUR_FIFTHS, RATES
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.curves import MOST_CURVES
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot, figure_dot, share_dot
from evenhand.reporting.charts.scores import (
    calibration_plot,
    dashes_key,
    distribution_plot,
    roc_plot,
)
from evenhand.reporting.numbers import amount
from evenhand.reporting.views.audit.tables import rows_for
from evenhand.reporting.wording import (
    RATE_MEANINGS,
    ROC_KEY,
    among_shown,
    largest_groups,
    level,
    sentence,
)


def charts(audit: Audit) -> Iterator[Chart]:
    for attribute in audit.attributes:
        yield from AttributeCharts(audit, attribute).every().values()


def groups_to_show(audit: Audit, attribute: str, most: int) -> list[str]:
    """The largest groups, but first those at the ends of a gap, and the people of unknown group."""
    gaps = audit.gaps.filter(attribute=attribute)
    groups = audit.groups.filter(attribute=attribute)
    named = pl.col("group").is_in([*gaps["highest"].drop_nulls(), *gaps["lowest"].drop_nulls()])
    first = pl.when(named | (pl.col("status") == "unknown")).then(float("inf"))
    return largest_groups(groups.with_columns(people=first.otherwise("people")), most)


class AttributeCharts:
    def __init__(self, audit: Audit, attribute: str) -> None:
        self.audit, self.attribute = audit, attribute
        self.groups = self._own(audit.groups)
        self.compared = self.groups.filter(status="compared")
        self.shown = groups_to_show(audit, attribute, MOST_DOTS)
        self.bars = f"Bars are {level(audit.confidence)} intervals."

    def every(self) -> dict[str, Chart]:
        """By subject, the most telling first. Crossed groups are too many for curves."""
        found = {"selection_rate": self._rate("selection_rate"), "impact": self._impact()}
        found |= {metric: self._errors(metric) for metric in ERROR_WORDS}
        if len(self.audit.attributes[self.attribute]) == 1:
            found |= {"standardised": self._standardised(), "strata": self._strata()}
            found |= {metric: self._rate(metric) for metric in ("tpr", "fpr")}
            found |= {"roc": self._roc(), "distribution": self._distribution()}
            found |= {"calibration": self._calibration()}
            found |= {metric: self._rate(metric) for metric in ("base_rate", "ppv", "npv")}
        return {subject: chart for subject, chart in found.items() if chart}

    def _own(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(attribute=self.attribute)

    def _chart(self, subject: str, title: str, caption: str, spec: dict[str, Any]) -> Chart:
        by = f" by {self.attribute}"
        return Chart(subject + by, title + by, caption.strip(), spec)

    def _rows(self, table: pl.DataFrame, **equal: str) -> list[dict[str, Any]]:
        return rows_for(table.filter(**equal) if equal else table, self.attribute, self.shown)

    def _tone(self, row: dict[str, Any]) -> str:
        return "plain" if row["group"] in self.compared["group"] else "muted"

    def _dots_key(self, dots: Sequence[Dot]) -> str:
        muted = " Squares are left out of the gaps." * any(dot.tone == "muted" for dot in dots)
        return f"{self.bars}{muted} {among_shown(len(self.shown), len(self.groups))}"

    def _rate(self, metric: str) -> Chart | None:
        rows = self._rows(self.audit.rates, metric=metric)
        if all(row["value"] is None for row in rows):
            return None
        dots = [share_dot(row["group"], row, self._tone(row)) for row in rows]
        caption = f"{sentence(RATE_MEANINGS[metric])} {self._dots_key(dots)}"
        title = RATES[metric].words.capitalize()
        return self._chart(metric, title, caption, dot_plot(dots, shares=True))

    def _impact(self) -> Chart | None:
        rows = self._rows(self.audit.impact)
        if not self.audit.favourable or all(row["value"] is None for row in rows):
            return None
        dots = [
            figure_dot(row["group"], row, "flagged" if row["under_four_fifths"] else "plain", 2)
            for row in rows
        ]
        caption = (
            "Each group's rate of the favourable result, over the highest group's. Diamonds are "
            f"under four-fifths, the upright stroke. {self._dots_key(dots)}"
        )
        return self._chart("impact", "Impact ratio", caption, dot_plot(dots, guide=FOUR_FIFTHS))

    def _errors(self, metric: str) -> Chart | None:
        if not (rows := self._rows(self.audit.errors, metric=metric)):
            return None
        dots = [
            Dot(
                row["group"],
                amount(row["value"]),
                row["value"],
                row["low"],
                row["high"],
                tone=self._tone(row),
            )
            for row in rows
        ]
        signed = metric == "mean_error"
        caption = f"{'Above 0, predictions run too high. ' * signed}{self._dots_key(dots)}"
        plot = dot_plot(dots, guide=0 if signed else None, zero=metric != "mean_prediction")
        return self._chart(metric, ERROR_WORDS[metric].capitalize(), caption, plot)

    def _standardised(self) -> Chart | None:
        if not (rows := self._rows(self.audit.standardised, metric="selection_rate")):
            return None
        control = self.audit.options["control"]
        dots = [
            Dot(
                row["group"],
                f"{_points(row['crude'])} → {_points(row['value'])} points",
                row["value"],
                row["low"],
                row["high"],
                before=row["crude"],
                tone="flagged" if row["reversed"] else "plain",
            )
            for row in rows
        ]
        caption = (
            f"The difference from {rows[0]['reference']}: overall (hollow), and with every group "
            f"spread over {control} alike (solid). A diamond is a reversal. {self.bars}"
        )
        plot = dot_plot(dots, shares=True, guide=0)
        return self._chart("standardised", "Standardised selection rate", caption, plot)

    def _strata(self) -> Chart | None:
        rows = self._rows(self.audit.strata, metric="selection_rate")
        if not 0 < len(rows) <= MOST_DOTS:
            return None
        order = list(dict.fromkeys(row["stratum"] for row in rows))
        rows.sort(key=lambda row: order.index(row["stratum"]))
        dots = [
            share_dot(f"{row['stratum']}: {row['group']}", row, self._tone(row)) for row in rows
        ]
        title = f"Selection rate within {self.audit.options['control']},"
        return self._chart("strata", title, self.bars, dot_plot(dots, shares=True))

    def _curves(self, table: pl.DataFrame) -> tuple[pl.DataFrame, list[str], str]:
        """The compared groups' rows, the largest of those groups, and a word on any others."""
        own = self._own(table).join(self.compared, on="group", how="semi", maintain_order="left")
        present = self.compared.join(own, on="group", how="semi", maintain_order="left")
        shown = largest_groups(present, MOST_CURVES)
        return own, shown, among_shown(len(shown), len(self.compared))

    def _roc(self) -> Chart | None:
        roc, shown, rest = self._curves(self.audit.roc)
        if not shown:
            return None
        rates = rows_for(self.audit.rates, self.attribute, shown)
        value = {(row["group"], row["metric"]): row["value"] for row in rates}
        points = [
            {"group": group, "fpr": value[group, "fpr"], "tpr": value[group, "tpr"]}
            for group in shown
            if (group, "fpr") in value
        ]
        caption = f"{ROC_KEY}{' Dots are the current rule.' * bool(points)} {rest}"
        return self._chart("roc", "ROC curves", caption, roc_plot(roc, shown, points))

    def _calibration(self) -> Chart | None:
        bins, shown, rest = self._curves(self.audit.calibration)
        if not shown:
            return None
        chances = len(self.audit.calibration_error) > 0
        caption = (
            "How often the outcome was positive at each score. If a score means the same in every "
            f"group, the curves match. {dashes_key(shown, chances)}"
            f"Bands are {level(self.audit.confidence)} intervals. {rest}"
        )
        plot = calibration_plot(bins, shown, "score", chances)
        return self._chart("calibration", "Calibration", caption, plot)

    def _distribution(self) -> Chart | None:
        bars, shown, rest = self._curves(self.audit.distribution)
        if not shown:
            return None
        what = "Prediction" if self.audit.subject == "prediction" else "Score"
        cutoff = next(iter(self.audit.options.get("threshold", ())), None)
        caption = f"How each group's {what.lower()}s are spread."
        caption += " The upright dashes are the cut-off." * (cutoff is not None)
        plot = distribution_plot(bars, shown, what, cutoff)
        return self._chart("distribution", f"{what}s", f"{caption} {rest}", plot)


def _points(difference: float | None) -> str:
    return "n/a" if difference is None else f"{100 * difference:+z.1f}"
