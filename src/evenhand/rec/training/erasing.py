"""Fitting an erasure to frozen vectors: those of a model trained here, or of any other."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Ragged
from evenhand.rec.data.visits import Logged
from evenhand.rec.evaluation.lists import lists_from
from evenhand.rec.evaluation.ranking import Catalogue, Vectors
from evenhand.rec.nn.dependence import kernel_dependence, whitening
from evenhand.rec.nn.erasure import UNITS, Erasure
from evenhand.rec.training.memberships import Memberships
from evenhand.rec.training.objective import HIDDEN
from evenhand.rec.training.seeding import seeded
from evenhand.stats.erasure import fit_eraser

ERASED_VISITS, MOST_ROWS = 16, 100_000
FAVOURITES, DRAWN = 32, 256  # the items that are scored: a vector's best, and some of the rest
BATCH, MOST_STEPS, EPOCHS, RATE = 1024, 700, 30, 1e-2
DAMPING = 0.3
ENOUGH_USERS = 1000  # among fewer, more of what looks like dependence is chance, so it weighs less
# The weight on how far vectors move. Without it they spread out where no item looks, which
# blinds the kernel and hides nothing from an attacker.
TETHER = 2.0
FAVOURED = 0.8  # the share of a softmax that its favourites are given
SHARPENING = 1.5  # of a model's own softmax: the top of a list matters most


def fit_erasure(
    log: ClickLog,
    vectors: Logged[Vectors],
    catalogue: Catalogue,
    memberships: Memberships,
    weight: float,
    sharpness: float | None,
    seed: int,
) -> Erasure:
    """Erase the memberships linearly. Given a `weight`, also learn a correction.

    The correction keeps each vector's softmax over the items, at scores times `sharpness`, under
    that weight of a penalty on any dependence. Unless given, the sharpness suits the scores.
    """
    random = np.random.default_rng(seed)
    vectors = vectors.take(np.sort(random.permutation(len(vectors.visits))[:MOST_ROWS]))
    users = vectors.visits.users
    matrix, offset = fit_eraser(vectors.given, memberships.chances[users]).affine()
    with seeded(seed):
        erasure = Erasure(len(offset), UNITS if weight else 0)
    erasure.matrix.copy_(torch.tensor(matrix))
    erasure.offset.copy_(torch.tensor(offset))
    if erasure.correction is None:
        return erasure

    given, contrasts = torch.tensor(vectors.given), torch.tensor(memberships.contrasts[users])
    erased = erasure(given).detach()
    centre, scale = erased.mean(0), float(erased.var(0).mean().sqrt()) or 1.0
    keeping = _Keeping(log, vectors, catalogue, sharpness, random)
    weight *= min(1, len(np.unique(users)) / ENOUGH_USERS)
    batch = min(BATCH, len(given))
    steps = min(MOST_STEPS, EPOCHS * len(given) // batch)
    optimiser = torch.optim.Adam(erasure.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    covariance = erased.T.cov()
    for step in range(steps):
        rows = torch.tensor(random.choice(len(given), batch, replace=False))
        moves = erasure.correction((erased[rows] - centre) / scale)
        changed = erased[rows] + scale * moves
        centred = changed - changed.mean(0)
        covariance.lerp_((centred.T @ centred).detach() / batch, 0.1)
        if step % 5 == 0:
            whiten = whitening(covariance, DAMPING)
        white = centred @ whiten
        unit = white / (white.square().sum(1).mean() + 1e-12).sqrt()
        penalty = kernel_dependence(unit, contrasts[rows], torch.tensor(users)[rows])
        loss = (
            keeping(given[rows], changed, rows) + TETHER * moves.square().mean() + weight * penalty
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    erasure.rescale(centre, scale)
    return erasure


class _Keeping:
    """The cross-entropy from each vector's softmax over unseen items to the changed vector's."""

    def __init__(
        self,
        log: ClickLog,
        vectors: Logged[Vectors],
        catalogue: Catalogue,
        sharpness: float | None,
        random: np.random.Generator,
    ) -> None:
        best: Ragged = lists_from(log, vectors, catalogue, FAVOURITES).given
        best = best if catalogue.rows is None else best.places_among(catalogue.rows)
        self.best, self.random = torch.tensor(best.padded(FAVOURITES)), random
        self.is_padding = torch.tensor(np.arange(FAVOURITES) >= best.lengths[:, None])
        self.items = torch.tensor(catalogue.vectors)
        # Items that are often near the top are the likeliest to rise, so they are drawn most.
        weights = np.sqrt(np.bincount(best.values, minlength=len(self.items)) + 1)
        self.chances = np.minimum(1, DRAWN * weights / weights.sum())
        self.items *= sharpness or self._fitting_sharpness(vectors.given)

    def __call__(self, given: Tensor, changed: Tensor, rows: Tensor) -> Tensor:
        favourites, others, offsets, before = self._candidates(given, rows)
        after = torch.cat([(changed[:, None] @ favourites)[:, 0], changed @ others], 1)
        wanted = functional.threshold((before + offsets).softmax(1), 1e-9, 0)  # no denormal numbers
        return functional.cross_entropy(after + offsets, wanted)

    def _candidates(self, given: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The vectors of the items to score, what to add to their scores, and their scores."""
        drawn = np.flatnonzero(self.random.random(len(self.chances)) < self.chances)
        favourites = functional.embedding(self.best[rows], self.items).transpose(1, 2)
        others = self.items[torch.tensor(drawn)].T
        top, rest = (given[:, None] @ favourites)[:, 0], given @ others
        # What scores as high as the last favourite is one of them, or has been seen.
        is_counted = rest >= top[:, -1:] - 1e-5 * top.abs().amax(1, keepdim=True)
        is_counted |= self.is_padding[rows, -1:]  # every unseen item is a favourite
        stands_for = -torch.tensor(self.chances[drawn], dtype=torch.float32).log()
        offsets = torch.cat([self.is_padding[rows] * HIDDEN, is_counted * HIDDEN + stands_for], 1)
        return favourites, others, offsets, torch.cat([top, rest], 1)

    def _fitting_sharpness(self, vectors: Vectors) -> float:
        """Other systems' scores are no log odds. Scale them to give favourites their share."""
        rows = torch.tensor(self.random.permutation(len(vectors))[:BATCH])
        _, _, offsets, scores = self._candidates(torch.tensor(vectors)[rows], rows)
        factors = torch.logspace(-2, 2, 81) / scores.std(1).mean().clamp(min=1e-20)
        shares = [
            (each * scores + offsets).softmax(1)[:, :FAVOURITES].sum(1).mean() for each in factors
        ]
        return float(factors[(torch.stack(shares) - FAVOURED).abs().argmin()])
