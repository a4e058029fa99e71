"""What follows the last epoch: linear erasure, then the checks on held-out clicks and users."""

import numpy as np
import torch

from evenhand.errors import RefusalError
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices
from evenhand.rec.evaluation.ranking import Vectors, top_items
from evenhand.rec.leakage.attacks import FEWEST_USERS, Served, audit_panel, choose_panel
from evenhand.rec.nn.network import Network
from evenhand.rec.results import ListAudit
from evenhand.rec.training.memberships import Memberships
from evenhand.rec.training.withholding import Withholding
from evenhand.stats.erasure import fit_eraser

ERASURE_USERS = 30_000
ERASURE_DRAWS = 3
ERASURE_REACH = 15
AUDITED_K = 10


def erase(
    network: Network, items: Vectors, log: ClickLog, known: Indices, targets: Memberships, seed: int
) -> None:
    """Fit the network's last, linear step on a few of each user's recent vectors."""
    random = np.random.default_rng(seed)
    users = random.permutation(np.flatnonzero(targets.covered))[:ERASURE_USERS]
    users = np.tile(users, ERASURE_DRAWS)
    ends = known[users] - random.integers(np.minimum(known[users], ERASURE_REACH))
    vectors = network.user_vectors(items, log.histories(users, ends, network.shape.history))
    matrix, offset = fit_eraser(vectors, targets.chances[users]).affine()
    network.erasure_matrix.copy_(torch.tensor(matrix))
    network.erasure_offset.copy_(torch.tensor(offset))


def audit_withheld(
    network: Network,
    items: Vectors,
    log: ClickLog,
    known: Indices,
    withholding: Withholding,
    seed: int,
    progress: bool,
) -> tuple[ListAudit | None, list[str]]:
    """Attack what the withheld users would be served at the start of the test."""
    withheld = withholding.groups.among(withholding.withheld)
    try:
        panel = choose_panel(withheld, withholding.attribute, seed)
    except RefusalError:
        return None, [
            f"Leakage was not measured. That needs two groups with at least {FEWEST_USERS} "
            f"withheld users each, and there are: {withheld.census()}."
        ]
    histories = log.histories(panel.users, known[panel.users])
    vectors = network.user_vectors(items, histories)
    served = Served(
        k=AUDITED_K,
        known=known,
        lists=top_items(vectors, items, AUDITED_K, histories)[0],
        unfiltered=top_items(vectors, items, AUDITED_K)[0],
        vectors=vectors,
    )
    return audit_panel(log, panel, served, seed=seed, progress=progress), []
