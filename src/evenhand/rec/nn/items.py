"""Items as vectors: an NRMS title encoder, with category, id and pretrained vectors added."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.data.vocabulary import ItemFeatures
from evenhand.rec.nn.layers import AdditiveAttention, attend, dropout
from evenhand.rec.settings import Shape

ID_DROPOUT = 0.05  # so that an item with no id yet is still ranked sensibly
INITIAL_SCALE = 0.05


def _table(rows: int, width: int) -> nn.Parameter:
    """Make embeddings for `rows` known things, after a row of zeros for the unknown."""
    weights = torch.randn(rows + 1, width) * INITIAL_SCALE
    weights[0] = 0
    return nn.Parameter(weights)


def on_device(array: NDArray[Any], like: Tensor) -> Tensor:
    return torch.as_tensor(array, device=like.device)


class TitleEncoder(nn.Module):
    """Word embeddings, multi-head self-attention, additive pooling."""

    pretrained: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.words = _table(shape.words, shape.width)
        self.register_buffer("pretrained", torch.zeros(shape.words + 1, shape.word_vector_width))
        self.adapter = nn.Parameter(torch.randn(shape.word_vector_width, shape.width) * 0.1)
        self.queries_keys_values = nn.Linear(shape.width, 3 * shape.width, bias=False)
        self.pooling = AdditiveAttention(shape.width)

    def embed(self, words: Tensor) -> Tensor:
        vectors = self.words.index_select(0, words) + self.pretrained[words] @ self.adapter
        return dropout(vectors, self.shape.dropout, self.training)

    def forward(self, titles: Ragged) -> Tensor:
        """Encode titles with no padding: those of one length attend together."""
        order = np.argsort(titles.lengths, kind="stable")
        titles = titles.take(order)
        lengths, counts = np.unique(titles.lengths, return_counts=True)
        # NRMS has no word positions, so each distinct word is projected only once.
        distinct, places = np.unique(titles.values, return_inverse=True)
        embedded = self.embed(on_device(distinct, self.words))
        tokens = on_device(places, self.words)
        packed = self.queries_keys_values(embedded).index_select(0, tokens)
        mixed = [
            attend(part.view(-1, length, part.shape[1]), self.shape.heads).flatten(0, 1)
            for part, length in zip(packed.split((lengths * counts).tolist()), lengths, strict=True)
        ]
        vectors = torch.cat(mixed) + embedded.index_select(0, tokens)
        weights, owners = self.pooling(vectors), on_device(order[titles.rows], self.words)
        zeros = vectors.new_zeros(len(titles), self.shape.width)
        total = zeros.index_add(0, owners, weights * vectors)
        pooled: Tensor = total / zeros[:, :1].index_add(0, owners, weights)
        return pooled


class ItemEncoder(nn.Module):
    """The sum of what is known of an item. Any part may be missing."""

    centre: Tensor
    scale: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.title = TitleEncoder(shape)
        self.categories = _table(shape.categories, shape.width)
        self.ids = _table(shape.ids, shape.width)
        self.adapter = nn.Parameter(torch.randn(shape.item_vector_width, shape.width) * 0.1)
        self.register_buffer("centre", torch.zeros(shape.item_vector_width))
        self.register_buffer("scale", torch.ones(()))

    def forward(self, features: ItemFeatures, rows: Indices) -> Tensor:
        categories = features.categories.take(rows)
        ids = on_device(features.ids[rows], self.ids)
        if self.training:
            ids = ids * (torch.rand(len(ids), device=ids.device) >= ID_DROPOUT)
        vectors: Tensor = self.title(features.words.take(rows)) + self.ids.index_select(0, ids)
        vectors = vectors + nn.functional.embedding_bag(
            on_device(categories.values, ids),
            self.categories,
            on_device(categories.offsets[:-1], ids),
        )
        if features.vectors is not None and len(self.adapter):
            given = (on_device(features.vectors[rows], ids) - self.centre) / self.scale
            vectors = vectors + given.nan_to_num() @ self.adapter
        return vectors
