"""The evidence for one attribute, section by section, for the full summary and for the page."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from evenhand.auditing.analyses.regression import ERROR_WORDS
from evenhand.auditing.result import Audit
from evenhand.auditing.sentences import metric_words
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.reporting.blocks import MOST_ROWS, Block, Bullets, Paragraph
from evenhand.reporting.views.audit import findings
from evenhand.reporting.views.audit.tables import AttributeTables
from evenhand.reporting.wording import with_rest_noted


class Section(NamedTuple):
    """`said` comes before the charts, which are named by subject. `key` is small print."""

    title: str
    said: list[Block]
    charts: tuple[str, ...]
    tables: list[Block]
    key: str = ""


def impact_key(audit: Audit, attribute: str) -> str:
    """What an impact ratio is of, and against whom."""
    words = Vocabulary(audit.options)
    benchmark = audit.impact.filter(attribute=attribute)["highest"].drop_nulls()
    whose = words.group(attribute, benchmark[0]) if len(benchmark) else "the benchmark group"
    share = f"share {'not ' if 'adverse' in audit.options else ''}{words.decided}"
    return (
        f"The impact ratio is a group's {share}, over that of {whose}; * is under four-fifths, a "
        "rule of thumb and not a pass mark. p is Fisher's exact test against that group, and the "
        "shortfall is how many more favourable decisions would bring a group level with it."
    )


def evidence(audit: Audit, attribute: str, most: int) -> Iterator[Section]:
    tables, crossed = AttributeTables(audit, attribute, most), len(audit.attributes[attribute]) > 1
    if len(audit.impact):
        shown = tables.with_rest_noted(tables.impact())
        yield Section(
            f"Who is {tables.words.decided}",
            [],
            ("selection_rate", "impact"),
            shown,
            impact_key(audit, attribute),
        )
    if len(audit.standardised) and not crossed:
        yield _within_strata(tables)
    if audit.subject == "decision" and tables.has_outcomes:
        said = findings.others(audit, attribute)
        yield Section(
            "Error rates, and what a decision means",
            [Bullets(said)] if said else [],
            ("fpr", "tpr", "ppv", "npv"),
            tables.with_rest_noted(tables.rates()),
            " ".join(
                f"{short} is the {metric_words(*rate)}." for short, rate in tables.abbreviations()
            )
            + " Under each are its interval and its counts.",
        )
    if tables.asked:
        yield Section(
            "The metrics asked for", [], (), tables.with_rest_noted(tables.estimates(tables.asked))
        )
    if len(audit.errors):
        said, shown = tables.error_gaps(), tables.with_rest_noted(tables.estimates(ERROR_WORDS))
        yield Section(
            "Predictions and their errors",
            [Bullets(said)] if said else [],
            tuple(ERROR_WORDS),
            shown,
        )
    if crossed:
        return
    if compared := tables.comparisons():
        key = (
            "Differences in rates are in points. Each rate is shown on the side that its ratio "
            "is judged on."
        )
        if audit.subject != "decision":
            key = (
                "Differences are in points: at the cut-off where they are greatest, and for "
                "outcome rates on average."
            )
        yield Section("Each group against the reference group", [], (), [compared], key)
    if len(audit.distribution):
        scores = tables.estimates(["base_rate", "auc", "observed_expected", "calibration_slope"])
        yield Section(
            f"The {'prediction' if len(audit.errors) else 'score'} itself",
            list(map(Paragraph, findings.score_reading(audit, attribute))),
            ("roc", "calibration", "distribution"),
            tables.with_rest_noted(scores) if len(audit.auc) else [],
        )
    if said := findings.conflicts(audit, attribute):
        blocks: list[Block] = [Paragraph(said[0]), *([Bullets(said[1:])] if said[1:] else [])]
        yield Section("Where the criteria conflict", blocks, ("base_rate",), [])


def _within_strata(tables: AttributeTables) -> Section:
    said = findings.about(tables.audit, tables.attribute, pl.col("within") & ~pl.col("leads"))
    strata = tables.strata()
    shown: list[Block] = [each for each in (tables.standardised(), tables.pooled()) if each]
    first = replace(strata, rows=strata.rows[:MOST_ROWS])
    return Section(
        f"Within {tables.words.strata}",
        [Bullets(said)] if said else [],
        ("standardised", "strata"),
        shown + with_rest_noted(first, len(first.rows), len(strata.rows), "rows"),
        "Differences are in points: overall, and within strata, with both groups spread over them "
        "alike. The odds ratio, its test and the shortfall are Mantel and Haenszel's; whether "
        "strata agree is the test of Breslow and Day.",
    )
