"""The whole network, and running it over any number of items and histories."""

import numpy as np
import torch
from torch import nn

from evenhand.errors import InputError
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged, spans
from evenhand.rec.data.visits import Logged, Visits
from evenhand.rec.data.vocabulary import ItemFeatures
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.nn.erasure import Erasure
from evenhand.rec.nn.items import ItemEncoder, on_device
from evenhand.rec.nn.users import UserEncoder
from evenhand.rec.settings import Shape

TITLES_AT_ONCE = 1024
HISTORIES_AT_ONCE = 128


class Network(nn.Module):
    """The encoders and the erasure. The attribute predictor and the discriminator are apart."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.items = ItemEncoder(shape)
        self.served = UserEncoder(shape)  # u_d
        self.related = UserEncoder(shape) if shape.decomposed else None  # u_b
        self.erasure = Erasure(shape.width, shape.erasure_units)

    def reshaped(self, shape: Shape) -> Network:
        """Copy the weights into a network with more rows in its tables, or other optional parts.

        A new word, category or id starts as the unknown one did, so nothing is ranked differently.
        """
        network, own = Network(shape), self.state_dict()
        with torch.no_grad():
            for name, weights in network.state_dict().items():
                if name not in own:
                    continue
                if weights.shape == own[name].shape:
                    weights.copy_(own[name])
                else:
                    weights[:] = own[name][0]
                    weights[: len(own[name])] = own[name]
        return network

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
                on_device(array, self.erasure.offset)
                for array in (items[latest.padded()], np.arange(len(part)), latest.lengths)
            ]
            served = self.served(*inputs)
            if both and self.related is not None:
                served = served + self.related(*inputs)
            else:
                served = self.erasure(served)
            vectors[order[part]] = served.cpu().numpy()
        return vectors

    def vectors_at(self, items: Vectors, log: ClickLog, visits: Visits) -> Logged[Vectors]:
        return Logged(visits, self.user_vectors(items, visits.histories(log, self.shape.history)))


def choose_device(name: str) -> torch.device:
    """Check that `cpu`, `cuda` or `cuda:N` can be used."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    usable = ["cpu", *(["cuda"] if cards else []), *cards]
    if name not in usable:
        raise InputError(
            f"PyTorch cannot use the device {name!r} here. Set `device` to: {', '.join(usable)}."
        )
    return torch.device(name)
