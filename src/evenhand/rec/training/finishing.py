"""What follows the last epoch: the erasure, and the attack on withheld users."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices
from evenhand.rec.data.visits import MOST_VISITS, visits_along
from evenhand.rec.evaluation.lists import lists_from
from evenhand.rec.evaluation.ranking import Catalogue
from evenhand.rec.leakage.attacks import DEEPEST, Panel, Served, audit_panel
from evenhand.rec.leakage.scoring import WATCHED
from evenhand.rec.nn.erasure import UNITS
from evenhand.rec.results import ListAudit
from evenhand.rec.training.erasing import ERASED_VISITS, MOST_ROWS, SHARPENING, fit_erasure
from evenhand.rec.training.fitting import Fitted
from evenhand.rec.training.memberships import Memberships

AUDITED_K = 10
MOST_AUDITED_VISITS = 200_000


def end_with_erasure(
    fitted: Fitted, log: ClickLog, known: Indices, targets: Memberships, weight: float, seed: int
) -> None:
    """Fit the network's last step, on vectors from along each user's history."""
    users = np.random.default_rng(seed).permutation(np.flatnonzero(targets.covered))[:MOST_ROWS]
    each = min(ERASED_VISITS, MOST_ROWS // len(users))
    network, visits = fitted.network, visits_along(log, np.sort(users), known, each)
    vectors = network.vectors_at(fitted.items, log, visits)
    erasure = fit_erasure(log, vectors, Catalogue(fitted.items), targets, weight, SHARPENING, seed)
    network.erasure = erasure.to(network.erasure.offset.device)
    network.shape = replace(network.shape, erasure_units=UNITS if weight else 0)


def audit_withheld(
    fitted: Fitted,
    log: ClickLog,
    known: Indices,
    panels: Sequence[Panel],
    brief: bool,
    seed: int,
    progress: bool,
) -> list[ListAudit]:
    """Attack what users would have been served along their first `known` clicks."""
    if not panels:
        return []
    users = np.flatnonzero(np.any([panel.everyone for panel in panels], axis=0))
    each = int(np.clip(MOST_AUDITED_VISITS // len(users), WATCHED, MOST_VISITS))
    vectors = fitted.network.vectors_at(fitted.items, log, visits_along(log, users, known, each))
    fewer, catalogue = vectors.take(vectors.visits.thinned(WATCHED)), Catalogue(fitted.items)
    served = Served(
        k=AUDITED_K,
        known=known,
        lists=lists_from(log, fewer, catalogue, AUDITED_K if brief else DEEPEST),
        unfiltered=None if brief else lists_from(log, fewer, catalogue, DEEPEST, keep_seen=True),
        vectors=vectors,
        brief=brief,
    )
    if fitted.plain is not None:
        items = fitted.plain.item_vectors(fitted.features)
        latest = fitted.plain.vectors_at(items, log, visits_along(log, users, known, 1))
        served = replace(served, baseline=lists_from(log, latest, Catalogue(items), AUDITED_K))
    return [audit_panel(log, panel, served, seed=seed, progress=progress) for panel in panels]
