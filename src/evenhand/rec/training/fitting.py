"""Running a recipe's stages, from a new network or from a plain model's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.splits import Split
from evenhand.rec.data.vocabulary import ItemFeatures, Vocabulary
from evenhand.rec.evaluation.evaluate import validator
from evenhand.rec.model import Recommender
from evenhand.rec.nn.network import Network
from evenhand.rec.settings import Recipe, Shape
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.checkpoints import Checkpoint, fingerprint
from evenhand.rec.training.loop import Loop, Stage
from evenhand.rec.training.memberships import Memberships
from evenhand.rec.training.preparing import items_last, new_network
from evenhand.results import Row

LEARNING_RATE, PATIENCE = 6e-3, 2
REFINING_RATE, REFINING_EPOCHS, REFINING_CLICKS = 1.5e-3, 4, 200


@dataclass(frozen=True, eq=False)
class Fitted:
    network: Network
    vocabulary: Vocabulary
    features: ItemFeatures
    epochs: list[Row]
    resumed_after: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitting:
    """Everything that decides the weights."""

    log: ClickLog
    split: Split
    recipe: Recipe
    memberships: Memberships | None
    shape: Shape
    ids: bool | None
    word_vectors: Any
    start: Recommender | None
    epochs: int
    seed: int

    def run(self, device: torch.device, checkpoint_path: Path | None, progress: bool) -> Fitted:
        """Train, and leave the caller's random state as it was."""
        with torch.random.fork_rng(range(torch.cuda.device_count() * (device.type == "cuda"))):
            stages = self._stages()
            vocabulary, network = self._untrained(stages[0].sampler)
            features = vocabulary.features(self.log, network.shape.item_vector_width)
            checkpoint = None
            if checkpoint_path is not None:
                checkpoint = Checkpoint(checkpoint_path, self._fingerprint(network, features))
            record = checkpoint.epochs() if checkpoint else []
            resumed_after = len(record)
            loop = Loop(
                features=features,
                memberships=self.memberships,
                validate=validator(self.log, features, self.split.validation),
                seed=self.seed,
                checkpoint=checkpoint,
                progress=progress,
                record=record,
            )
            for stage in stages[1:] if self.start else stages:
                loop.run(network.to(device), stage)
        return Fitted(network, vocabulary, features, record, resumed_after)

    def _stages(self) -> list[Stage]:
        dealt = self.log, self.split.trainable, self.shape.history
        learning = Stage(
            name="learning",
            losses=self.recipe.learning,
            sampler=Sampler(*dealt),
            rate=LEARNING_RATE,
            epochs=self.epochs,
            patience=PATIENCE,
        )
        if self.recipe.refining is None:
            return [learning]
        # No early stop: validation would favour the epoch in which the penalty had done least.
        refining = Stage(
            name="refining",
            losses=self.recipe.refining,
            sampler=Sampler(*dealt, recent=REFINING_CLICKS),
            rate=REFINING_RATE,
            epochs=REFINING_EPOCHS,
            patience=None,
        )
        return [learning, refining]

    def _untrained(self, sampler: Sampler) -> tuple[Vocabulary, Network]:
        torch.manual_seed(self.seed)
        decomposed = any(losses.decomposed for losses in self.recipe.stages)
        shape = replace(self.shape, decomposed=decomposed)
        if self.start:
            vocabulary, network = self.start.vocabulary, Network(shape)
            network.load_state_dict(self.start.network.state_dict(), strict=False)
        else:
            ids = items_last(self.log, self.split) if self.ids is None else self.ids
            vocabulary, network = new_network(
                self.log, sampler, shape, ids=ids, word_vectors=self.word_vectors
            )
        if network.related is not None and not self.recipe.learning.decomposed:
            # u_b joins a u_d that is already trained, so it starts as a small correction.
            torch.nn.init.constant_(network.related.exit.weight, 0.1)
        return vocabulary, network

    def _fingerprint(self, network: Network, features: ItemFeatures) -> str:
        log, labels = self.log, self.memberships.labels if self.memberships else None
        arrays = [log.clicks.values, log.clicks.offsets, log.times, log.impressions.shown.values]
        arrays += [features.words.values, features.categories.values, features.ids]
        options = self.recipe, self.seed, self.epochs, self.split.test_from, network.shape
        return fingerprint(
            options, [*arrays, features.vectors, labels, *network.state_dict().values()]
        )
