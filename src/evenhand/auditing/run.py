"""`audit`: from a table to an Audit, or to several."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from evenhand.auditing.dividing import Part, accuracy_rows, divide
from evenhand.auditing.drift import drift_rows
from evenhand.auditing.notes import reading_notes
from evenhand.auditing.presets import PRESETS, local_law_144
from evenhand.auditing.result import Audit
from evenhand.auditing.scope import Scope, Tables
from evenhand.auditing.sets import AuditSet
from evenhand.auditing.single import audit_cells
from evenhand.auditing.standard import Standard
from evenhand.data.attributes import attribute_of
from evenhand.data.cells import UNKNOWN, Cells
from evenhand.data.checks import choice, several
from evenhand.data.grouping import value_key
from evenhand.data.interpreting import read_cells
from evenhand.data.origin import changed_arguments
from evenhand.data.periods import SPANS
from evenhand.data.roles import ColumnOptions
from evenhand.data.tables import build_tables
from evenhand.data.tally import tally
from evenhand.errors import InputError, listing, suggestion

_MOST_AUDITS = 2_000
_MODELS = ("decision", "score", "prediction")


def audit(
    data: Any,
    *,
    tolerance: float | None = None,
    confidence: float = 0.95,
    reference: object = None,
    min_group: float | None = None,
    min_share: float | None = None,
    intersection: bool = True,
    preset: str | None = None,
    every: str | None = None,
    **options: Unpack[ColumnOptions],
) -> Audit | AuditSet:
    """Measure independence, separation and sufficiency, with intervals and verdicts.

    Args:
        data: a path, a dict of arrays, a pandas, Polars, Arrow, DuckDB or Spark table, or a Tally.
        tolerance: the gap that verdicts are judged against. Unless given it is 0.05, and
            independence also needs an impact ratio of at least 0.8.
        confidence: the level of every interval.
        reference: the group to compare the others with, or one for each column, as a list or a
            dict by column. It is the largest unless named.
        min_group: groups with fewer people are shown, but left out of gaps.
        min_share: the same, as a share of the people whose group is known.
        intersection: with several `groups`, also audit them crossed.
        preset: "nyc-ll144" gives the tables of New York City's Local Law 144.
        every: the span that `period` gathers dates into: day, week, month, quarter or year.
        **options: `groups`, and what the model gave: a `decision`, a `score` with or without a
            `threshold`, or a numeric `prediction`. `label` names the outcomes, if there are any.
            docs/reference.md lists the rest.

    Returns:
        An Audit. With `by`, `period`, `multiclass`, or several models or thresholds, an AuditSet.
    """
    asked = changed_arguments(audit, locals())
    standard = Standard.of(tolerance, confidence, min_group, min_share)
    preset = preset and choice("preset", preset, PRESETS)
    every = every and choice("every", every, SPANS)
    audits: dict[str, Audit] = {}
    skipped: dict[str, str] = {}
    for names, model in _models(options):
        counted, median = tally(data, **model), None
        if preset:
            counted, median = local_law_144(data, counted, options.get("sheet"))
        cells = read_cells(counted, every)
        _check(cells, every)
        wanted = _references(cells, reference)
        notes = tuple(reading_notes(cells, counted.people + counted.dropped))
        parts = divide(Part(cells, standard, names))
        if len(parts) > _MOST_AUDITS:
            raise InputError(
                f"That is {len(parts):,} audits; the limit is {_MOST_AUDITS:,}. Divide less finely."
            )
        for part in parts:
            name = ", ".join(part.names.values())
            try:
                one = audit_cells(part.cells, part.standard, wanted, intersection)
            except InputError as error:
                if not (cells.roles.by or cells.roles.period):
                    raise
                skipped[name] = str(error)
            else:
                audits[name] = replace(one, preset=preset, median=median) if preset else one

    columns = cells.roles.to_dict() | {role: options.get(role) for role in _MODELS if names}
    columns = {name: value for name, value in columns.items() if value is not None}
    if median is not None:
        del columns["threshold"]
    origin = counted.origin.through("audit", columns | asked)
    if not parts[0].names:
        return replace(audits[""], notes=(*notes, *audits[""].notes), origin=origin)
    if not audits:
        raise InputError(f"No part has two groups to compare. {next(iter(skipped.values()))}")
    tables = build_tables(AuditSet, _across(cells, standard, wanted))
    rows = float(cells.people.sum())
    return AuditSet(audits, tuple(parts[0].names), rows, skipped, notes, **tables, origin=origin)


def _models(options: ColumnOptions) -> Iterator[tuple[dict[str, str], Any]]:
    """The options for each model, when several columns are given to compare."""
    listed = [
        (role, columns)
        for role in _MODELS
        if isinstance(columns := options.get(role), list | tuple) and len(columns) > 1
        if all(isinstance(column, str) for column in columns)
    ]
    if not listed:
        yield {}, options
        return
    role, columns = listed[0]
    for column in columns:
        yield {"model": column}, {**options, role: column}


def _check(cells: Cells, every: str | None) -> None:
    roles = cells.roles
    if every and not roles.period:
        raise InputError("`every` gathers dates into periods. Name their column with `period`.")
    if roles.control and (roles.multiclass or not (cells.decision is not None or roles.threshold)):
        raise InputError(
            "`control` compares yes-or-no decisions. Give a `decision` or a `threshold`."
        )


def _references(cells: Cells, reference: object) -> dict[str, str]:
    """Match the named reference groups with their columns."""
    known = {
        column: {value_key(name): name for name in cells.names[f"group{place}"]}
        for place, column in enumerate(cells.roles.groups)
    }
    named: Sequence[tuple[str | None, object]] = [(None, value) for value in several(reference)]
    if isinstance(reference, Mapping):
        named = list(reference.items())
    wanted: dict[str, str] = {}
    for column, value in named:
        free = [each for each in known if column in (None, each) and each not in wanted]
        if not (found := [each for each in free if value_key(value) in known[each]]):
            names = [name for each in free or known for name in known[each].values()]
            raise InputError(
                f"`reference` names {value!r}, which is not a group."
                f"{suggestion(str(value), names)} "
                f"Choose one for each column, from: {listing(names)}."
            )
        wanted[found[0]] = value_key(value)
    return wanted


def _across(cells: Cells, standard: Standard, wanted: Mapping[str, str]) -> Tables:
    """What only the parts together can show."""
    roles = cells.roles
    tables: Tables = {"accuracy": [], "drift": []}
    drifts = roles.period and cells.decision is not None and not (roles.multiclass or roles.by)
    if drifts:
        cells = cells.where(lambda each: each.codes["period"] != UNKNOWN)
    for column in roles.groups:
        attribute = attribute_of(cells, [column], standard.min_group, standard.min_share)
        scope = Scope(cells, attribute, standard, wanted)
        if roles.multiclass and roles.label:
            tables["accuracy"] += accuracy_rows(scope)
        if drifts and len(scope.compared) > 1:
            tables["drift"] += drift_rows(scope)
    return tables
