"""What training knows, or estimates, of each user's group. It lives in memory only."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, spans
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.leakage.views import MOST_CLICKS, ItemDescriber
from evenhand.stats.arrays import Flags

FOLDS = 5
SCALE = 2**0.5  # halves the L2 penalty, whose option scikit-learn 1.9 and 1.10 name differently
MOST_TEACHERS = 50_000


@dataclass(frozen=True, eq=False)
class Memberships:
    """The groups of every attribute that is kept out, side by side."""

    labels: Indices  # (users, attributes): the groups that users gave to training, or -1
    chances: Vectors  # (users, groups)
    covered: Flags  # whose chances mean something
    sizes: tuple[int, ...]  # how many groups each attribute has

    @cached_property
    def contrasts(self) -> Vectors:
        """Scale the chances so that a small group counts as much as a large one."""
        shares = self.chances[self.covered].mean(0)
        return np.asarray((self.chances - shares) / np.sqrt(shares), np.float32)


def memberships_of(
    log: ClickLog, known: Indices, attributes: Sequence[UserGroups], infer: bool, seed: int
) -> Memberships:
    labels = np.column_stack([groups.codes for groups in attributes])
    chances = [_inferred(log, known, each, seed) if infer else _given(each) for each in attributes]
    covered = known > 0 if infer else (labels >= 0).any(1)
    sizes = tuple(len(groups.names) for groups in attributes)
    return Memberships(labels, np.hstack(chances), np.asarray(covered), sizes)


def _given(groups: UserGroups) -> Vectors:
    """A user of unknown group has each group's share."""
    chances = groups.codes[:, None] == np.arange(len(groups.names))
    shares = chances[groups.known].mean(0)
    filled = np.where(groups.known[:, None], chances, shares)
    return filled.astype(np.float32)


def _inferred(log: ClickLog, known: Indices, groups: UserGroups, seed: int) -> Vectors:
    """Estimate each user's group from their first `known` clicks.

    A vector is made from a history, so it can reveal only what that history does. Users who gave
    their group therefore get an estimate too, from a model that did not see them: their true group
    would add noise that the encoder could fit only by memorising them.
    """
    describer = ItemDescriber(log.items)

    def describe(users: Indices) -> Any:
        return SCALE * describer(log.histories(users, known[users], MOST_CLICKS))

    teachers = np.random.default_rng(seed).permutation(np.flatnonzero(groups.known))
    firsts = [teachers[groups.codes[teachers] == code][:FOLDS] for code in range(len(groups.names))]
    teachers = np.union1d(teachers[:MOST_TEACHERS], np.concatenate(firsts))
    features = describe(teachers)
    used = np.unique(features.indices)
    features, labels = features[:, used], groups.codes[teachers]

    model = LogisticRegression(max_iter=1000)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    unseen = cross_val_predict(model, features, labels, cv=folds, method="decision_function")
    unseen = unseen.reshape(len(teachers), -1)
    # Calibrating on those guesses flattens the estimates where histories say nothing.
    calibration = LogisticRegression(max_iter=1000).fit(unseen, labels)
    model.fit(features, labels)

    chances = np.empty((len(known), len(groups.names)), np.float32)
    for users in spans(len(known), 10_000):
        features = describe(users)[:, used]
        scores = model.decision_function(features).reshape(len(users), -1)
        chances[users] = calibration.predict_proba(scores)
    chances[teachers] = calibration.predict_proba(unseen)
    return chances
