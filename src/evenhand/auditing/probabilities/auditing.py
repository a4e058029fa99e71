"""`audit` with `group_probabilities`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.auditing.analyses.rates import rates_given
from evenhand.auditing.probabilities.checks import checked_against
from evenhand.auditing.probabilities.scope import UnmixedScope
from evenhand.auditing.probabilities.unmixing import SLOTS, Unmixed
from evenhand.auditing.request import AuditRequest
from evenhand.auditing.result import Audit
from evenhand.auditing.scope import Scope
from evenhand.auditing.single_audit import audit_cells, favourable_decision
from evenhand.balance import MISSING_VALUE
from evenhand.counting.arrays import prepare_input
from evenhand.counting.cells import Cells
from evenhand.counting.observations import Observations
from evenhand.counting.roles import Roles
from evenhand.counting.tally import is_counted
from evenhand.counting.validation import DROP
from evenhand.errors import InputError
from evenhand.groups.reference import named_references
from evenhand.groups.values import natural_order, spelling, value_key
from evenhand.io.reading import Reading
from evenhand.io.validation import RowCheck, number_is_present
from evenhand.messages import Message, listing, message, quantity
from evenhand.options import several
from evenhand.results import Row

MOST_PROBABILITIES = 20
_ROUNDING = 0.02  # by which a row's probabilities may miss 1
_NOT_TAKEN = ("prediction", "control", "by", "period", "multiclass", "selected_count", "bins")


def audit_probabilities(
    data: Any,
    options: Mapping[str, Any],
    probabilities: Any,
    request: AuditRequest,
    reference: object,
    asked: Mapping[str, Any],
) -> Audit:
    _check_options(options, request)
    named = _named(probabilities)
    data, given = prepare_input(data, {**options, "control": list(named.values())})
    if is_counted(data):
        raise InputError("A tally holds no probabilities of groups. Give the rows.")
    columns = dict(zip(named, several(given.pop("control")), strict=True))
    reading = Reading(given.pop("sheet", None), given.pop("encoding", None))
    roles = Roles.of(given, needs_groups=False)
    observed = Observations(data, roles, reading, list(columns.values()), ())
    chances, decided = _chances(observed, columns), observed.decided()
    slot = decided + 2 * observed.outcomes() if roles.label else decided
    unmixed = Unmixed.of(observed, chances, slot.cast(nw.Int32))
    confidence = request.standard.confidence
    checks = (
        checked_against(observed, roles.groups[0], chances, decided, confidence)
        if roles.groups
        else []
    )
    is_doubted = any(row["fails"] for row in checks)

    attribute = roles.groups[0] if roles.groups else "group"
    request = replace(request, references=named_references({attribute: list(columns)}, reference))
    cells = _cells(
        replace(
            roles,
            groups=(attribute,),
            score=None,
            threshold=(),
            decision=roles.decision or roles.score,
        ),
        list(columns),
        unmixed,
    )
    rates = rates_given(Scope.of(cells, [attribute], request))
    spreads, size = unmixed.spreads(rates)
    if is_doubted:
        spreads = [
            replace(each, error=each.error + 1, paired_error=each.error + 1) for each in spreads
        ]
    cells = replace(cells, weight2=cells.weight * cells.weight.sum() / size)
    plain = Scope.of(cells, [attribute], request)
    scope = UnmixedScope(
        cells,
        plain.attribute,
        request,
        dict(zip(rates, spreads, strict=True)),
        dict(zip(columns, unmixed.weighted, strict=True)),
        is_doubted,
    )
    found = audit_cells(cells, request, lambda _: scope)

    weighted = [
        {"group": group, "metric": rate.name, "value": scope.weighted_rate(group, rate)}
        for group in columns
        for rate in rates
    ]
    tables = {"weighted_rates": weighted, "probability_checks": checks}
    said = roles.to_dict() | {"group_probabilities": columns}
    return replace(
        found.with_rows(
            {
                name: [row | {"attribute": attribute} for row in rows]
                for name, rows in tables.items()
            }
        ),
        options={name: each for name, each in found.options.items() if name != "decision"} | said,
        favourable=favourable_decision(replace(cells, roles=roles)),
        balance=observed.balance(),
        notes=(_note(checks, roles.groups), *found.notes),
        origin=observed.origin.through("audit", {**asked, **said}),
    )


def _check_options(options: Mapping[str, Any], request: AuditRequest) -> None:
    given = [name for name in _NOT_TAKEN if options.get(name) is not None] + (
        ["preset"] if request.preset else []
    )
    if given:
        raise InputError(f"`{given[0]}` cannot be used with `group_probabilities`. Leave it out.")
    if options.get("decision") is None and len(several(options.get("threshold"))) != 1:
        raise InputError(
            "`group_probabilities` audits decisions. Give a `decision`, or a `score` and one "
            "`threshold`."
        )
    if any(each.name == "auc" for each in request.metrics):
        raise InputError(
            "The AUC cannot be estimated from `group_probabilities`. Leave it out of `metrics`."
        )


def _named(probabilities: Any) -> dict[str, Any]:
    """Each group's column, in the groups' natural order."""
    if isinstance(probabilities, list | tuple) and all(
        isinstance(each, str) for each in probabilities
    ):
        probabilities = {each: each for each in probabilities}
    elif isinstance(frame := nw.from_native(probabilities, pass_through=True), nw.DataFrame):
        probabilities = {each.name: each.to_native() for each in frame.iter_columns()}
    names = list(map(spelling, probabilities)) if isinstance(probabilities, Mapping) else []
    if not (
        2 <= len(names) <= MOST_PROBABILITIES
        and len(set(map(value_key, names)) - {""}) == len(names)
    ):
        raise InputError(
            f"`group_probabilities` takes a column for each of 2 to {MOST_PROBABILITIES} "
            "different groups, which between them hold everyone."
        )
    return dict(
        sorted(
            zip(names, probabilities.values(), strict=True), key=lambda each: natural_order(each[0])
        )
    )


def _chances(observed: Observations, columns: Mapping[str, str]) -> dict[str, nw.Expr]:
    """Each group's probability, scaled so that a row's add to exactly 1."""
    if texts := [each for each in columns.values() if each not in observed.numbers]:
        raise InputError(
            f"Column {listing(texts)} does not hold numbers. Give probabilities from 0 to 1."
        )
    for column in columns.values():
        if observed.numbers[column].missing:
            check = number_is_present(column, DROP)
            if observed.roles.drop_missing:
                observed.leave_out(check.fails, MISSING_VALUE)
            observed.require(check)
    total = nw.sum_horizontal(*columns.values())
    least = nw.min_horizontal(*columns.values())
    remedy = "Give a column for every group, such as one for all the others, each from 0 to 1."
    what = "in a row whose probabilities are negative, or do not add to 1"
    observed.require(
        RowCheck(
            next(iter(columns.values())),
            ((total - 1).abs() > _ROUNDING) | (least < 0),
            what,
            remedy,
        )
    )
    return {group: nw.col(column) / total for group, column in columns.items()}


def _cells(roles: Roles, names: Sequence[str], unmixed: Unmixed) -> Cells:
    """The estimated table, as if it had been counted."""
    weight = unmixed.weight.ravel()
    people = weight * unmixed.people / weight.sum()
    outcome, decision = np.tile(SLOTS, (len(names), 1)).T
    group, zeros = np.arange(len(names)).repeat(len(SLOTS)), np.zeros(len(weight))
    return Cells(
        roles,
        {"group0": names},
        {"group0": group},
        outcome,
        decision,
        zeros,
        zeros,
        people,
        weight,
        weight,
        {"rows": people},
    )


def _note(checks: Sequence[Row], known: Sequence[str]) -> Message:
    said = "Head counts are estimated from the probabilities."
    if not checks:
        why = (
            "too few people's groups are known"
            if known
            else "name a column of known groups, with blanks for the rest, in `groups`"
        )
        return message("unchecked_probabilities", f"{said} They have not been checked: {why}.")
    people = quantity(sum(row["people"] for row in checks[::2]), "person", "people")
    failed = [
        f"{row['group']!r} has a calibration slope of {row['value']:.2f}, where 1 is right"
        if row["check"] == "slope"
        else f"the selection rate of {row['group']!r} is off by {100 * row['value']:+.1f} points"
        for row in checks
        if row["fails"]
    ]
    if failed:
        text = (
            f"{said} They fail on the {people} whose group is known: {'; '.join(failed[:3])}. "
            "Recalibrate them on those people, or audit those people alone."
        )
        return message("failed_probabilities", text, checks=len(failed))
    return message(
        "checked_probabilities",
        f"{said} The {people} whose group is known show no sure fault in them.",
    )
