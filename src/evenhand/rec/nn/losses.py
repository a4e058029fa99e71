"""FairRec's four losses (Wu et al. 2021).

u_b is the user vector that is meant to hold what relates to the attribute, and u_d the one that is
meant to be free of it.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Head = Callable[[Tensor], Tensor]


def ranking_loss(clicked: Tensor, negatives: Tensor) -> Tensor:
    """L_R, for each sample: −log of the click's softmax share among it and its negatives."""
    return functional.softplus(negatives.logsumexp(1) - clicked)


def attribute_loss(predictor: Head, related: Tensor, labels: Tensor) -> Tensor:
    """L_G: the cross-entropy of predicting the attribute from u_b. Users labelled −1 skip it."""
    total = functional.cross_entropy(predictor(related), labels, ignore_index=-1, reduction="sum")
    return total / (labels >= 0).sum().clamp(min=1)


def adversarial_loss(discriminator: Head, served: Tensor, labels: Tensor) -> Tensor:
    """L_A: the same from u_d. Descending it trains the discriminator, and makes u_d ascend it.

    u_d ascends it only up to the entropy of the batch's labels, which is the loss of the best
    constant guess. A discriminator that does worse than that hides nothing more.
    """
    with torch.no_grad():
        counts = labels[labels >= 0].bincount()
        entropy = torch.special.entr(counts / counts.sum()).sum()
        can_tell = attribute_loss(discriminator, served, labels) < entropy
    reversed_gradient = served.detach() + can_tell * (served.detach() - served)
    return attribute_loss(discriminator, reversed_gradient, labels)


def orthogonality_loss(related: Tensor, served: Tensor) -> Tensor:
    """L_D: the mean of |cos(u_b, u_d)|."""
    return functional.cosine_similarity(related, served).abs().mean()
