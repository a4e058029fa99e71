"""An audit's charts."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from evenhand.auditing.analyses.regression import ERROR_WORDS
from evenhand.auditing.result import Audit
from evenhand.auditing.sentences import metric_words
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import FOUR_FIFTHS
from evenhand.formatting import amount, level
from evenhand.reporting.charts.chart import Chart
from evenhand.reporting.charts.curves import MOST_CURVES
from evenhand.reporting.charts.dots import MOST_DOTS, Dot, dot_plot, figure_dot, share_dot
from evenhand.reporting.charts.scores import (
    calibration_plot,
    dashes_key,
    distribution_plot,
    roc_plot,
)
from evenhand.reporting.views.audit.tables import (
    complemented,
    groups_to_show,
    pooled_differences,
    rows_for,
    stated_by_complement,
)
from evenhand.reporting.wording import ROC_KEY, among_shown, largest_groups, rate_meaning, sentence


def charts(audit: Audit) -> Iterator[Chart]:
    for attribute in audit.attributes:
        yield from AttributeCharts(audit, attribute).every().values()


class AttributeCharts:
    def __init__(self, audit: Audit, attribute: str) -> None:
        self.audit, self.attribute = audit, attribute
        self.groups = self._own(audit.groups)
        self.compared = self.groups.filter(status="compared")
        self.shown = groups_to_show(audit, attribute, MOST_DOTS)
        if audit.withholds:
            few = set(self.groups.filter("withheld")["group"])
            self.shown = [group for group in self.shown if group not in few]
        self.words, self.turned = Vocabulary(audit.options), stated_by_complement(audit, attribute)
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
        is_muted = any(dot.tone == "muted" for dot in dots)
        muted = " Squares are left out of the gaps." if is_muted else ""
        return f"{self.bars}{muted} {among_shown(len(self.shown), len(self.groups))}"

    def _rate(self, metric: str) -> Chart | None:
        rows = self._rows(self.audit.rates, metric=metric)
        if all(row["value"] is None for row in rows):
            return None
        is_turned = metric in self.turned
        rows = list(map(complemented, rows)) if is_turned else rows
        dots = [share_dot(row["group"], row, self._tone(row)) for row in rows]
        caption = (
            f"{sentence(rate_meaning(metric, self.words.decided, is_turned))} "
            f"{self._dots_key(dots)}"
        )
        title = metric_words(metric, is_turned).capitalize()
        if metric == "selection_rate":
            title = f"Share {'not ' if is_turned else ''}{self.words.decided}"
        return self._chart(metric, title, caption, dot_plot(dots, shares=True))

    def _impact(self) -> Chart | None:
        rows = self._rows(self.audit.impact)
        if not self.audit.favourable or all(row["value"] is None for row in rows):
            return None
        dots = [
            figure_dot(row["group"], row, "flagged" if row["under_four_fifths"] else "plain", 2)
            for row in rows
        ]
        benchmark = self.words.group(
            self.attribute, next(filter(None, (row["highest"] for row in rows)))
        )
        caption = (
            "Each group's share "
            f"{'not ' if 'adverse' in self.audit.options else ''}{self.words.decided}, over that "
            "of "
            f"{benchmark}. Diamonds are under four-fifths, the upright stroke. "
            f"{self._dots_key(dots)}"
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
        caption = f"{'Above 0, predictions run too high. ' if signed else ''}{self._dots_key(dots)}"
        plot = dot_plot(dots, guide=0 if signed else None, zero=metric != "mean_prediction")
        return self._chart(metric, ERROR_WORDS[metric].capitalize(), caption, plot)

    def _standardised(self) -> Chart | None:
        if not (rows := self._rows(pooled_differences(self.audit), metric="selection_rate")):
            return None
        control = self.words.strata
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
            f"The difference from {rows[0]['reference']}: overall (hollow), and with both groups "
            f"spread over {control} alike (solid). A diamond is a reversal. {self.bars}"
        )
        plot = dot_plot(dots, shares=True, guide=0)
        return self._chart(
            "standardised",
            f"Difference in the share {self.words.decided}, within {control},",
            caption,
            plot,
        )

    def _strata(self) -> Chart | None:
        rows = self._rows(self.audit.strata.drop_nulls("value"), metric="selection_rate")
        if not 0 < len(rows) <= MOST_DOTS:
            return None
        order = list(dict.fromkeys(row["stratum"] for row in rows))
        rows.sort(key=lambda row: order.index(row["stratum"]))
        dots = [
            share_dot(f"{row['stratum']}: {row['group']}", row, self._tone(row)) for row in rows
        ]
        title = f"Share {self.words.decided} within {self.words.strata},"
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
        caption = f"{ROC_KEY}{' Dots are the current rule.' if points else ''} {rest}"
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
        if cutoff is not None:
            caption += " The upright dashes are the cut-off."
        plot = distribution_plot(bars, shown, what, cutoff)
        return self._chart("distribution", f"{what}s", f"{caption} {rest}", plot)


def _points(difference: float | None) -> str:
    return "n/a" if difference is None else f"{100 * difference:+z.1f}"
