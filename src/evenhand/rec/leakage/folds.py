"""Cross-validation by user: who is guessed in each round, and what attackers learn from the rest.

An attacker learns the mean of a user's group and of what their whole history says of it. That
is less noisy than the group alone, so the same labels teach more.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from evenhand.rec.data.ragged import Indices
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.leakage.attackers import Attacker, ridge
from evenhand.rec.leakage.views import View
from evenhand.stats.arrays import Flags, share

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Folds:
    """Arrays with a row for each of `users`."""

    users: Indices  # in order
    audited: Flags  # the others only teach
    labels: Indices  # (users, sets): the real groups and, as a control, the same shuffled
    fold: Indices
    targets: Vectors  # (rounds, users, sets, groups); a round's own fold has no part in the rest

    def places(self, view: View) -> Indices:
        """The row here of each visit's user."""
        return np.searchsorted(self.users, view.visits.users)

    def guesses(self, attacker: Attacker, view: View, wanted: Flags) -> Vectors:
        """Score each `wanted` visit by an attacker that never saw its user."""
        places = self.places(view)
        scores = np.zeros((len(places), *self.targets.shape[2:]), np.float32)
        for fold, targets in enumerate(self.targets):
            is_asked = self.fold[places] == fold
            known, asked = np.flatnonzero(~is_asked), np.flatnonzero(is_asked & wanted)
            scores[asked] = attacker(view, known, targets[places[known]], asked)
        return scores[wanted]


def deal(
    users: Indices, audited: Flags, labels: Indices, histories: Any, seed: int, control: bool = True
) -> Folds:
    """Deal users into folds. `histories` describes each one's clicks, as a matrix."""
    random = np.random.default_rng(seed)
    order = np.lexsort((random.random(len(users)), labels, audited))
    fold = np.argsort(order) % FOLDS
    # Shuffling within a fold, and among the audited, keeps each as balanced as it was.
    cells, shuffled = 2 * fold + audited, labels.copy()
    shuffled[np.argsort(cells, kind="stable")] = labels[
        np.lexsort((random.random(len(users)), cells))
    ]
    both = np.column_stack([labels, shuffled] if control else [labels])
    shares = np.bincount(labels) / len(labels)
    # On this scale, a small group counts as much as a large one.
    truth = (((both[..., None] == np.arange(len(shares))) - shares) / shares**0.5).astype(
        np.float32
    )

    estimates = np.zeros((FOLDS, *truth.shape), np.float32)
    for one, other in combinations(range(FOLDS), 2):
        known = np.flatnonzero((fold != one) & (fold != other))
        guessed = ridge(histories, known, truth[known])
        estimates[one, fold == other] = guessed[fold == other]
        estimates[other, fold == one] = guessed[fold == one]
    # Each is scaled to fit the truth, so it fades where histories say nothing.
    slopes = share((estimates * truth).sum(1), np.square(estimates).sum(1), 0.0).clip(0)
    targets = (truth + slopes[:, None] * estimates) / 2
    return Folds(users, audited, both, fold, targets.astype(np.float32))
