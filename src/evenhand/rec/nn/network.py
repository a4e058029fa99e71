"""The whole network, and running it over any number of items and histories."""

import numpy as np
import torch
from torch import Tensor, nn

from evenhand.errors import InputError
from evenhand.rec.data.ragged import Indices, Ragged, spans
from evenhand.rec.data.vocabulary import ItemFeatures
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.nn.items import ItemEncoder, on_device
from evenhand.rec.nn.users import UserEncoder
from evenhand.rec.settings import Shape

TITLES_AT_ONCE = 1024
HISTORIES_AT_ONCE = 128


class Network(nn.Module):
    """What is saved. The attribute predictor and the discriminator are no part of it."""

    erasure_matrix: Tensor
    erasure_offset: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.items = ItemEncoder(shape)
        self.served = UserEncoder(shape)  # u_d
        self.related = UserEncoder(shape) if shape.decomposed else None  # u_b
        self.register_buffer("erasure_matrix", torch.eye(shape.width))
        self.register_buffer("erasure_offset", torch.zeros(shape.width))

    @torch.no_grad()
    def item_vectors(self, features: ItemFeatures, rows: Indices | None = None) -> Vectors:
        """Encode each item once. With `rows`, the others are left as zeros."""
        self.eval()
        rows = np.arange(len(features)) if rows is None else rows
        rows = rows[np.argsort(features.words.lengths[rows], kind="stable")]
        vectors = np.zeros((len(features), self.shape.width), np.float32)
        for part in spans(len(rows), TITLES_AT_ONCE):
            vectors[rows[part]] = self.items(features, rows[part]).cpu().numpy()
        return vectors

    @torch.no_grad()
    def user_vectors(self, items: Vectors, histories: Ragged, *, both: bool = False) -> Vectors:
        """Return the served vector of each history, or with `both`, u_b + u_d before erasure."""
        self.eval()
        vectors = np.empty((len(histories), self.shape.width), np.float32)
        order = np.argsort(histories.lengths, kind="stable")
        for part in spans(len(order), HISTORIES_AT_ONCE):
            ends = histories.lengths[order[part]]
            latest = histories.take(order[part], np.maximum(ends - self.shape.history, 0), ends)
            inputs = [
                on_device(array, self.erasure_offset)
                for array in (items[latest.padded()], np.arange(len(part)), latest.lengths)
            ]
            served = self.served(*inputs)
            if both and self.related is not None:
                served = served + self.related(*inputs)
            else:
                served = served @ self.erasure_matrix + self.erasure_offset
            vectors[order[part]] = served.cpu().numpy()
        return vectors


def choose_device(name: str) -> torch.device:
    """Check that `cpu`, `cuda` or `cuda:N` can be used."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    usable = ["cpu", *(["cuda"] if cards else []), *cards]
    if name not in usable:
        raise InputError(
            f"PyTorch cannot use the device {name!r} here. Set `device` to: {', '.join(usable)}."
        )
    return torch.device(name)
