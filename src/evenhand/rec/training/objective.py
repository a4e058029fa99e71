"""The loss of one batch: a weighted sum of the terms that a recipe asks for."""

import numpy as np
import torch
from torch import Tensor, nn

from evenhand.rec.nn.dependence import DependencePenalty
from evenhand.rec.nn.items import on_device
from evenhand.rec.nn.losses import (
    adversarial_loss,
    attribute_loss,
    orthogonality_loss,
    ranking_loss,
)
from evenhand.rec.nn.network import Network
from evenhand.rec.settings import Losses
from evenhand.rec.training.batches import Batch
from evenhand.rec.training.memberships import Memberships

HIDDEN = -1e4  # added to a score, this takes the item out of a softmax
RECENT_CLICKS = 20


class TrainingLoss(nn.Module):
    """Holds the parts that only training needs."""

    def __init__(self, losses: Losses, width: int, memberships: Memberships | None) -> None:
        super().__init__()
        self.losses, self.memberships = losses, memberships
        if memberships is not None:
            groups = memberships.chances.shape[1]
            self.predictors = nn.ModuleList(nn.Linear(width, size) for size in memberships.sizes)
            self.discriminators = nn.ModuleList(
                nn.Linear(width, size) for size in memberships.sizes
            )
            self.penalty = DependencePenalty(width, groups)

    def forward(self, network: Network, items: Tensor, batch: Batch) -> Tensor:
        """Score a batch, given the vector of each of its distinct items."""
        weights = self.losses
        history = (
            _pick(items, batch.windows),
            on_device(batch.rows, items),
            on_device(batch.known, items),
        )
        served = network.served(*history)
        loss: Tensor = served.new_zeros(())
        if weights.served_ranking:
            loss = loss + weights.served_ranking * batch_ranking_loss(served, items, batch)
        if weights.decomposed and network.related is not None:
            related = network.related(*history)
            if weights.ranking:
                loss = loss + weights.ranking * batch_ranking_loss(related + served, items, batch)
            if weights.orthogonality:
                loss = loss + weights.orthogonality * orthogonality_loss(related, served)
        if self.memberships is None:
            return loss
        labels = on_device(self.memberships.labels[batch.users], items)
        for predictor, discriminator, given in zip(
            self.predictors, self.discriminators, labels.T, strict=True
        ):
            if weights.attribute:
                loss = loss + weights.attribute * attribute_loss(predictor, related, given)
            if weights.adversary:
                loss = loss + weights.adversary * adversarial_loss(discriminator, served, given)

        if weights.dependence:
            # Users are served from their latest clicks, and a heavy user is still one user.
            emphasis = self.memberships.covered[batch.users] * (RECENT_CLICKS + batch.ages) ** -1.5
            loss = loss + weights.dependence * self.penalty(
                served,
                on_device(self.memberships.contrasts[batch.users], items),
                on_device(emphasis.astype(np.float32), items),
            )
        return loss


def batch_ranking_loss(users: Tensor, items: Tensor, batch: Batch) -> Tensor:
    """Rank each click against its own impression's negatives, or else against the drawn items."""
    clicked = (users * _pick(items, batch.clicked)).sum(1)
    shown, losses = len(batch.skipped), []
    if shown:
        negatives = (_pick(items, batch.skipped) * users[:shown, None]).sum(2)
        losses.append(ranking_loss(clicked[:shown], negatives))
    if shown < len(users):
        # Dividing by its chance of being drawn lets each item stand for those that were not.
        offsets = on_device(batch.seen, items) * HIDDEN - on_device(batch.log_chances, items)
        negatives = torch.addmm(offsets, users[shown:], _pick(items, batch.drawn).T)
        losses.append(ranking_loss(clicked[shown:], negatives))
    # Each kind counts alike: MIND has 30 clicks of history for every click in an impression.
    return torch.stack([each.mean() for each in losses]).mean()


def _pick(items: Tensor, places: np.ndarray) -> Tensor:
    # index_select has a much faster, and repeatable, backward pass than indexing has.
    picked = items.index_select(0, on_device(places.ravel(), items))
    return picked.view(*places.shape, items.shape[1])
