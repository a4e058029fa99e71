"""The untrained network."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import torch

from evenhand.errors import InputError
from evenhand.rec.data.ids import look_up
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.vectors import read_vectors
from evenhand.rec.data.splits import Split
from evenhand.rec.data.vocabulary import Vocabulary, flat, learn_vocabulary, title_words
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.nn.network import Network
from evenhand.rec.settings import Shape
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.starting import Start

# Ids help when items stay on offer, as films do. News is replaced daily, and they mislead.
LASTING_SHARE = 0.9


def items_last(log: ClickLog, split: Split) -> bool:
    """Say whether validation's clicks are of items that were already being clicked long before.

    The latest clicks prove nothing: today's news was clicked an hour ago, and is gone tomorrow.
    """
    clicked = log.popularity((split.trainable + 1) // 2) > 0
    return bool(clicked[split.validation.clicked.values].mean() >= LASTING_SHARE)


def learns_ids(log: ClickLog, split: Split, asked: bool | None, notes: list[str]) -> bool:
    """Ids are learnt where items last, or where there is nothing else to tell items apart by."""
    has_words = title_words(log.items["title"]).list.len() > 0
    is_described = 2 * has_words.sum() >= len(has_words) or log.item_vectors is not None
    if not is_described and asked is False and not log.items["category"].list.len().sum():
        raise InputError(
            "Most items have no title, category or vector, so without `ids` they would all be "
            "alike. Leave that option out, or describe the items."
        )
    if asked is not None:
        return asked
    if (lasting := items_last(log, split)) or is_described:
        return lasting
    notes.append(
        "Most items have no title, so their ids were learnt. An item that is newer than the "
        "model has none: carry on training often with `start`, or give titles."
    )
    return True


def new_network(
    log: ClickLog, sampler: Sampler, shape: Shape, *, ids: bool, word_vectors: Any
) -> tuple[Vocabulary, Network]:
    """Make a network of this width and history, for the items that `sampler` deals out."""
    pretrained, word_table = pl.Series([], dtype=pl.String), np.zeros((0, 0), np.float32)
    if word_vectors is not None:
        everywhere = flat(title_words(log.items["title"])).unique()
        pretrained, word_table = read_vectors(word_vectors, "word", everywhere)
    vocabulary = _vocabulary(log, sampler, ids, pretrained.to_list())
    network = Network(
        replace(
            _sized(shape, vocabulary),
            word_vector_width=word_table.shape[1],
            item_vector_width=0 if log.item_vectors is None else log.item_vectors.shape[1],
        )
    )
    if len(pretrained):
        centre, scale = _centre_and_scale(word_table)
        rows = look_up(pretrained, pl.Series(vocabulary.words)).to_numpy() + 1
        network.items.title.pretrained[rows] = torch.tensor((word_table - centre) / scale)
    if log.item_vectors is not None:
        centre, scale = _centre_and_scale(log.item_vectors[~np.isnan(log.item_vectors[:, 0])])
        network.items.centre.copy_(torch.tensor(centre))
        network.items.scale.fill_(scale)
    return vocabulary, network


def grown_network(
    log: ClickLog, sampler: Sampler, shape: Shape, start: Start, ids: bool
) -> tuple[Vocabulary, Network]:
    """Copy an earlier network, with room for the words, categories and ids that are new."""
    vocabulary = start.vocabulary.extended(_vocabulary(log, sampler, ids, ()))
    return vocabulary, start.network.reshaped(_sized(shape, vocabulary))


def _vocabulary(log: ClickLog, sampler: Sampler, ids: bool, also: Sequence[str]) -> Vocabulary:
    known_ids = log.items["item"].filter((sampler.popularity > 0) & ids)
    return learn_vocabulary(log.items[sampler.met_items()], known_ids, also)


def _sized(shape: Shape, vocabulary: Vocabulary) -> Shape:
    words, categories, ids = map(len, (vocabulary.words, vocabulary.categories, vocabulary.ids))
    return replace(shape, words=words, categories=categories, ids=ids)


def _centre_and_scale(vectors: Vectors) -> tuple[Vectors, float]:
    """Return what brings pretrained vectors to mean 0 and a typical length of 1."""
    return vectors.mean(0), float(np.sqrt(vectors.var(0).sum())) or 1.0
