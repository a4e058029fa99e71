"""Running a recipe's stages, from a new network or from an earlier model's."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.splits import Split
from evenhand.rec.data.vocabulary import ItemFeatures, Vocabulary
from evenhand.rec.evaluation.evaluate import validator
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.nn.erasure import Erasure
from evenhand.rec.nn.network import Network
from evenhand.rec.settings import RECIPES, Recipe, Shape
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.checkpoints import Checkpoint, fingerprint
from evenhand.rec.training.loop import Loop, Stage
from evenhand.rec.training.memberships import Memberships
from evenhand.rec.training.preparing import grown_network, new_network
from evenhand.rec.training.seeding import seeded
from evenhand.rec.training.starting import Start
from evenhand.results import Row

LEARNING_RATE, PATIENCE = 6e-3, 2
REFINING_RATE, REFINING_EPOCHS, REFINING_CLICKS = 3e-3, 8, 200
FINAL_RATE, FINAL_EPOCHS = 1.5e-3, 2


@dataclass(frozen=True, eq=False)
class Fitted:
    network: Network
    vocabulary: Vocabulary
    features: ItemFeatures
    epochs: list[Row]
    resumed_after: int
    plain: Network | None  # the network before anything was kept out, if there was such a time

    @cached_property
    def items(self) -> Vectors:
        return self.network.item_vectors(self.features)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitting:
    """Everything that decides the weights."""

    log: ClickLog
    split: Split
    recipe: Recipe
    memberships: Memberships | None = None
    shape: Shape
    ids: bool
    word_vectors: Any
    start: Start | None
    epochs: int
    seed: int
    final: bool = False  # a last, short stage on every click, with nothing to validate on

    def run(self, device: torch.device, checkpoint_path: Path | None, progress: bool) -> Fitted:
        """Train, and leave the caller's random state as it was."""
        with seeded(self.seed, device):
            stages = self._stages()
            vocabulary, network = self._untrained(self._every_click)
            features = vocabulary.features(self.log, network.shape.item_vector_width)
            checkpoint = None
            if checkpoint_path is not None:
                checkpoint = Checkpoint(checkpoint_path, self._fingerprint(network, features))
            record = checkpoint.epochs() if checkpoint else []
            resumed_after = len(record)
            loop = Loop(
                features=features,
                memberships=self.memberships,
                validate=None
                if self.final
                else validator(self.log, features, self.split.validation),
                seed=self.seed,
                device=device,
                checkpoint=checkpoint,
                progress=progress,
                record=record,
            )
            plain = None
            for stage in stages:
                # A resumed run has only the weights of the stage that it had reached.
                is_new = all(row["stage"] != stage.name for row in record)
                if stage.name == "refining" and is_new and self._is_plain_so_far():
                    plain = deepcopy(network)
                loop.run(network, stage)
        return Fitted(network, vocabulary, features, record, resumed_after, plain)

    def _is_plain_so_far(self) -> bool:
        has_hidden = self.start is not None and self.start.has_hidden
        return self.recipe.learning == RECIPES["plain"].learning and not has_hidden

    @cached_property
    def _every_click(self) -> Sampler:
        return Sampler(self.log, self.split.trainable, self.shape.history)

    @cached_property
    def _recent_clicks(self) -> Sampler:
        return Sampler(self.log, self.split.trainable, self.shape.history, REFINING_CLICKS)

    def _stages(self) -> list[Stage]:
        start, recipe = self.start, self.recipe
        if self.final:
            recent = self._recent_clicks
            return [Stage("final fitting", recipe.stages[-1], recent, FINAL_RATE, FINAL_EPOCHS)]
        rate = REFINING_RATE if start else LEARNING_RATE
        learning = Stage(
            "learning", recipe.learning, self._every_click, rate, self.epochs, PATIENCE
        )
        if recipe.refining is None:
            return [learning]
        # No early stop: validation would favour the epoch in which the penalty had done least.
        recent = self._recent_clicks
        refining = Stage("refining", recipe.refining, recent, REFINING_RATE, REFINING_EPOCHS)
        if start and start.has_hidden:  # learning without the penalty would undo its work
            return [replace(refining, epochs=min(self.epochs, REFINING_EPOCHS))]
        is_learnt = start and start.is_same_log and self._is_plain_so_far()
        return [refining] if is_learnt else [learning, refining]

    def _untrained(self, sampler: Sampler) -> tuple[Vocabulary, Network]:
        decomposed = any(losses.decomposed for losses in self.recipe.stages)
        shape = replace(self.shape, decomposed=decomposed, erasure_units=0)
        if self.start:
            vocabulary, network = grown_network(self.log, sampler, shape, self.start, self.ids)
            network.erasure = Erasure(shape.width, 0)
        else:
            vocabulary, network = new_network(
                self.log, sampler, shape, ids=self.ids, word_vectors=self.word_vectors
            )
        joins_later = self.start or not self.recipe.learning.decomposed
        has_own = self.start and self.start.network.related is not None
        if network.related is not None and joins_later and not has_own:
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
