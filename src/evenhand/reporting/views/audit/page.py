"""An audit's page: the findings, then each attribute, criterion by criterion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from evenhand.auditing.analyses.regression import ERROR_WORDS
from evenhand.auditing.result import Audit
from evenhand.criteria import CRITERIA, RATES
from evenhand.reporting.blocks import (
    MOST_CHARTS,
    MOST_ROWS,
    Answer,
    Bullets,
    Card,
    Heading,
    Key,
    Paragraph,
    Part,
    Subheading,
    Table,
    advised,
    demoted,
    figures,
)
from evenhand.reporting.numbers import UNDEFINED, people, percent
from evenhand.reporting.views.audit import findings, tables
from evenhand.reporting.views.audit.charts import AttributeCharts, groups_to_show
from evenhand.reporting.views.audit.next_steps import after_audit
from evenhand.reporting.views.audit.summary import IMPACT_KEY, local_law_144, standardised_gaps
from evenhand.reporting.wording import with_rest_noted

NO_PASS_MARK = (
    "Local Law 144 asks for rates and impact ratios, and sets no pass mark. Verdicts here are "
    "against the tolerance above, and do not say whether the law is met."
)
_CROSSED_CHARTS = 2


def page(audit: Audit) -> Iterator[Part]:
    yield from (_findings(audit, attribute) for attribute in audit.attributes)
    yield Key(f"{findings.standard(audit)} {findings.POINTS}")
    yield from [Key(NO_PASS_MARK)] if audit.preset else []
    yield from advised(after_audit([audit], audit.verdicts))
    if audit.preset:
        yield Heading("The tables of Local Law 144")
        yield from demoted(local_law_144(audit))
        yield Key(IMPACT_KEY)
    single = sum(len(columns) == 1 for columns in audit.attributes.values())
    for attribute in audit.attributes:
        most = max((MOST_CHARTS - _CROSSED_CHARTS) // single, _CROSSED_CHARTS)
        yield from _Attribute(audit, attribute, most).parts()


def criterion_finding(audit: Audit, attribute: str, criterion: str) -> Card:
    verdict = audit.verdicts.filter(attribute=attribute, criterion=criterion)["verdict"][0]
    text = findings.finding(audit, attribute, criterion)
    return Card(verdict, criterion.capitalize(), CRITERIA[criterion].meaning, text)


def _findings(audit: Audit, attribute: str) -> Answer:
    criteria = findings.main_verdicts(audit, attribute)["criterion"]
    each = [criterion_finding(audit, attribute, criterion) for criterion in criteria]
    warnings = findings.reversals(audit, attribute)
    warnings += findings.under_four_fifths(audit, attribute) if audit.preset else []
    warnings += findings.left_out(audit, attribute)
    return Answer(findings.outcomes(audit, attribute), each, warnings)


class _Attribute:
    def __init__(self, audit: Audit, attribute: str, most_charts: int) -> None:
        self.audit, self.attribute = audit, attribute
        self.groups = audit.groups.filter(attribute=attribute)
        self.shown = groups_to_show(audit, attribute, MOST_ROWS)
        compared = self.groups.filter(pl.col("group").is_in(self.shown), status="compared")
        self.compared = compared["group"].to_list()
        self.crossed = len(audit.attributes[attribute]) > 1
        every = AttributeCharts(audit, attribute).every()
        self.charts = dict(islice(every.items(), most_charts))
        self.undrawn = len(every) - len(self.charts)

    def parts(self) -> Iterator[Part]:
        audit, attribute = self.audit, self.attribute
        yield Heading(f"By {attribute}")
        yield tables.verdict_table(audit, attribute)
        reasons = findings.main_verdicts(audit, attribute).select("criterion", "reason").rows()
        yield Bullets([f"{criterion.capitalize()}: {reason}" for criterion, reason in reasons])
        for title, section in (
            ("Who gets the favourable result", self._impact()),
            (f"Within {audit.options.get('control')}", self._control()),
            ("Error rates, and what a decision means", self._rates()),
            ("Predictions and their errors", self._errors()),
            ("Each group against the reference group", self._comparisons()),
            (f"The {'prediction' if len(audit.errors) else 'score'} itself", self._score()),
            ("Where the criteria conflict", self._conflicts()),
        ):
            if found := list(section):
                yield from (Subheading(title), *found)
        if self.undrawn:
            yield Key(f"For {self.undrawn} more charts, audit {attribute} by itself.")

    def _figures(self, *subjects: str) -> Iterator[Part]:
        return figures(*map(self.charts.get, subjects))

    def _of_all(self, table: Table) -> Sequence[Part]:
        return with_rest_noted(table, len(self.shown), len(self.groups))

    def _impact(self) -> Iterator[Part]:
        yield from self._figures("selection_rate", "impact")
        if len(self.audit.impact) and not self.audit.preset:
            yield from self._of_all(tables.impact_table(self.audit, self.attribute, self.shown))
            yield Key(IMPACT_KEY)

    def _control(self) -> Iterator[Part]:
        if self.crossed or not len(self.audit.standardised):
            return
        yield from map(Paragraph, standardised_gaps(self.audit, self.attribute))
        yield from self._figures("standardised", "strata")
        yield tables.standardised_table(self.audit, self.attribute, self.compared)
        yield Key(
            "Differences in rates, overall and standardised to one mix of strata. Covered is the "
            "share of the group in strata that the reference group is in too."
        )
        strata = tables.strata_table(self.audit, self.attribute, self.shown)
        first = replace(strata, rows=strata.rows[: 2 * MOST_ROWS])
        yield from with_rest_noted(first, len(first.rows), len(strata.rows), "rows")

    def _rates(self) -> Iterator[Part]:
        if self.audit.subject == "decision" and self.audit.options.get("label"):
            yield from self._figures("tpr", "fpr", "ppv", "npv")
            yield from self._of_all(_rate_table(self.audit, self.attribute, self.shown))

    def _errors(self) -> Iterator[Part]:
        if len(self.audit.errors):
            yield from self._figures(*ERROR_WORDS)
            yield from self._of_all(tables.error_table(self.audit, self.attribute, self.shown))

    def _comparisons(self) -> Iterator[Part]:
        others = self.audit.comparisons.filter(attribute=self.attribute)["group"]
        if not self.crossed and others.is_in(self.compared).any():
            table = tables.comparison_table(self.audit, self.attribute, self.compared)
            if self.audit.subject != "decision":  # a distance between curves has no ratio
                table = Table(
                    table.headers[:-1], [row[:-1] for row in table.rows], table.text_columns
                )
            yield table
            yield Key("For each criterion in turn, the rate that decides the group's verdict.")

    def _score(self) -> Iterator[Part]:
        if not self.crossed:
            yield from map(Paragraph, findings.score_reading(self.audit, self.attribute))
            yield from self._figures("roc", "calibration", "distribution")
            if len(self.audit.auc):
                yield from self._of_all(tables.score_table(self.audit, self.attribute, self.shown))

    def _conflicts(self) -> Iterator[Part]:
        if not self.crossed and (said := findings.conflicts(self.audit, self.attribute)):
            yield Paragraph(said[0])
            yield from [Bullets(said[1:])] if said[1:] else []
            yield from self._figures("base_rate")


def _rate_table(audit: Audit, attribute: str, groups: Sequence[str]) -> Table:
    """Each rate, and under it its interval and the counts that it comes from."""
    metrics = ("tpr", "fpr", "ppv", "npv", "accuracy")
    cells = {
        (row["group"], row["metric"]): UNDEFINED
        if row["value"] is None
        else f"{percent(row['value'])}\n{percent(row['low'])} to {percent(row['high'])}\n"
        f"{people(row['count'])} of {people(row['total'])}"
        for row in tables.rows_for(audit.rates, attribute, groups)
    }
    rows = [[group, *(cells[group, metric] for metric in metrics)] for group in groups]
    return Table(["group", *(RATES[metric].words for metric in metrics)], rows)
