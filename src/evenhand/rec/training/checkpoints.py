"""The state of a run after its latest epoch, in one safetensors file."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from evenhand.errors import InputError
from evenhand.io.destinations import replacing
from evenhand.rec.store import make_folder, stored_tensors
from evenhand.results import Row


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the options

    def epochs(self) -> list[Row]:
        """Return the record of the epochs that an interrupted run finished."""
        if not self.path.exists():
            return []
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
        except (SafetensorError, OSError) as error:
            raise InputError(f"Cannot resume from {self.path}: {error}. Delete it.") from error
        if metadata.get("fingerprint") != self.fingerprint:
            raise InputError(
                f"{self.path} is from an interrupted run with other data or options. Repeat those "
                "to resume it, or delete it to start again."
            )
        return list(json.loads(metadata["epochs"]))

    def save(self, modules: nn.Module, optimiser: torch.optim.Optimizer, epochs: list[Row]) -> None:
        tensors = dict(modules.state_dict())
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": value for name, value in state.items()}
        make_folder(self.path.parent)
        with replacing(self.path) as scratch:
            metadata = {"fingerprint": self.fingerprint, "epochs": json.dumps(epochs)}
            save_file(stored_tensors(tensors), scratch, metadata)

    def restore(self, modules: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        states: dict[int, dict[str, Tensor]] = {}
        with safe_open(self.path, "pt") as file:
            modules.load_state_dict({name: file.get_tensor(name) for name in modules.state_dict()})
            for key in set(file.keys()) - set(modules.state_dict()):
                _, index, name = key.split(".")
                states.setdefault(int(index), {})[name] = file.get_tensor(key).clone()
        optimiser.load_state_dict(optimiser.state_dict() | {"state": states})


def fingerprint(options: object, arrays: Iterable[Any]) -> str:
    """Digest whatever decides the course of a run."""
    digest = hashlib.sha256(repr(options).encode())
    for array in arrays:
        if array is not None:
            digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()
