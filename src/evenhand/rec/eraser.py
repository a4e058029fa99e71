"""A fitted eraser: applying it to vectors, and keeping it in one safetensors file."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np
import polars as pl
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from evenhand.errors import InputError
from evenhand.io.destinations import check_destination, replacing
from evenhand.io.documents import DAMAGE, json_text
from evenhand.io.paths import PathLike
from evenhand.rec.data.readers.roles import Columns
from evenhand.rec.data.readers.vectors import open_vectors
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.nn.erasure import Erasure
from evenhand.rec.results import ErasureReport
from evenhand.rec.store import stored_tensors

FORMAT, VERSION, SUFFIX = "evenhand.eraser", 1, ".safetensors"


@dataclass(frozen=True, eq=False, repr=False)
class Eraser:
    """Keeps an attribute out of one system's user vectors. Made by `erase` or `load_eraser`.

    It assumes vectors from the model that it was fitted on: fit it again when that is retrained.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> vectors = model.embed(log, before_test=True)
        >>> items = model.serve(log).item_table()
        >>> rec.erase(vectors, items, log, attribute="gender").transform(vectors).columns
        ['user', 'vector']
    """

    erasure: Erasure
    report: ErasureReport

    def __repr__(self) -> str:
        return repr(self.report)

    @overload
    def transform(self, vectors: NDArray[Any] | list[Any]) -> Vectors: ...
    @overload
    def transform(self, vectors: Any, *, columns: Columns | None = None) -> pl.DataFrame: ...
    def transform(self, vectors: Any, *, columns: Columns | None = None) -> Vectors | pl.DataFrame:
        """Erase from one vector or an array of them; or from a table of user and vector."""
        if isinstance(vectors, np.ndarray | list | tuple | torch.Tensor | pl.Series):
            return self._erased(vectors)
        columns = columns or Columns()
        table = open_vectors(vectors, columns.user, columns.time)
        erased = self._erased(table.numbers(table.ids.is_not_null()))
        return pl.DataFrame([*table.keys(), pl.Series("vector", erased)])

    def save(self, path: PathLike) -> None:
        """Write the weights and the report as one .safetensors file."""
        check_eraser_file(path, self.report.sources())
        tensors = stored_tensors(self.erasure.state_dict())
        metadata = {
            "format": FORMAT,
            "version": str(VERSION),
            "weights_sha256": _digest(tensors),
            "report": json_text(self.report.to_dict()),
        }
        with replacing(path) as scratch:
            scratch.write_bytes(safetensors.torch.save(tensors, metadata))

    def _erased(self, vectors: Any) -> Vectors:
        width = len(self.erasure.offset)
        if isinstance(vectors, torch.Tensor):
            vectors = vectors.detach().cpu().float().numpy()
        try:
            numbers = np.array(vectors, np.float32)
        except TypeError, ValueError:
            numbers = np.empty(0, np.float32)
        if numbers.shape[-1:] != (width,) or not np.isfinite(numbers).all():
            raise InputError(
                f"This eraser takes vectors of {width} finite numbers. Give vectors from the "
                "model that it was fitted on."
            )
        with torch.no_grad():
            erased: Vectors = self.erasure(torch.from_numpy(numbers)).numpy()
        return erased


def check_eraser_file(path: PathLike, inputs: Iterable[Path]) -> None:
    """Refuse a name under which saving would fail, or would write over anything but an eraser."""
    check_destination(path, inputs)
    if Path(path).suffix != SUFFIX:
        raise InputError(f"An eraser is a {SUFFIX} file. Give {path} that suffix.")
    if Path(path).exists():
        try:
            load_eraser(path)
        except InputError:
            raise InputError(f"{path} holds something else. Choose another name.") from None


def load_eraser(path: PathLike) -> Eraser:
    """Open a saved eraser. Its file is only data: opening one runs no code.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> vectors = model.embed(log, before_test=True)
        >>> items = model.serve(log).item_table()
        >>> rec.erase(vectors, items, log, attribute="gender").save("eraser.safetensors")
        >>> rec.load_eraser("eraser.safetensors").report.attributes
        ('gender',)
    """
    remedy = "Give the file that erase saved."
    try:
        with safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if metadata.get("format") != FORMAT:
                raise InputError(f"{path} is not an eraser. {remedy}")
            tensors = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}. {remedy}") from error
    if metadata.get("version") != str(VERSION):
        raise InputError(f"{path} is a later version of {FORMAT}. Upgrade evenhand.")
    try:
        if metadata["weights_sha256"] != _digest(tensors):
            raise ValueError("its weights have changed")
        with torch.random.fork_rng([]):
            erasure = Erasure(len(tensors["offset"]), len(tensors.get("correction.0.bias", ())))
        erasure.load_state_dict(tensors)
        return Eraser(erasure, ErasureReport.from_dict(json.loads(metadata["report"])))
    except DAMAGE as error:
        fault = str(error).splitlines()[0]
        raise InputError(f"{path} is damaged ({fault}). Restore it, or fit it again.") from error


def _digest(tensors: dict[str, torch.Tensor]) -> str:
    ordered = (tensors[name].numpy().tobytes() for name in sorted(tensors))
    return hashlib.sha256(b"".join(ordered)).hexdigest()
