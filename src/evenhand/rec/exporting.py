"""A model for other serving stacks: its item vectors as a table, and its user encoder in ONNX."""

import logging
import warnings
from copy import deepcopy
from pathlib import Path

import onnxscript  # noqa: F401  torch's exporter needs it, and would say so less plainly
import torch
from torch import Tensor, nn

from evenhand.io.destinations import replacing
from evenhand.rec.nn.network import Network
from evenhand.rec.output import ENCODER, ITEM_VECTORS
from evenhand.rec.serving import Server
from evenhand.rec.store import make_folder


class _Encoder(nn.Module):
    """u_d and the erasure. Of a longer history it reads only the latest clicks, as serving does."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.served, self.erasure = network.served, network.erasure
        self.history = network.shape.history

    def forward(self, clicks: Tensor, lengths: Tensor) -> Tensor:
        known = lengths.clamp(max=self.history)
        steps = (lengths - known)[:, None] + torch.arange(self.history)
        padded = nn.functional.pad(clicks, (0, 0, 0, self.history))
        latest = padded.gather(1, steps[..., None].expand(-1, -1, clicks.shape[2]))
        vectors: Tensor = self.erasure(self.served(latest, torch.arange(clicks.shape[0]), known))
        return vectors


def export(server: Server, folder: Path) -> None:
    make_folder(folder)
    encoder = deepcopy(_Encoder(server.network)).cpu().eval()
    example = torch.zeros(2, 3, server.network.shape.width), torch.tensor([3, 1])
    users, length = torch.export.Dim("users"), torch.export.Dim("length")
    # The exporter reports on libraries and operators that play no part here.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            encoder,
            example,
            output_names=["vectors"],
            dynamic_shapes=({0: users, 1: length}, {0: users}),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the paths of this installation
    with (
        replacing(folder / ENCODER) as encoder_file,
        replacing(folder / ITEM_VECTORS) as items_file,
    ):
        program.save(encoder_file, external_data=False)
        server.item_table().write_parquet(items_file)
