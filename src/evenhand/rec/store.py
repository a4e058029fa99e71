"""A model on disk: a folder of JSON and safetensors. Nothing in it is code."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
import safetensors.torch
import torch

from evenhand.errors import InputError
from evenhand.io.destinations import replacing
from evenhand.io.documents import DAMAGE, json_text, read_document
from evenhand.io.paths import PathLike
from evenhand.io.writing.tables import write_table
from evenhand.rec.data.vocabulary import Vocabulary
from evenhand.rec.model import Lineage, Recommender
from evenhand.rec.nn.network import Network, choose_device
from evenhand.rec.output import CHECKPOINT, DESCRIPTION, WEIGHTS, WITHHELD
from evenhand.rec.results import TrainingReport
from evenhand.rec.settings import Shape
from evenhand.schema import checked

FORMAT, VERSION = "evenhand.recommender", 2


class _Description(msgspec.Struct):
    attributes: list[str]
    lineage: Lineage
    seed: int
    test_from: float | None
    shape: Shape
    withheld: list[str]
    vocabulary: Vocabulary
    vocabulary_sha256: str | None = None


def check_folder(folder: PathLike) -> None:
    """Refuse a place where saving would fail, or would write over anything but a model."""
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A model is a folder: choose another name.")
    if not folder.parent.is_dir():
        raise InputError(f"Cannot write {folder}: there is no folder {folder.parent}. Create it.")
    if taken := [name for name in (DESCRIPTION, WEIGHTS, WITHHELD) if (folder / name).exists()]:
        try:
            read_document(folder / DESCRIPTION, {FORMAT: VERSION})
        except InputError:
            raise InputError(
                f"{folder} has a {taken[0]} that is not part of a model that this evenhand can "
                "read. Choose another folder."
            ) from None


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Choose another.") from error


def stored_tensors(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}


def save(model: Recommender, folder: PathLike, keep_u_b: bool) -> None:
    check_folder(folder)
    folder = Path(folder)
    shape = replace(model.network.shape, decomposed=model.network.shape.decomposed and keep_u_b)
    tensors = model.network.state_dict()
    kept = {name: tensors[name] for name in tensors if keep_u_b or not name.startswith("related.")}
    weights = safetensors.torch.save(stored_tensors(kept))
    document = {
        "format": FORMAT,
        "version": VERSION,
        "attributes": model.attributes,
        "lineage": asdict(model.lineage),
        "seed": int(model.seed),
        "test_from": model.test_from,
        "shape": asdict(shape),
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "report": model.report.to_dict(),
        "withheld": model.withheld,
        "vocabulary": asdict(model.vocabulary),
        "vocabulary_sha256": _digest(model.vocabulary),
    }
    make_folder(folder)
    # All three are written in full before any takes its place.
    with (
        replacing(folder / WITHHELD) as users_file,
        replacing(folder / WEIGHTS) as weights_file,
        replacing(folder / DESCRIPTION) as description_file,
    ):
        write_table(pl.DataFrame({"user": model.withheld}, {"user": pl.String}), users_file)
        weights_file.write_bytes(weights)
        description_file.write_text(json_text(document), encoding="utf-8")


def load(folder: PathLike, device: str = "cpu") -> Recommender:
    """Open a saved recommender. Its files are only data: opening one runs no code.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> model.save("model")
        >>> rec.load("model").recipe
        'plain'
    """
    folder, place = Path(folder), choose_device(device)
    if not (folder / DESCRIPTION).is_file():
        if (folder / CHECKPOINT).is_file():
            raise InputError(f"Training of {folder} has not finished. Run it again to resume it.")
        raise InputError(f"There is no model in {folder}. Give the folder that training saved.")
    document = read_document(folder / DESCRIPTION, {FORMAT: VERSION})
    try:
        model = _restored(document, (folder / WEIGHTS).read_bytes())
    except (OSError, *DAMAGE) as error:
        reason = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise InputError(
            f"The model in {folder} is damaged ({reason}). Restore it, or train it again."
        ) from error
    model.network.to(place)
    return replace(model, folder=folder)


def _restored(document: dict[str, Any], weights: bytes) -> Recommender:
    if hashlib.sha256(weights).hexdigest() != document["weights_sha256"]:
        raise ValueError(f"{WEIGHTS} is not the file that {DESCRIPTION} was saved with")
    tensors = safetensors.torch.load(weights)
    if document["version"] == 1:
        document, tensors = _from_version_1(document, tensors)
    saved: _Description = checked(document, _Description, "the model")
    shape, vocabulary = saved.shape, Vocabulary(**document["vocabulary"])
    if saved.vocabulary_sha256 not in (None, _digest(vocabulary)):  # 0.1.0 saved none
        raise ValueError("the vocabulary is not the one that the weights were trained with")
    sizes = len(vocabulary.words), len(vocabulary.categories), len(vocabulary.ids)
    if sizes != (shape.words, shape.categories, shape.ids):
        raise ValueError("the vocabulary does not fit the network")
    with torch.random.fork_rng([]):
        network = Network(shape)
    network.load_state_dict(tensors)
    return Recommender(
        network=network.eval(),
        vocabulary=vocabulary,
        attributes=tuple(saved.attributes),
        lineage=saved.lineage,
        test_from=document["test_from"],
        withheld=tuple(document["withheld"]),
        seed=document["seed"],
        report=TrainingReport.from_dict(document["report"]),
    )


def _from_version_1(
    document: dict[str, Any], tensors: dict[str, torch.Tensor]
) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    added = {
        "attributes": [] if document["attribute"] is None else [document["attribute"]],
        "lineage": {"has_seen_groups": document["report"]["recipe"] != "plain"},
    }
    renamed = {name.replace("erasure_", "erasure."): each for name, each in tensors.items()}
    return document | added, renamed


def _digest(vocabulary: Vocabulary) -> str:
    return hashlib.sha256(json_text(asdict(vocabulary)).encode()).hexdigest()
