"""Pieces that the title encoder and the user encoders share."""

import torch
from torch import Tensor, nn


class AdditiveAttention(nn.Module):
    """NRMS's pooling weights, before they are normalised: exp(q · tanh(Wx + b))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, width // 4)
        self.query = nn.Linear(width // 4, 1, bias=False)

    def forward(self, vectors: Tensor) -> Tensor:
        scores: Tensor = self.query(self.hidden(vectors).tanh())
        return scores.clamp(-30, 30).exp()


def dropout(vectors: Tensor, share: float, training: bool) -> Tensor:
    """Apply dropout. On a CPU, uniform draws cost far less than PyTorch's Bernoulli draws."""
    if not training or share == 0:
        return vectors
    return vectors * torch.rand_like(vectors).ge_(share).div_(1 - share)


def attend(packed: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """Self-attend within each row of `packed`: (rows, length, queries + keys + values)."""
    rows, length, triple = packed.shape
    query, key, value = packed.view(rows, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
    mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias)
    return mixed.transpose(1, 2).reshape(rows, length, triple // 3)
