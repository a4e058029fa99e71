"""A penalty on any difference between the groups in the mean or the spread of their vectors."""

import torch
from torch import Tensor, nn

SPREAD_WEIGHT = 2.0
MEMORY = 0.9
COVARIANCE_MEMORY = 0.9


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
            variances, axes = torch.linalg.eigh(self.covariance)
            whiten = axes * (variances + variances.mean() + 1e-12).rsqrt() @ axes.T
        return nn.functional.normalize(centred @ whiten, eps=1e-3)
