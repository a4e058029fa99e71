"""`audit`: from a table to an Audit, or to several."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, overload

from evenhand.auditing.analyses.analysis import run_analyses
from evenhand.auditing.analyses.registry import ACROSS_AUDITS
from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.metrics import AUC, is_named, parse_metrics
from evenhand.auditing.partition import Subset, divide
from evenhand.auditing.presets import PRESETS, local_law_144, parse_disclosure
from evenhand.auditing.request import AuditRequest
from evenhand.auditing.result import Audit
from evenhand.auditing.scope import Scope
from evenhand.auditing.single_audit import audit_cells
from evenhand.auditing.standard import Standard
from evenhand.balance import NOT_AUDITED, OUTSIDE_SPAN, Balance, balance_of, leaving_out
from evenhand.counting.arrays import prepare_input
from evenhand.counting.cells import Cells
from evenhand.counting.decoding import read_cells, rows_used
from evenhand.counting.notes import reading_notes
from evenhand.counting.periods import SPANS
from evenhand.counting.roles import Bins, Merges, split_options
from evenhand.counting.tally import counts_of
from evenhand.criteria import Rate
from evenhand.errors import InputError
from evenhand.groups.reference import named_references
from evenhand.io.reading import Reading
from evenhand.messages import as_message, message, spoken
from evenhand.options import checks_option_names, choice
from evenhand.results import table_names

_MOST_AUDITS = 2_000
Metrics = (
    str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | Mapping[str, Callable[..., Any]]
)

_MODELS = ("decision", "score", "prediction")


@overload
def audit(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    group_probabilities: Mapping[str, Any] | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    prediction: str | None = None,
    control: str | Sequence[str] | None = None,
    tolerance: float | None = None,
    min_ratio: float | None = None,
    metrics: Metrics | None = None,
    decision_name: str | None = None,
    confidence: float = 0.95,
    reference: object = None,
    min_group: float | None = None,
    min_share: float | None = None,
    intersection: bool = True,
    preset: str | None = None,
    disclosure: Mapping[str, object] | None = None,
) -> Audit: ...
@overload
def audit(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | Sequence[str] | None = None,
    score: str | Sequence[str] | None = None,
    threshold: float | Sequence[float] | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    prediction: str | Sequence[str] | None = None,
    control: str | Sequence[str] | None = None,
    by: str | None = None,
    period: str | None = None,
    multiclass: bool | None = None,
    tolerance: float | None = None,
    min_ratio: float | None = None,
    metrics: Metrics | None = None,
    decision_name: str | None = None,
    confidence: float = 0.95,
    reference: object = None,
    min_group: float | None = None,
    min_share: float | None = None,
    intersection: bool = True,
    preset: str | None = None,
    disclosure: Mapping[str, object] | None = None,
    every: str | None = None,
) -> AuditSet: ...
@checks_option_names
def audit(
    data: Any = None,
    *,
    groups: str | Sequence[str] | None = None,
    group_probabilities: Mapping[str, Any] | Sequence[str] | None = None,
    label: str | None = None,
    decision: str | Sequence[str] | None = None,
    score: str | Sequence[str] | None = None,
    threshold: float | Sequence[float] | None = None,
    reverse: bool | None = None,
    positive: object = None,
    selected: object = None,
    adverse: bool | None = None,
    unknown: object = None,
    bins: Bins | None = None,
    merge: Merges | None = None,
    count: str | None = None,
    selected_count: str | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    drop_missing: bool | None = None,
    drop_unlabelled: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    prediction: str | Sequence[str] | None = None,
    control: str | Sequence[str] | None = None,
    by: str | None = None,
    period: str | None = None,
    multiclass: bool | None = None,
    tolerance: float | None = None,
    min_ratio: float | None = None,
    metrics: Metrics | None = None,
    decision_name: str | None = None,
    confidence: float = 0.95,
    reference: object = None,
    min_group: float | None = None,
    min_share: float | None = None,
    intersection: bool = True,
    preset: str | None = None,
    disclosure: Mapping[str, object] | None = None,
    every: str | None = None,
) -> Audit | AuditSet:
    """Measure independence, separation and sufficiency, with intervals and verdicts.

    With A the group, Y the outcome and R the decision or score, they are R ⊥ A, R ⊥ A | Y and Y ⊥ A
    | R (Barocas, Hardt and Narayanan). A gap is the highest group's rate less the lowest's.
    Intervals assume that the rows are a random sample of the people whom the model is for.

    Args:
        data: a path, a dict of arrays, a pandas, Polars, Arrow, DuckDB or Spark table, or a Tally.
            Any column can be given as an array in place of its name, with a table or without.
        groups: the sensitive columns.
        group_probabilities: where groups are not recorded, the column of each group's probability,
            as in `{"Black": "p_black", "White": "p_white"}`. Rates are then found by regression on
            them, which assumes that they are calibrated and say nothing of a result beyond the
            group. `groups` may name the groups that are known, to check them.
        label: the column of outcomes, if there are any.
        decision: the column of decisions. Give this, a `score` or a `prediction`.
        score: the column of scores.
        threshold: the current rule: a score at or above it is a positive decision.
        reverse: lower scores are the more positive ones.
        positive: the outcomes that count as positive, unless they are 0/1, true/false or yes/no.
        selected: the decisions that count as positive, likewise.
        adverse: a positive decision is the harmful one.
        unknown: the group values that mean "not known", in place of ?, unknown and the usual
            ways to decline an answer.
        bins: edges to cut a numeric group column at, as in `{"age": [25, 45]}`.
        merge: groups to combine, as in `{"race": {"Other": ["Asian", "Pacific"]}}`.
        count: the column of how many people a row stands for.
        selected_count: in a summary table, the column of how many of those were selected.
        weight: the column of survey weights.
        cluster: the column that ties together the rows of one person or household.
        drop_missing: leave out, and count, rows with a missing score, decision or weight.
        drop_unlabelled: leave out, and count, rows with no outcome.
        sheet: the sheet of a workbook to read.
        encoding: that of a text file, unless it is UTF-8, UTF-16 or Windows-1252.
        prediction: the column of a predicted number; `label` is then the true number.
        control: columns, such as a department, within whose values groups are also compared.
        by: a column, such as a job, whose values are each audited separately.
        period: a column of dates, to audit each period and look for drift.
        multiclass: audit every class of the decision against the rest.
        tolerance: the most that two groups' rates may differ by. Given neither this nor
            `min_ratio`, they have to be within 0.05 and within a ratio of 0.8.
        min_ratio: the least that the ratio of two groups' rates may be. For independence it is the
            impact ratio; any other rate is taken on its rarer side.
        metrics: more figures to give and judge: names such as "f1" and "balanced_accuracy", or
            functions of outcomes and decisions. A dict gives the functions names.
        decision_name: what a positive decision does to a person, such as "denied", for sentences.
        confidence: the level of every interval.
        reference: the group to compare the others with, or one for each column, as a list or a
            dict by column. It is the largest unless named.
        min_group: groups with fewer people are shown, but left out of gaps.
        min_share: the same, as a share of the people whose group is known.
        intersection: with several `groups`, also audit them crossed.
        preset: "nyc-ll144" gives the tables of New York City's Local Law 144.
        disclosure: what that law's summary states: employer, tool, auditor, audit_date,
            distribution_date, data_source and exclusion_reason.
        every: the span that `period` gathers dates into: day, week, month, quarter or year.


    Returns:
        An Audit. With `by`, `period`, `multiclass`, or several models or thresholds, an AuditSet.

    Examples:
        >>> import evenhand as eh
        >>> hiring = {"sex": ["men", "women"], "applied": [1390, 1181], "hired": [667, 555]}
        >>> columns = {"groups": "sex", "count": "applied", "selected_count": "hired"}
        >>> eh.audit(hiring, **columns).impact["value"].round(3).to_list()
        [1.0, 0.979]
    """
    options, asked = split_options(audit, locals())
    limits = {
        "tolerance": tolerance,
        "min_ratio": min_ratio,
        "min_group": min_group,
        "min_share": min_share,
    }
    preset = preset and choice("preset", preset, PRESETS)
    request = AuditRequest(
        Standard.of(confidence, **limits),
        metrics=parse_metrics(metrics),
        decision_name=decision_name and str(decision_name).strip(),
        intersection=intersection or bool(preset),  # the law asks for all three tables
        preset=preset,
    )
    every = every and choice("every", every, SPANS)
    stated = parse_disclosure(disclosure, preset)
    if request.metrics:
        asked["metrics"] = [each.name if is_named(each) else each for each in request.metrics]
    if group_probabilities is not None:
        from evenhand.auditing.probabilities.auditing import audit_probabilities

        return audit_probabilities(data, options, group_probabilities, request, reference, asked)
    data, options = prepare_input(data, options)
    audits: dict[str, Audit] = {}
    skipped: dict[str, str] = {}
    notes: dict[str, list[str]] = {}
    rows, balances = 0.0, list[Balance | None]()
    for names, model in _models(options):
        counted, median = counts_of(data, model), None
        if preset:
            counted, median = local_law_144(data, counted, Reading(sheet, encoding))
        cells = read_cells(counted, every)
        _check(cells, request, every)
        request = replace(request, references=named_references(cells.group_names, reference))
        for note in reading_notes(cells, counted.people + counted.dropped):
            notes.setdefault(note, []).extend(names.values())
        rows, balance = max(rows, float(cells.people.sum())), rows_used(counted, cells)
        parts = divide(Subset(cells, request, names))
        if len(parts) > _MOST_AUDITS:
            raise InputError(
                f"That is {len(parts):,} audits; the limit is {_MOST_AUDITS:,}. Divide less finely."
            )
        unaudited = 0.0
        for part in parts:
            name = ", ".join(part.names.values())
            try:
                one = audit_cells(part.cells, part.request)
            except InputError as error:
                if not (cells.roles.by or cells.roles.period):
                    raise
                skipped[name] = str(error)
                unaudited += part.cells.moments["rows"].sum() / _repeats(cells)
            else:
                own = (
                    balance_of(part.cells.moments["rows"].sum())
                    if cells.roles.by or cells.roles.period
                    else balance
                )
                audits[name] = replace(one, median=median, disclosure=stated, balance=own)
        balances.append(balance and leaving_out(balance, NOT_AUDITED, unaudited))

    columns = cells.roles.to_dict() | {role: options.get(role) for role in _MODELS if names}
    columns = {name: value for name, value in columns.items() if value is not None}
    if median is not None:
        del columns["threshold"]
    whole: dict[str, Any] = {
        "origin": counted.origin.through("audit", columns | asked),
        # Models can lack different rows. Each audit has its own balance, and the set the least.
        "balance": min(filter(None, balances), key=lambda each: each["used"], default=None),
        "clusters": None
        if cells.roles.drop_unlabelled or names or (balance and OUTSIDE_SPAN in balance["left_out"])
        else cells.clusters,
    }
    said = tuple(_said_once(notes, sum(1 for _ in _models(options))))
    if not parts[0].names:
        return replace(audits[""], notes=(*said, *audits[""].notes), **whole)
    if not audits:
        raise InputError(f"No part has two groups to compare. {next(iter(skipped.values()))}")
    scopes = [Scope.of(cells, [column], request) for column in cells.roles.groups]
    across = [run_analyses(ACROSS_AUDITS, scope) for scope in scopes]
    attributes = [scope.attribute for scope in scopes]
    return AuditSet.of(
        {name: [row for each in across for row in each[name]] for name in table_names(AuditSet)},
        audits=audits,
        by=tuple(parts[0].names),
        rows=rows,
        skipped=skipped,
        withheld={
            each.name: list(compress(each.names, each.few)) for each in attributes if each.few.any()
        },
        notes=said,
        **whole,
    )


def _repeats(cells: Cells) -> int:
    """How many audits each row is in, for one model."""
    return len(cells.names["class"]) if cells.roles.multiclass else len(cells.roles.threshold) or 1


def _said_once(notes: Mapping[str, Sequence[str]], models: int) -> Iterator[str]:
    """Each note, under the names of its models unless it holds for them all."""
    for note, names in notes.items():
        if 0 < len(names) < models:
            own = as_message(note)
            note = message(own.kind, f"{spoken(names)}: {note}", **own.facts, models=names)
        yield note


def _models(options: Mapping[str, Any]) -> Iterator[tuple[dict[str, str], Mapping[str, Any]]]:
    """The options for each model, when several columns are given to compare."""
    for role in _MODELS:
        columns = options.get(role)
        is_list = isinstance(columns, list | tuple) and len(columns) > 1
        if columns is not None and is_list and all(isinstance(each, str) for each in columns):
            yield from (({"model": each}, {**options, role: each}) for each in columns)
            return
    yield {}, options


def _check(cells: Cells, request: AuditRequest, every: str | None) -> None:
    roles = cells.roles
    for metric in request.metrics:
        has_model = roles.score if metric is AUC else cells.decision is not None or roles.threshold
        needs_outcomes = not isinstance(metric, Rate) or metric.needs_outcomes
        if not has_model or (needs_outcomes and not roles.has_outcomes):
            model = "a `score`" if metric is AUC else "a `decision` or a `threshold`"
            outcomes = ", and outcomes in `label`" if needs_outcomes else ""
            raise InputError(f"The metric {metric.name!r} needs {model}{outcomes}.")
    if every and not roles.period:
        raise InputError("`every` gathers dates into periods. Name their column with `period`.")
    if roles.control and (roles.multiclass or not (cells.decision is not None or roles.threshold)):
        raise InputError(
            "`control` compares yes-or-no decisions. Give a `decision` or a `threshold`."
        )
