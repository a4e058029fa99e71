"""Learning fair representations (Zemel et al. 2013), with analytic gradients.

A row belongs to prototype k with a chance that is the softmax of −sharpness · ‖x − v_k‖². The
prototypes are trained to predict the label, to rebuild the row, and to draw equally on each group.

The label is predicted from the one prototype that a row is drawn to, not from the blend of all.
A blend can hide the group in small differences between nearly even memberships: their means then
look equal, and a classifier that comes later magnifies the differences again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import ndtr

from evenhand.stats.arrays import Floats, Ints

# |x| is smoothed within this distance of 0, so that the loss has a gradient everywhere.
_SMOOTHING = 0.003
# Below this share of filled cells, as with one-hot columns, sparse products are the quicker.
_SPARSE_BELOW = 0.25
# The outermost prototypes start this many deviations out, so that a rare class has its own.
_REACH = 2.75


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Prototypes in standard units: (x − mean) / scale."""

    mean: Floats  # (features,)
    scale: Floats  # (features,)
    centres: Floats  # (prototypes, features)
    sharpness: float

    def products(self, rows: Any) -> Floats:
        """Return centres · standardised rows, as (prototypes, rows). Sparse rows stay sparse."""
        scaled = self.centres / self.scale
        return np.asarray(scaled @ rows.T - (scaled @ self.mean)[:, None], order="C")

    def scores(self, products: Floats) -> Floats:
        """Return −sharpness · ‖x − v‖², less the ‖x‖² term that all prototypes share."""
        lengths = np.square(self.centres).sum(axis=1, keepdims=True)
        return np.asarray(self.sharpness * (2 * products - lengths))

    def memberships(self, rows: Any) -> Floats:
        """Return each row's soft assignment, as (rows, prototypes)."""
        return _softmax(self.scores(self.products(rows))).T


class PrototypeLoss:
    """The loss and its gradient. Arrays are (prototypes, rows), which keeps the sums contiguous.

    `groups` holds codes from 0, and −1 for a row that is left out of the parity term.
    """

    def __init__(
        self,
        rows: Any,
        labels: Ints,
        groups: Ints,
        weights: Floats,
        *,
        parity: float,
        reconstruction: float,
        alpha: float,
    ) -> None:
        if not sparse.issparse(rows) and np.count_nonzero(rows) < _SPARSE_BELOW * rows.size:
            rows = sparse.csr_array(rows)
        self.rows, self.labels, self.groups = rows, labels, groups
        self.parity, self.reconstruction = parity, reconstruction
        self.shares = weights / weights.sum()
        self.decay = alpha / weights.sum()
        self.mean, self.scale = _standard_units(rows, self.shares)
        self.group_shares = np.bincount(groups + 1, self.shares)[1:]
        classes = np.bincount(labels, self.shares)
        self.entropy = -classes @ np.log(classes)

    def unpack(self, parameters: Floats) -> Prototypes:
        """Read the flat vector: the log of the sharpness, then the centres."""
        centres = parameters[1:].reshape(-1, len(self.mean))
        return Prototypes(self.mean, self.scale, centres, float(np.exp(parameters[0])))

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        model = self.unpack(parameters)
        centres = model.centres
        products = model.products(self.rows)
        scores = model.scores(products)
        members = _softmax(scores.copy())
        weighted = members * self.shares

        # Each prototype's best class probabilities are its class shares, so they need no fitting.
        joint = np.stack([np.bincount(self.labels, each) for each in weighted]) + 1e-12
        surprise = -np.log(joint / joint.sum(axis=1, keepdims=True)) / self.entropy
        loss = np.vdot(joint, surprise)
        by_members = surprise[:, self.labels]

        # ‖x − m·V‖² = ‖x‖² − 2 m·(V x) + m·(V Vᵀ)·m, so no (rows, features) array is ever made.
        cost = self.reconstruction / len(self.mean)
        rebuilt = centres @ centres.T @ members - products
        loss += cost * (np.vdot(weighted, rebuilt) - np.vdot(weighted, products))
        by_members += 2 * cost * rebuilt
        by_centres = 2 * cost * (weighted @ members.T) @ centres

        imbalance, by_means = self._imbalance(weighted)
        loss += imbalance
        by_members += by_means[:, self.groups]

        by_scores = weighted * (by_members - np.einsum("kn,kn->n", members, by_members))
        by_products = 2 * (model.sharpness * by_scores - cost * weighted)
        by_centres += self.pull(by_products)
        by_centres -= 2 * model.sharpness * by_scores.sum(axis=1)[:, None] * centres

        ridge = self.decay * model.sharpness**2
        size = ridge * np.vdot(centres, centres)
        by_centres += 2 * ridge * centres
        return float(loss + size), np.r_[np.vdot(by_scores, scores) + 2 * size, by_centres.ravel()]

    def pull(self, amounts: Floats) -> Floats:
        """Sum the standardised rows, once for each row of `amounts`."""
        sums = amounts @ self.rows - np.outer(amounts.sum(axis=1), self.mean)
        return np.asarray(sums / self.scale)

    def _imbalance(self, weighted: Floats) -> tuple[float, Floats]:
        """The groups' distance from their common memberships, and its slope by group."""
        sums = np.stack([np.bincount(self.groups + 1, each)[1:] for each in weighted])
        means = sums / self.group_shares
        apart = means - means.mean(axis=1, keepdims=True)
        size = np.hypot(apart, _SMOOTHING)
        # A plain mean would let one group stand apart among many; a sum would chase their noise.
        cost = self.parity / np.sqrt(2 * len(self.group_shares))
        slope = cost * apart / size
        slope = (slope - slope.mean(axis=1, keepdims=True)) / self.group_shares
        return float(cost * size.sum()), np.pad(slope, ((0, 0), (0, 1)))


def fit_prototypes(
    objective: PrototypeLoss, count: int, max_iter: int, seed: int
) -> tuple[Prototypes, int]:
    """Minimise the objective. Return the prototypes and the number of steps taken."""
    start = _start(objective, count, np.random.default_rng(seed))
    bounds = [(-20, 20)] + [(None, None)] * (len(start) - 1)
    found = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": max_iter}
    )
    return objective.unpack(found.x), int(found.nit)


def _start(objective: PrototypeLoss, count: int, random: np.random.Generator) -> Floats:
    """Space the prototypes along a ridge regression of the label, from one tail to the other."""
    shares, width = objective.shares, len(objective.mean)

    def project(direction: Floats) -> Floats:
        return objective.unpack(np.r_[0, direction]).products(objective.rows)

    normal = LinearOperator(
        (width, width), lambda v: objective.pull(project(v) * shares)[0] + v / 1000, dtype=float
    )
    centres = random.normal(size=(count, width)) * 0.1 / np.sqrt(width)
    # Two classes share one direction. More classes take turns at the prototypes.
    classes = np.unique(objective.labels)
    classes = classes[1:] if len(classes) == 2 else classes[:count]
    steepness = 1 / width
    for turn, label in enumerate(classes):
        target = objective.pull(((objective.labels == label) * shares)[None])[0]
        direction = cg(normal, target, maxiter=30)[0]
        along = project(direction)[0]
        if (spread := np.sqrt(shares @ along**2)) > 1e-9:
            own = centres[turn :: len(classes)]
            ranks = ndtr(np.linspace(_REACH, -_REACH, len(own)))
            places = np.quantile(along, ranks, weights=shares, method="inverted_cdf")
            own += np.outer(places, direction) / (direction @ direction)
            steepness = 2 * (direction @ direction) / spread**2
    return np.asarray(np.r_[np.log(steepness), centres.ravel()])


def _standard_units(rows: Any, shares: Floats) -> tuple[Floats, Floats]:
    mean = shares @ rows
    least, most = (
        each.toarray().ravel() if sparse.issparse(each) else each
        for each in (rows.min(axis=0), rows.max(axis=0))
    )
    # Dense columns can lie far from 0, as timestamps do, where the short formula loses its digits.
    variance = (
        shares @ (rows * rows) - mean**2 if sparse.issparse(rows) else shares @ (rows - mean) ** 2
    )
    # Only a column of two values reaches this variance. By its deviation, a rare one would be huge.
    two_valued = variance >= (most - mean) * (mean - least) * (1 - 1e-6)
    scale = np.where(two_valued, (most - least) / 2, np.sqrt(np.abs(variance)))
    return mean, np.where((most > least) & (scale > 0), scale, 1.0)


def _softmax(scores: Floats) -> Floats:
    """Normalise each column, in place."""
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores
