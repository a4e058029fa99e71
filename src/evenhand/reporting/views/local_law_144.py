"""The summary of a bias audit that New York City's Local Law 144 has an employer post.

The law sets no pass mark, so it holds no verdict and no advice.
"""

from collections.abc import Iterator, Mapping
from itertools import product

import polars as pl

from evenhand.auditing.analyses.impact import LEAST_BENCHMARK
from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.presets import DISCLOSED
from evenhand.auditing.result import Audit
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.balance import balance_in_words, is_whole
from evenhand.formatting import figure, people, percent
from evenhand.groups.grouping import joined
from evenhand.messages import as_message, spoken
from evenhand.privacy import FEWEST_SHOWN
from evenhand.reporting.blocks import (
    Block,
    Bullets,
    Facts,
    Heading,
    Key,
    Paragraph,
    Part,
    Table,
)
from evenhand.reporting.view import View
from evenhand.reporting.views.audit.charts import charts as audit_charts
from evenhand.reporting.views.audit.findings import decision_key
from evenhand.reporting.views.audit_set.charts import charts as set_charts

Audited = Audit | AuditSet

_EXCLUDABLE = 0.02  # the law lets an auditor exclude a category under this share
_REQUIRED = ("employer", "tool", "audit_date", "distribution_date", "data_source")
_NOT_GIVEN = "Not given"
_ABOUT_ROWS = ("dropped", "clustered", "several_negatives")


def summary(result: Audited) -> Iterator[Block]:
    if cautions := list(_cautions(result)):
        yield Bullets(cautions, "Before you publish")
    yield Bullets([f"{name}: {text}" for name, text in _facts(result)], _TITLE)
    for part in _results(result):
        yield part if isinstance(part, Heading | Table) else Paragraph(part.text)
    yield from map(Paragraph, method(result))


def page(result: Audited) -> Iterator[Part]:
    yield Facts(_facts(result))
    yield from _results(result)


def method(result: Audited) -> Iterator[str]:
    first = _first(result)
    rate = "selection rate"
    if first.median is None:
        side = "not " if "adverse" in first.options else ""
        decided = side + Vocabulary(first.options).decided
        said = f"A category's selection rate is the share of its applicants who were {decided}."
        said = f"{said} {decision_key(first)}".strip()
    else:
        sides = ("above", "at or below", "below", "at or above")
        side = sides[2 * first.options.get("reverse", False) + first.options.get("adverse", False)]
        rate = "scoring rate"
        said = (
            f"A category's scoring rate is the share of its applicants with a score {side} the "
            "median "
            f"of all applicants, {first.median:.15g}."
        )
    weighted = " Rates are weighted; counts are not." if "weight" in first.options else ""
    yield f"{said} Its impact ratio is its {rate} over the highest category's.{weighted}"
    if notes := [
        *(
            [balance_in_words(result.balance)]
            if result.balance and not is_whole(result.balance)
            else []
        ),
        *(n for n in result.notes if as_message(n).kind in _ABOUT_ROWS),
    ]:
        yield " ".join(notes)


def tables(result: Audited) -> dict[str, pl.DataFrame]:
    found: dict[str, list[pl.DataFrame]] = {}
    for name, audit in _audits(result).items():
        for attribute in audit.attributes:
            table = _figures(audit, attribute)
            named = table.select(pl.lit(name).alias("audit"), pl.all()) if name else table
            found.setdefault(attribute, []).append(named)
    notes = [
        (name, note)
        for name, audit in _audits(result).items()
        for attribute in audit.attributes
        for note in _footnotes(audit, attribute)
    ]
    about = [
        *_facts(result),
        *(("Method", text) for text in method(result)),
        *((f"Note {name}".strip(), note) for name, note in notes),
    ]
    stated = pl.DataFrame(about, ["item", "text"], orient="row")
    return {"summary": stated} | {f"by {name}": pl.concat(each) for name, each in found.items()}


def _audits(result: Audited) -> Mapping[str, Audit]:
    return result.audits if isinstance(result, AuditSet) else {"": result}


def _first(result: Audited) -> Audit:
    return next(iter(_audits(result).values()))


def _facts(result: Audited) -> list[tuple[str, str]]:
    given = _first(result).disclosure
    stated = [
        name
        for name in DISCLOSED
        if name in _REQUIRED or (name in given and name != "exclusion_reason")
    ]
    facts = [(DISCLOSED[name], given.get(name, _NOT_GIVEN)) for name in stated]
    return [*facts, ("Applicants assessed", people(result.rows))]


def _results(result: Audited) -> Iterator[Heading | Table | Key]:
    for name, audit in _audits(result).items():
        for attribute in audit.attributes:
            table = _figures(audit, attribute)
            rate, names = table.columns[-2], len(audit.attributes[attribute])
            yield Heading(f"{f'{name}: ' if name else ''}{rate}s by {attribute}")
            rows = [
                [
                    *row[:names],
                    people(row[-4]),
                    people(row[-3]),
                    percent(row[-2]),
                    _ratio(row[-2], row[-1], audit),
                ]
                for row in table.rows()
            ]
            yield Table(table.columns, rows, names)
            yield Key(" ".join(_footnotes(audit, attribute)))
    if isinstance(result, AuditSet) and result.skipped:
        yield Key(
            f"No ratios could be computed for {spoken(result.skipped, len(result.skipped))}, "
            "which had fewer than two categories that could be compared."
        )


def _ratio(rate: float | None, ratio: float | None, audit: Audit) -> str:
    is_excluded = rate is not None and ratio is None and "small" in audit.groups["status"]
    return "excluded*" if is_excluded else figure(ratio)


def _figures(audit: Audit, attribute: str) -> pl.DataFrame:
    """One of the three tables. Every category is in it, even one that no one applied in."""
    columns = audit.attributes[attribute]
    known = audit.groups.filter(pl.col("status") != "unknown")
    impact = {row["group"]: row for row in audit.impact.filter(attribute=attribute).to_dicts()}
    rows = []
    for parts in product(*(known.filter(attribute=column)["group"] for column in columns)):
        row = impact.get(joined(parts), {"total": 0.0, "count": 0.0, "rate": None, "value": None})
        rows.append([*parts, row["total"], row["count"], row["rate"], row["value"]])
    headers = (
        ["Selected", "Selection rate"]
        if audit.median is None
        else ["Past the median", "Scoring rate"]
    )
    schema = dict.fromkeys(columns, pl.String) | dict.fromkeys(
        ["Applicants", *headers, "Impact ratio"], pl.Float64
    )
    return pl.DataFrame(rows, schema, orient="row")


def _footnotes(audit: Audit, attribute: str) -> Iterator[str]:
    groups = audit.groups.filter(attribute=attribute)
    unknown = float(groups.filter(status="unknown")["people"].sum())
    what = " or ".join(audit.attributes[attribute])
    yield f"Applicants of unknown {what}, who are not in this table: {people(unknown)}."
    if len(excluded := _excluded(audit, attribute)):
        named = (f"{group} ({percent(share)} of applicants)" for group, share in excluded.rows())
        is_under = (excluded["share"] < _EXCLUDABLE).all()
        usual = (
            f"each is under {percent(_EXCLUDABLE, 0)} of the data"
            if is_under
            else _NOT_GIVEN.lower()
        )
        reason = audit.disclosure.get("exclusion_reason", usual).rstrip(".")
        yield (
            f"* Excluded from the impact ratios: {spoken(named, len(excluded))}. Reason: {reason}."
        )


def _excluded(audit: Audit, attribute: str) -> pl.DataFrame:
    known = audit.groups.filter(pl.col("status") != "unknown", attribute=attribute)
    shares = known.with_columns(share=pl.col("people") / pl.col("people").sum())
    return shares.filter(status="small").select("group", "share")


def _cautions(result: Audited) -> Iterator[str]:
    """What the auditor has to know, and the public does not."""
    few, benchmarks, large = [], [], list[str]()
    can_exclude = False
    for name, audit in _audits(result).items():
        where = f" in {name}" if name else ""
        cells = audit.groups.filter("withheld", pl.col("status") != "unknown")
        few += [
            f"{group}{where} ({people(count)})"
            for group, count in cells.select("group", "people").rows()
        ]
        small = audit.impact.filter(
            pl.col("group") == pl.col("highest"), pl.col("total") < LEAST_BENCHMARK
        )
        can_exclude |= bool((small["total"] < _EXCLUDABLE * audit.rows).any())
        benchmarks += [
            f"{group}{where} ({people(count)})"
            for group, count in small.select("group", "total").rows()
        ]
        for attribute in audit.attributes:
            large.extend(
                _excluded(audit, attribute).filter(pl.col("share") >= _EXCLUDABLE)["group"]
            )
    if few:
        yield (
            f"These cells have fewer than {FEWEST_SHOWN} people, and the tables show their "
            "results, as "
            f"they have to list every category: {spoken(few, len(few))}."
        )
    if benchmarks:
        said = (
            "Ratios are taken against the highest rate, which few people have: "
            f"{spoken(benchmarks)}."
        )
        remedy = f" The law lets you exclude a category under 2%, with `min_share={_EXCLUDABLE}`."
        yield said + remedy * can_exclude
    if large:
        yield (
            "The law lets you exclude only categories under 2%, and these are not: "
            f"{spoken(large)}."
        )
    if missing := [f"`{name}`" for name in _REQUIRED if name not in _first(result).disclosure]:
        yield f"The disclosure still lacks {spoken(missing)}."


_TITLE = "Summary of a bias audit under New York City Local Law 144"
VIEW = View[Audited](
    title=_TITLE,
    summary=summary,
    page=page,
    charts=lambda result: audit_charts(result) if isinstance(result, Audit) else set_charts(result),
    method=method,
    notes=lambda result: (),
    tables=tables,
    for_public=True,
)
