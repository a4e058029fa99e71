"""An audit's tables, formatted."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from evenhand.auditing.analyses.regression import ERROR_WORDS
from evenhand.auditing.result import Audit
from evenhand.auditing.sentences import metric_words
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import ALL_RATES, CRITERIA, MAIN_CRITERIA
from evenhand.formatting import (
    NOT_AVAILABLE,
    amount,
    capitalised,
    figure,
    metric_value,
    multiple,
    multiple_span,
    p_value,
    people,
    share_span,
    share_text,
    signed,
    span,
)
from evenhand.reporting.blocks import Block, Table, VerdictCell
from evenhand.reporting.wording import SHORT, largest_groups, with_rest_noted
from evenhand.results import Row

WITHHELD = "withheld"

_ERROR_RATES = ("fpr", "tpr", "ppv", "npv")
_OPPOSITES = {"tpr": "FNR", "fpr": "TNR", "ppv": "FDR", "npv": "FOR"}
_HEADERS = {
    "auc": "AUC",
    "f1": "F1",
    "mcc": "MCC",
    "observed_expected": "Observed/expected",
    "mae": "MAE",
    "rmse": "RMSE",
}


def rows_for(table: pl.DataFrame, attribute: str, groups: Sequence[str]) -> list[Row]:
    return table.filter(pl.col("group").is_in(groups), attribute=attribute).to_dicts()


def groups_to_show(audit: Audit, attribute: str, most: int) -> list[str]:
    """The largest groups, but first those in a finding or at the end of a gap, and the unknown."""
    found, gaps = (each.filter(attribute=attribute) for each in (audit.findings, audit.gaps))

    def among(*columns: pl.Series) -> pl.Expr:
        return pl.col("group").is_in(pl.concat(columns).drop_nulls().implode())

    named = among(*found.filter("leads").select("group", "reference")) | (
        pl.col("status") == "unknown"
    )
    rank = pl.when(named).then(2e300).when(among(gaps["highest"], gaps["lowest"])).then(1e300)
    groups = audit.groups.filter(attribute=attribute)
    return largest_groups(groups.with_columns(people=rank.otherwise("people")), most)


def stated_by_complement(audit: Audit, attribute: str) -> set[str]:
    """The rates that findings give as one less themselves, as tables and charts then do too."""
    found = audit.findings.filter("leads", "complement", attribute=attribute, kind="rate")
    return set(found["metric"])


def pooled_differences(audit: Audit) -> pl.DataFrame:
    """The differences within strata that findings give. An audit by 0.1.0 has only the others."""
    names = {"value": "pooled", "low": "pooled_low", "high": "pooled_high"}
    return audit.standardised.with_columns(
        **{name: pl.coalesce(own, name) for name, own in names.items()}
    )


def complemented(row: Row) -> Row:
    if row["value"] is None:
        return row
    ends = {"value": 1 - row["value"], "low": 1 - row["high"], "high": 1 - row["low"]}
    return row | ends | {"count": row["total"] - row["count"]}


class AttributeTables:
    """The tables of one attribute, for its `most` groups."""

    def __init__(self, audit: Audit, attribute: str, most: int) -> None:
        self.audit, self.attribute, self.words = audit, attribute, Vocabulary(audit.options)
        self.total = len(audit.groups.filter(attribute=attribute))
        self.shown = groups_to_show(audit, attribute, most)
        self.groups = self._rows(audit.groups)
        self.turned = stated_by_complement(audit, attribute)
        self.has_outcomes = "label" in audit.options and audit.subject != "prediction"
        self.asked = [
            each
            for each in audit.verdicts.filter(attribute=attribute)["criterion"]
            if each not in CRITERIA
        ]

    def with_rest_noted(self, table: Table) -> list[Block]:
        return with_rest_noted(table, len(self.shown), self.total)

    def compact(self) -> Table:
        """One line for each group, with the figures that its findings are about."""
        audit = self.audit
        if audit.favourable and not self.has_outcomes:
            return replace(self.impact(brief=True), compact=True)
        told = audit.findings.filter("leads", attribute=self.attribute, metric="auc")["metric"]
        metrics = ["selection_rate", *_ERROR_RATES, *told, *ERROR_WORDS]
        if audit.subject == "score":
            metrics = ["base_rate", "auc", "observed_expected", "calibration_slope"]
        metrics = self._present([*metrics, *self.asked])
        impact = {
            row["group"]: _ratio(row, 2) for row in self._rows(audit.impact) if audit.favourable
        }

        def cells(group: str) -> list[str]:
            first, *rest = [_brief(self._figures[group, each]) for each in metrics] or [""]
            return [first, impact[group], *rest] if impact else [first, *rest][: len(metrics)]

        headers = list(map(self._header, metrics))
        headers[1:1] = ["Impact ratio"] if impact else []
        return replace(self._by_group(headers, cells), compact=True)

    def impact(self, *, brief: bool = False) -> Table:
        """Who gets the decision. A star marks an impact ratio under four-fifths."""
        rows = {row["group"]: row for row in self._rows(self.audit.impact)}
        decided, adverse = self.words.decided, "adverse" in self.audit.options
        others = [f"Not {decided}"] if "selection_rate" in self.turned else []

        def cells(group: str) -> list[str]:
            row = rows[group]
            count, rate = row["count"], row["rate"]
            if adverse:
                count, rate = row["total"] - count, 1 - rate
            found = [
                people(count),
                share_text(rate),
                *(share_text(1 - rate) for _ in others),
                _ratio(row, 3),
            ]
            if not brief:
                if group != row["highest"]:
                    found[-1] += _small_print(row, span(row["low"], row["high"], 2))
                found.append(p_value(row["p_value"]))
            return [*found, people(row["shortfall"])]

        headers = [
            capitalised(decided),
            "Rate",
            *others,
            "Impact ratio",
            *([] if brief else ["p"]),
            "Shortfall",
        ]
        are_applicants = not (adverse or self.has_outcomes or "cluster" in self.audit.options)
        return self._by_group(headers, cells, "Applicants" if are_applicants else None)

    def estimates(self, metrics: Iterable[str]) -> Table:
        """Each figure, and under it its interval and the counts that it comes from."""
        metrics = self._present(metrics)

        def cells(group: str | None) -> list[str]:
            return [_in_full(self._figures[group, each]) for each in metrics]

        table = self._by_group(list(map(self._header, metrics)), cells)
        if not all((None, each) in self._figures for each in metrics):
            return table
        return replace(
            table, rows=[*table.rows, ["Overall", people(self.audit.rows), *cells(None)]]
        )

    def rates(self) -> Table:
        return self.estimates([*_ERROR_RATES])

    def abbreviations(self) -> list[tuple[str, tuple[str, bool]]]:
        """The headers of `rates`, each with its metric and whether it is the complement."""
        return [(self._header(each), (each, each in self.turned)) for each in _ERROR_RATES]

    def comparisons(self) -> Table | None:
        """Each group against the reference, in each rate of the main criteria."""
        judged = self.audit.comparisons.filter(
            pl.col("criterion").is_in([*MAIN_CRITERIA, *self.asked])
        )
        if not (found := self._rows(judged.drop_nulls("verdict"))):
            return None
        found.sort(key=lambda row: self.shown.index(row["group"]))
        rows, has_ratios = [], any(row["judged_low"] is not None for row in found)
        for place, row in enumerate(found):
            is_first = not place or found[place - 1]["group"] != row["group"]
            header = self._header(row["metric"], bool(row["complement"]))
            cells = [
                VerdictCell(row["verdict"]),
                _difference(row),
                *([_judged_ratio(row)] if has_ratios else []),
            ]
            rows.append([row["group"] if is_first else "", header, *cells])
        headers = [f"Against {found[0]['reference']}", "In", "Verdict", "Difference", "Ratio"]
        return Table(headers[: len(rows[0])], rows, 3)

    def standardised(self) -> Table | None:
        if not (found := self._rows(pooled_differences(self.audit).drop_nulls("verdict"))):
            return None
        rows = [
            [
                row["group"],
                self._header(row["metric"], bool(row["complement"])),
                VerdictCell(row["verdict"]),
                _points(row["crude"], row),
                _difference(row),
                _judged_ratio(row),
            ]
            for row in found
        ]
        return Table(
            [f"Against {found[0]['reference']}", "In", "Verdict", "Overall", "Within", "Ratio"],
            rows,
            3,
        )

    def pooled(self) -> Table | None:
        if not (found := self._rows(self.audit.pooled.drop_nulls("shortfall"))):
            return None
        rows = [
            [
                row["group"],
                people(row["strata"]),
                figure(row["odds_ratio"])
                + _small_print(row, span(row["low"], row["high"], 2), "low"),
                p_value(row["p_value"]),
                people(row["shortfall"]),
                {True: "yes", False: "no", None: "untested"}[row["strata_agree"]],
            ]
            for row in found
        ]
        return Table(
            [
                f"Against {found[0]['reference']}",
                "Strata",
                "Odds ratio",
                "p",
                "Shortfall",
                "Strata agree",
            ],
            rows,
        )

    def strata(self) -> Table:
        selected = self.audit.strata.filter(metric="selection_rate")
        first = pl.col("index").min().over("attribute", "stratum")
        order = (
            selected.with_row_index().with_columns(first=first).sort("first", maintain_order=True)
        )
        rows = [
            [row["stratum"], row["group"], people(row["total"])]
            + (
                [WITHHELD, ""]
                if row["value"] is None
                else [share_text(row["value"]), share_span(row["low"], row["high"])]
            )
            for row in self._rows(order)
        ]
        headers = [
            self.words.strata,
            self.attribute,
            capitalised(self.words.counted),
            capitalised(self.words.decided),
            "Interval",
        ]
        return Table(headers, rows, 2)

    def error_gaps(self) -> list[str]:
        gaps = self.audit.error_gaps.filter("differs", attribute=self.attribute)
        return [
            f"Groups differ in {ERROR_WORDS[row['metric']]}: the widest gap is surely at least "
            f"{amount(row['low'])}."
            for row in gaps.to_dicts()
        ]

    def _rows(self, table: pl.DataFrame) -> list[Row]:
        return rows_for(table, self.attribute, self.shown)

    @cached_property
    def _figures(self) -> dict[tuple[str | None, str], Row]:
        """Every estimate, by group and metric. Everyone's has no group."""
        audit = self.audit
        tables = (
            audit.rates,
            audit.auc.with_columns(metric=pl.lit("auc")),
            audit.calibration_fit,
            audit.errors,
        )
        rows = [*(row for each in tables for row in self._rows(each)), *audit.overall.to_dicts()]
        return {
            (row.get("group"), row["metric"]): complemented(row)
            if row["metric"] in self.turned
            else row
            for row in rows
        }

    def _present(self, metrics: Iterable[str]) -> list[str]:
        return [each for each in dict.fromkeys(metrics) if (self.shown[0], each) in self._figures]

    def _header(self, metric: str, complement: bool | None = None) -> str:
        complement = metric in self.turned if complement is None else complement
        if metric == "selection_rate":
            return f"Not {self.words.decided}" if complement else capitalised(self.words.decided)
        if metric in _OPPOSITES:
            return _OPPOSITES[metric] if complement else SHORT[metric]
        if metric == "outcome_rate":
            return "Outcome rate"
        return _HEADERS.get(metric) or capitalised(metric_words(metric, complement))

    def _by_group(
        self, headers: list[str], cells: Callable[[str], list[str]], counted: str | None = None
    ) -> Table:
        blank = [WITHHELD, *[""] * len(headers)][: len(headers)]
        rows = [
            [
                row["group"],
                people(row["people"]),
                *(blank if row["withheld"] and self.audit.withholds else cells(row["group"])),
            ]
            for row in self.groups
        ]
        return Table([self.attribute, counted or capitalised(self.words.counted), *headers], rows)


def _brief(row: Row, column: str = "value") -> str:
    if row["metric"] in ALL_RATES:
        return share_text(row[column])
    return amount(row[column]) if row["metric"] in ERROR_WORDS else metric_value(row[column])


def _in_full(row: Row) -> str:
    if row["value"] is None:
        return NOT_AVAILABLE
    small_print = [f"{_brief(row, 'low')} to {_brief(row, 'high')}"]
    if row["metric"] in ALL_RATES:
        small_print = [
            share_span(row["low"], row["high"]),
            f"{people(row['count'])}/{people(row['total'])}",
        ]
    return "\n".join([_brief(row), *small_print])


def _small_print(row: Row, text: str, needs: str = "value") -> str:
    return "" if row[needs] is None else f"\n{text}"


def _ratio(row: Row, digits: int) -> str:
    return figure(row["value"], digits) + ("*" if row["under_four_fifths"] else " ")


def _points(difference: float | None, row: Row) -> str:
    """A difference on the side that its row is judged on. A rate's is in points."""
    if difference is None or row["metric"] not in (*ALL_RATES, "outcome_rate"):
        return signed(difference)
    return signed(100 * (-difference if row["complement"] else difference), 1)


def _difference(row: Row) -> str:
    ends = [
        _points(row[end], row)
        for end in (("high", "low") if row["complement"] else ("low", "high"))
    ]
    return _points(row["value"], row) + _small_print(row, " to ".join(ends))


def _judged_ratio(row: Row) -> str:
    ends = multiple_span(row["judged_low"], row["judged_high"])
    return multiple(row["judged_ratio"]) + _small_print(row, ends, "judged_ratio")
