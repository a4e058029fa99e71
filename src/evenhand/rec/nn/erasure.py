"""The last step before a vector is served: a linear erasure, then a small learnt correction."""

from typing import cast

import torch
from torch import Tensor, nn

UNITS = 128


class Erasure(nn.Module):
    """It changes nothing until it is fitted. With no `units`, it is linear."""

    matrix: Tensor
    offset: Tensor

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(width))
        self.register_buffer("offset", torch.zeros(width))
        self.correction = None
        if units:
            last = nn.Linear(units, width)
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)
            self.correction = nn.Sequential(nn.Linear(width, units), nn.ReLU(), last)

    def forward(self, vectors: Tensor) -> Tensor:
        erased = vectors @ self.matrix + self.offset
        return erased if self.correction is None else erased + self.correction(erased)

    @torch.no_grad()
    def rescale(self, centre: Tensor, scale: float) -> None:
        """Make a correction that was learnt on (x − centre) / scale apply to x itself."""
        assert self.correction is not None
        first, _, last = cast(list[nn.Linear], list(self.correction))
        first.weight.div_(scale)
        first.bias.sub_(first.weight @ centre)
        last.weight.mul_(scale)
        last.bias.mul_(scale)
