"""Histories as vectors."""

import torch
from torch import Tensor, nn

from evenhand.rec.nn.layers import AdditiveAttention, attend, dropout
from evenhand.rec.settings import Shape


class UserEncoder(nn.Module):
    """Self-attention and additive pooling over clicks, in which no click sees a later one.

    So one pass gives the user's vector after every click, and padding at the end changes nothing.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.start = nn.Parameter(torch.randn(1, 1, width) * 0.05)
        self.entry = nn.LayerNorm(width)
        self.queries_keys_values = nn.Linear(width, 3 * width, bias=False)
        # Each head begins with its own preference for recent clicks.
        slopes = torch.linspace(1.5, 0.5, shape.heads)[:, None]
        self.recency = nn.Parameter(-slopes * torch.arange(shape.history + 1).log1p())
        self.merge = nn.Linear(width, width, bias=False)
        self.middle = nn.LayerNorm(width)
        self.widen = nn.Linear(width, 2 * width)
        self.narrow = nn.Linear(2 * width, width)
        self.pooling = AdditiveAttention(width)
        self.blend = nn.Parameter(torch.full((2, width), 0.5))
        self.exit = nn.LayerNorm(width)

    def forward(self, clicks: Tensor, rows: Tensor, known: Tensor) -> Tensor:
        """Return the vector of history `rows[i]` after its first `known[i]` clicks.

        `clicks` holds item vectors, oldest first: (histories, length, width).
        """
        inputs = self.entry(torch.cat([self.start.expand(clicks.shape[0], -1, -1), clicks], 1))
        inputs = dropout(inputs, self.shape.dropout, self.training)
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        age = steps[:, None] - steps
        bias = self.recency[:, age.clamp(0, self.shape.history)].masked_fill(age < 0, -torch.inf)
        mixed = attend(self.queries_keys_values(inputs), self.shape.heads, bias)
        states = inputs + self.merge(mixed)
        weights = self.pooling(states).transpose(1, 2) * (age >= 0)
        pooled = (weights / weights.sum(2, keepdim=True)) @ states
        blended = self.blend[0] * states + self.blend[1] * pooled
        chosen = blended.flatten(0, 1).index_select(0, rows * len(steps) + known)
        vectors: Tensor = self.exit(chosen + self.narrow(self.widen(self.middle(chosen)).relu()))
        return vectors
