"""New classifiers that try to recover the attribute. Each user is guessed by one that never saw
that user. All weigh the groups equally, as if the users were balanced."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.utils.class_weight import compute_sample_weight

from evenhand.rec.data.ragged import Indices
from evenhand.rec.leakage.views import View
from evenhand.stats.arrays import Floats

FOLDS = 5
KERNEL_USERS = 2_500  # an exact kernel fit costs the cube of this
NETWORK_STEPS = 150

# An attacker learns from the labels of some users, and scores each class for the others.
Attacker = Callable[[View, Indices, Indices, Indices], Floats]


def _linear(view: View, known: Indices, labels: Indices, asked: Indices) -> Floats:
    model = LogisticRegression(C=0.5, class_weight="balanced", tol=1e-4, max_iter=200)
    return np.asarray(model.fit(view.full[known], labels).predict_proba(view.full[asked]))


def _kernel(view: View, known: Indices, labels: Indices, asked: Indices) -> Floats:
    classes = np.eye(labels.max() + 1, dtype=np.float32)
    chosen = np.random.default_rng(0).permutation(len(known))[:KERNEL_USERS]
    known, labels = known[chosen], labels[chosen]
    weights = compute_sample_weight("balanced", labels).astype(np.float32)
    model = KernelRidge(alpha=2, kernel="rbf", gamma=1)
    model.fit(view.compact[known], classes[labels] - 1 / len(classes), weights)
    return np.asarray(model.predict(view.compact[asked]))


def _network(view: View, known: Indices, labels: Indices, asked: Indices) -> Floats:
    inputs = view.compact * np.float32(np.sqrt(view.compact.shape[1]))
    batch = min(200, len(known))
    model = MLPClassifier(
        (64,),
        alpha=0.1,
        batch_size=batch,
        learning_rate_init=0.003,
        max_iter=max(10, NETWORK_STEPS * batch // len(known)),
        random_state=0,
    )
    model.fit(inputs[known], labels, compute_sample_weight("balanced", labels).astype(np.float32))
    return np.asarray(model.predict_proba(inputs[asked]))


ATTACKERS: dict[str, Attacker] = {"linear": _linear, "kernel": _kernel, "network": _network}


def cross_validated(attacker: Attacker, view: View, labels: Indices, seed: int) -> Floats:
    """Return each user's score for each class."""
    scores = np.empty((len(labels), labels.max() + 1))
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        # The network is stopped early on purpose: that is its regularisation.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for known, asked in folds.split(labels, labels):
            scores[asked] = attacker(view, known, labels[known], asked)
    return scores
