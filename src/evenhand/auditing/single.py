"""One audit of one model on one set of people."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.auditing.calibration import Calibration
from evenhand.auditing.control import audit_within_strata
from evenhand.auditing.distributions import distribution_gaps
from evenhand.auditing.notes import favourable_decision, left_out_notes
from evenhand.auditing.numeric import audit_errors
from evenhand.auditing.ranking import auc_rows, distribution_rows, roc_rows
from evenhand.auditing.rates import audit_rates
from evenhand.auditing.result import Audit
from evenhand.auditing.scope import Scope, Tables
from evenhand.auditing.standard import Standard
from evenhand.auditing.verdicts import judged, verdict_row
from evenhand.criteria import CRITERIA
from evenhand.data.attributes import attribute_of
from evenhand.data.cells import Cells
from evenhand.data.strata import Strata
from evenhand.data.tables import build_tables
from evenhand.errors import listing


def audit_cells(
    cells: Cells, standard: Standard, wanted: Mapping[str, str], intersection: bool
) -> Audit:
    """Audit each group column, then their intersection."""
    roles = cells.roles
    tables: Tables = defaultdict(list)
    notes: list[str] = []
    attributes: dict[str, Any] = {}
    crossed = [roles.groups] if intersection and len(roles.groups) > 1 else []
    for columns in [*((column,) for column in roles.groups), *crossed]:
        attribute = attribute_of(cells, columns, standard.min_group, standard.min_share)
        if len(columns) > 1 and attribute.compared.sum() < 2:
            notes.append(
                f"{attribute.name} has fewer than two groups to compare, and is not shown."
            )
            continue
        attribute.require_two()
        scope = Scope(cells, attribute, standard, wanted)
        found = _audit_attribute(scope)
        for name, rows in found.items():
            tables[name] += rows
        attributes[attribute.name] = list(columns)
        notes += [*left_out_notes(attribute), *_changed_by_leaving_out(scope, found)]
    decided = cells.decision is not None
    return Audit(
        rows=float(cells.people.sum()),
        tolerance=standard.tolerance,
        confidence=standard.confidence,
        least_ratio=standard.least_ratio if decided else None,
        subject="decision" if decided else "score" if roles.score else "prediction",
        favourable=favourable_decision(cells) if decided and not roles.multiclass else None,
        preset=None,
        median=None,
        options=roles.to_dict(),
        attributes=attributes,
        notes=(*_direction_note(tables), *notes),
        **build_tables(Audit, tables),
    )


def _audit_attribute(scope: Scope) -> Tables:
    roles, attribute = scope.cells.roles, scope.attribute
    tables: Tables = {
        "groups": scope.rows(
            group=attribute.names,
            parts=[list(group.parts) for group in attribute.groups],
            people=attribute.people,
            status=attribute.statuses,
        )
    }
    sufficiency = {}
    if roles.ranked:
        tables["distribution"] = distribution_rows(scope)
    if roles.score and roles.has_outcomes:
        strata = Strata.of(scope.levels, attribute.compared)
        calibration = Calibration(scope, strata)
        sufficiency[CRITERIA["sufficiency"]] = gaps = [calibration.gap()]
        tables |= calibration.tables()
        tables["score_sufficiency"] = [verdict_row(scope, gaps)]
        tables["roc"], tables["auc"] = roc_rows(scope, strata.firsts), auc_rows(scope)
    if scope.cells.decision is not None or roles.has_outcomes:
        tables |= audit_rates(scope)
    if scope.cells.decision is None:
        measured = {**distribution_gaps(scope), **sufficiency}
        tables |= judged(scope, {c: measured[c] for c in CRITERIA.values() if c in measured})
    if roles.prediction:
        tables |= audit_errors(scope)
    if roles.control:
        tables |= audit_within_strata(scope)
    return tables


def _changed_by_leaving_out(scope: Scope, found: Tables) -> Iterator[str]:
    """Audit again with the small groups in, and say what that would change."""
    attribute = scope.attribute
    if "small" not in attribute.statuses:
        return
    known = np.array([group.keys is not None for group in attribute.groups])
    whole = _audit_attribute(replace(scope, attribute=replace(attribute, compared=known)))
    changes = [
        f"{full['criterion'].replace('_', ' ')} would be {full['verdict']}, not {shown['verdict']}"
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
        yield (
            f"Leaving those out changes a finding by {attribute.name}. With them in: "
            f"{'; '.join(changes)}."
        )


def _direction_note(tables: Tables) -> Iterator[str]:
    if not tables["auc"]:
        return
    aucs = np.array([row["value"] for row in tables["auc"]])
    if (known := ~np.isnan(aucs)).any():
        people = np.array([row["people"] for row in tables["groups"]])
        if (auc := np.average(aucs[known], weights=people[known])) < 0.5:
            yield (
                f"The AUC is {auc:.2f}, under 0.5: the score runs against the outcome. Change its "
                "direction with `reverse`, or check `positive`."
            )
