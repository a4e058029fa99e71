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
from evenhand.counting.cells import Cells
from evenhand.counting.chances import named_chances, observe_chances
from evenhand.counting.roles import Roles
from evenhand.criteria import Rate
from evenhand.errors import InputError
from evenhand.groups.reference import named_references
from evenhand.groups.values import natural_order, spelling
from evenhand.messages import Message, message, quantity
from evenhand.options import several
from evenhand.results import Row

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
    if "every" in asked:
        raise InputError("`every` cannot be used with `group_probabilities`. Leave it out.")
    named = {
        spelling(name): each
        for name, each in named_chances("group_probabilities", probabilities, "groups").items()
    }
    named = {name: named[name] for name in sorted(named, key=natural_order)}
    observed, found = observe_chances(data, options, named, needs_groups=False)
    columns = dict(zip(named, found, strict=True))
    roles = observed.roles
    if len(roles.groups) > 1:
        raise InputError("With `group_probabilities`, name one column of known `groups`.")
    decided = observed.decided()
    chances = {
        group: nw.col(column) / nw.sum_horizontal(*found) for group, column in columns.items()
    }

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
    audit = audit_cells(cells, request, lambda _: scope)

    weighted = [
        {"group": group, "metric": rate.name, "value": scope.weighted_rate(group, rate)}
        for group in columns
        for rate in rates
    ]
    tables = {"weighted_rates": weighted, "probability_checks": checks}
    said = roles.to_dict() | {"group_probabilities": columns}
    return replace(
        audit.with_rows(
            {
                name: [row | {"attribute": attribute} for row in rows]
                for name, rows in tables.items()
            }
        ),
        options={name: each for name, each in audit.options.items() if name != "decision"} | said,
        favourable=favourable_decision(replace(cells, roles=roles)),
        balance=observed.balance(),
        notes=(_note(checks, roles.groups), *audit.notes),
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
    for metric in request.metrics:
        if not isinstance(metric, Rate):
            raise InputError(
                f"The metric {metric.name!r} cannot be estimated from `group_probabilities`, "
                "which gives only rates. Leave it out of `metrics`."
            )
        if metric.needs_outcomes and options.get("label") is None:
            raise InputError(f"The metric {metric.name!r} needs outcomes in `label`.")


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
