"""Penalties on how far the groups' vectors differ."""

import torch
from torch import Tensor, nn

SPREAD_WEIGHT = 2.0
MEMORY = 0.9
COVARIANCE_MEMORY = 0.9
NARROWNESS = 3.0  # of the RBF kernel, for vectors of about unit length


def cross_moments(vectors: Tensor, contrasts: Tensor) -> Tensor:
    """Return, for each group, the sums over users of contrast × x and of contrast × x xᵀ.

    Their squared norm is the Hilbert-Schmidt dependence for the kernel x·y + SPREAD_WEIGHT (x·y)².
    """
    weighted = (contrasts[:, :, None] * vectors[:, None, :]).flatten(1)
    second = (weighted.T @ vectors).view(contrasts.shape[1], -1)
    return torch.cat([contrasts.T @ vectors, SPREAD_WEIGHT**0.5 * second], 1)


class DependencePenalty(nn.Module):
    """Estimates the norm of the cross moments over all users.

    A batch has few users, so the norm of its own moments is mostly noise. They are measured along
    the running mean of earlier batches instead. A longer memory than MEMORY lags, and oscillates.
    """

    moments: Tensor
    covariance: Tensor

    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        self.register_buffer("moments", torch.zeros(groups, width + width * width))
        self.register_buffer("covariance", torch.zeros(width, width))

    def forward(self, vectors: Tensor, contrasts: Tensor, weights: Tensor) -> Tensor:
        weights = weights / weights.sum().clamp(min=1e-12)
        contrasts = (contrasts - weights @ contrasts) * weights[:, None]
        moments = cross_moments(self._directions(vectors - weights @ vectors, weights), contrasts)
        earlier = self.moments
        self.moments = earlier.lerp(moments.detach(), 1 - MEMORY)
        return (nn.functional.normalize(earlier.flatten(), dim=0) * moments.flatten()).sum()

    def _directions(self, centred: Tensor, weights: Tensor) -> Tensor:
        """Partly whiten, then scale to length 1, so that shrinking a direction hides nothing."""
        with torch.no_grad():
            self.covariance.lerp_((centred.T * weights) @ centred, 1 - COVARIANCE_MEMORY)
            whiten = whitening(self.covariance, 1)
        return nn.functional.normalize(centred @ whiten, eps=1e-3)


def whitening(covariance: Tensor, damping: float) -> Tensor:
    """The map to nearly equal variances. Faint directions are raised less with more `damping`."""
    variances, axes = torch.linalg.eigh(covariance)
    whiten: Tensor = axes * (variances + damping * variances.mean() + 1e-12).rsqrt() @ axes.T
    return whiten


def kernel_dependence(vectors: Tensor, contrasts: Tensor, users: Tensor) -> Tensor:
    """A term with the gradient of the Hilbert-Schmidt dependence under an RBF kernel.

    That sees any difference between the groups. Pairs of one user's vectors are left out, since
    they are alike whatever the group.
    """
    lengths = vectors.square().sum(1)
    with torch.no_grad():
        exponents = -NARROWNESS * lengths
        kernel = torch.addmm(exponents, vectors, vectors.T, alpha=2 * NARROWNESS)
        kernel.add_(exponents[:, None]).clamp_(min=-30).exp_()
        centred = contrasts - contrasts.mean(0)
        pairs = kernel.mul_(centred @ centred.T)
        # Comparing every pair's users would cost as much as the kernel. Few pairs match.
        order = users.argsort()
        for apart in range(int(users.bincount().max())):
            one, other = order[apart:], order[: len(order) - apart]
            is_same = users[one] == users[other]
            pairs[one[is_same], other[is_same]] = pairs[other[is_same], one[is_same]] = 0
    distances = pairs.sum(1) @ lengths - (vectors * (pairs @ vectors)).sum()
    return -2 * NARROWNESS * distances / len(vectors) ** 2
