"""New models that try to recover the attribute. Each learns targets, and predicts them."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPRegressor

from evenhand.rec.data.ragged import Indices
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.leakage.views import View

RIDGE = 3.0
KERNEL_ROWS = 2_000  # an exact kernel fit costs the cube of this
MOST_EPOCHS = 12

# Given the rows to learn from, their targets, and the rows to guess. Targets and guesses have the
# shape (rows, sets of labels, groups); each set is a problem of its own.
Attacker = Callable[[View, Indices, Vectors, Indices], Vectors]


def ridge(features: Any, known: Indices, targets: Vectors, penalty: float = RIDGE) -> Vectors:
    """Regress the targets of the `known` rows on their features, and predict every row.

    All columns are solved together, so the features, which may be sparse, are read once a step.
    """
    inside = np.zeros((features.shape[0], 1), np.float32)
    inside[known] = 1
    wanted = np.zeros((len(inside), targets[0].size), np.float32)
    wanted[known] = (targets - targets.mean(0)).reshape(len(known), -1)

    def fitted(slopes: Vectors) -> Vectors:
        values: Vectors = features @ slopes.reshape(features.shape[1], -1)
        return np.asarray(values - inside.T @ values / len(known))

    def normal(slopes: Vectors) -> Vectors:
        back: Vectors = features.T @ (inside * fitted(slopes))
        return back.ravel() + np.float32(penalty) * slopes

    right = np.ravel(features.T @ wanted)
    operator = LinearOperator((len(right), len(right)), normal, dtype=np.float32)
    return fitted(cg(operator, right, rtol=0.01, maxiter=50)[0]).reshape(-1, *targets.shape[1:])


def _linear(view: View, known: Indices, targets: Vectors, asked: Indices) -> Vectors:
    visits_each = len(view.visits) / view.visits.latest.sum()
    return ridge(view.full, known, targets, RIDGE * visits_each**0.5)[asked]


def _kernel(view: View, known: Indices, targets: Vectors, asked: Indices) -> Vectors:
    drawn = np.random.default_rng(0).permutation(len(known))
    chosen = drawn[np.argsort(~view.visits.latest[known[drawn]], kind="stable")][:KERNEL_ROWS]
    model = KernelRidge(alpha=2, kernel="rbf", gamma=1)
    model.fit(view.compact[known[chosen]], targets[chosen].reshape(len(chosen), -1))
    return np.reshape(model.predict(view.compact[asked]), (-1, *targets.shape[1:]))


def _network(view: View, known: Indices, targets: Vectors, asked: Indices) -> Vectors:
    batch = min(int(np.clip(len(known) // 16, 32, 512)), len(known))
    known_rows = np.random.default_rng(0).permutation(len(known))[: view.steps * batch]
    length = np.float32(np.sqrt(view.compact.shape[1]))
    inputs, questions = view.compact[known[known_rows]] * length, view.compact[asked] * length
    model = MLPRegressor(
        hidden_layer_sizes=(view.hidden,),
        alpha=0.3,
        batch_size=batch,
        learning_rate_init=0.003,
        max_iter=min(round(view.steps * batch / len(inputs)), MOST_EPOCHS),
        random_state=0,
    )
    with warnings.catch_warnings():
        # The network is stopped early on purpose: that is its regularisation.
        warnings.simplefilter("ignore", ConvergenceWarning)
        guesses = [
            model.fit(inputs, each[known_rows]).predict(questions)
            for each in np.moveaxis(targets, 1, 0)
        ]
    return np.stack(guesses, 1)


ATTACKERS: dict[str, Attacker] = {"linear": _linear, "kernel": _kernel, "network": _network}
