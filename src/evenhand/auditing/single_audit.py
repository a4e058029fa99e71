"""One audit of one model on one set of people."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.auditing.analyses.analysis import run_analyses
from evenhand.auditing.analyses.registry import OF_ONE_AUDIT
from evenhand.auditing.request import AuditRequest
from evenhand.auditing.result import Audit
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import RARER_SIDE, VERDICT_WORDS
from evenhand.auditing.verdicts import JUDGED
from evenhand.counting.cells import Cells
from evenhand.counting.notes import left_out_notes
from evenhand.criteria import CRITERIA
from evenhand.messages import Message, listing, message
from evenhand.results import Tables


def audit_cells(
    cells: Cells, request: AuditRequest, scope_of: Callable[[Sequence[str]], Scope] | None = None
) -> Audit:
    """Audit each group column, then their intersection."""
    roles, standard = cells.roles, request.standard
    tables: Tables = defaultdict(list)
    notes: list[str] = []
    attributes: dict[str, Any] = {}
    crossed = [roles.groups] if request.intersection and len(roles.groups) > 1 else []
    for columns in [*((column,) for column in roles.groups), *crossed]:
        scope = scope_of(columns) if scope_of else Scope.of(cells, columns, request)
        attribute = scope.attribute
        if len(columns) > 1 and attribute.compared.sum() < 2:
            text = f"{attribute.name} has fewer than two groups to compare, and is not shown."
            notes.append(message("nothing_to_compare", text, attribute=attribute.name))
            continue
        attribute.require_two()
        found = _tables(scope)
        for name, rows in found.items():
            tables[name] += rows
        attributes[attribute.name] = list(columns)
        notes += [*left_out_notes(attribute), *_changed_by_leaving_out(scope, found)]
    decided = cells.decision is not None
    named = {"decision_name": request.decision_name} if request.decision_name else {}
    return Audit.of(
        tables,
        rows=float(cells.people.sum()),
        tolerance=standard.tolerance,
        confidence=standard.confidence,
        least_ratio=standard.least_ratio,
        ratio_of=RARER_SIDE if roles.multiclass else standard.ratio_of,
        subject="decision" if decided else "score" if roles.score else "prediction",
        favourable=favourable_decision(cells) if decided and not roles.multiclass else None,
        preset=request.preset,
        median=None,
        options=roles.to_dict() | named,
        attributes=attributes,
        notes=(*_direction_note(tables), *notes),
    )


def _tables(scope: Scope) -> Tables:
    tables = run_analyses(OF_ONE_AUDIT, scope)
    order = {name: at for at, name in enumerate(CRITERIA)}
    for name in JUDGED:  # several analyses can each judge some of the criteria
        tables[name].sort(key=lambda row: order.get(row["criterion"], len(order)))
    return tables


def _changed_by_leaving_out(scope: Scope, found: Tables) -> Iterator[Message]:
    """Audit again with the small groups in, and say what that would change."""
    attribute = scope.attribute
    # What a few people would change is their own result, so they stay out.
    known = attribute.compared | (np.equal(attribute.statuses, "small") & ~attribute.few)
    if (known == attribute.compared).all():
        return
    whole = _tables(replace(scope, attribute=replace(attribute, compared=known)))
    changes = [
        f"{full['criterion'].replace('_', ' ')} would go from {VERDICT_WORDS[shown['verdict']]} to "
        f"{VERDICT_WORDS[full['verdict']]}"
        for shown, full in zip(found["verdicts"], whole["verdicts"], strict=True)
        if shown["verdict"] != full["verdict"]
    ]
    if under := [
        full["group"]
        for shown, full in zip(found.get("impact", ()), whole.get("impact", ()), strict=True)
        if full.get("under_four_fifths") and not shown.get("under_four_fifths")
    ]:
        changes.insert(0, f"{listing(under)} would also be under four-fifths")
    if changes:
        text = f"Leaving those out changes a finding by {attribute.name}. With them in: "
        text += f"{'; '.join(changes)}."
        yield message("changed_by_leaving_out", text, attribute=attribute.name, groups=under)


def _direction_note(tables: Tables) -> Iterator[Message]:
    if not tables["auc"]:
        return
    aucs = np.array([row["value"] for row in tables["auc"]])
    if (known := ~np.isnan(aucs)).any():
        people = np.array([row["people"] for row in tables["groups"]])
        if (auc := np.average(aucs[known], weights=people[known])) < 0.495:
            text = (
                f"The AUC is {auc:.2f}, under 0.5: the score runs against the outcome. Change its "
                "direction with `reverse`, or check `positive`."
            )
            yield message("reversed_score", text, auc=auc)


def favourable_decision(cells: Cells) -> str:
    """The decision that is good for the person, in the user's terms."""
    roles = cells.roles
    side = "negative" if roles.adverse else "positive"
    if roles.threshold:
        sides = ("at or above", "below", "at or below", "above")
        where = sides[2 * roles.reverse + roles.adverse]
        return f"a {side} decision ({roles.score} {where} {roles.threshold[0]:.15g})"
    values = cells.names.get("decision_no" if roles.adverse else "decision_yes")
    if roles.decision and values:
        return f"a {side} decision ({roles.decision} is {listing(values, 4)})"
    return f"a {side} decision"
