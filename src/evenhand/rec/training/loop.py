"""The training loop that every recipe uses."""

import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from evenhand.errors import RefusalError
from evenhand.progress import progress_bar
from evenhand.rec.data.vocabulary import ItemFeatures
from evenhand.rec.nn.network import Network
from evenhand.rec.settings import Losses
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.checkpoints import Checkpoint
from evenhand.rec.training.memberships import Memberships
from evenhand.rec.training.objective import TrainingLoss
from evenhand.rec.training.seeding import seed_torch
from evenhand.results import Row

WEIGHT_DECAY = 0.05
AVERAGING = 5  # the running mean of the weights leans on about the latest fifth of the steps


@dataclass(frozen=True)
class Stage:
    name: str
    losses: Losses
    sampler: Sampler
    rate: float
    epochs: int
    patience: int | None = None  # None: run every epoch, and keep the last


@dataclass(kw_only=True)
class Loop:
    """Runs stages in turn. What is validated and kept is a running mean of the weights."""

    features: ItemFeatures
    memberships: Memberships | None
    validate: Callable[[Network], float] | None
    seed: int
    device: torch.device
    checkpoint: Checkpoint | None
    progress: bool
    record: list[Row]  # one row for each epoch so far, those before an interruption included

    def run(self, network: Network, stage: Stage) -> None:
        """Train `network` in place, carrying on from the checkpoint if it is of this stage."""
        self._reseed(stage, 0)
        objective = TrainingLoss(stage.losses, network.shape.width, self.memberships)
        live, mean = deepcopy(network), deepcopy(network)
        modules = nn.ModuleDict({"live": live, "mean": mean, "best": network, "heads": objective})
        modules.to(self.device)
        optimiser = torch.optim.AdamW(
            [*live.parameters(), *objective.parameters()],
            lr=stage.rate,
            betas=(0.9, 0.98),
            weight_decay=WEIGHT_DECAY,
            fused=True,
        )
        scores = [row["validation"] for row in self.record if row["stage"] == stage.name]
        if scores and self.checkpoint:
            self.checkpoint.restore(modules, optimiser)

        with progress_bar(self.progress) as bar:
            task = bar.add_task("", total=stage.sampler.steps)
            while not _finished(scores, stage):
                started, epoch = time.perf_counter(), len(scores) + 1
                status = f", validation {scores[-1]:.3f}" if scores and self.validate else ""
                bar.reset(task, description=f"{stage.name.capitalize()}: epoch {epoch}{status}")
                loss = self._epoch(stage, epoch, modules, optimiser, lambda: bar.advance(task))
                scores.append(self.validate(mean) if self.validate else math.nan)
                if stage.patience is None or scores[-1] > max(scores[:-1], default=-np.inf):
                    network.load_state_dict(mean.state_dict())
                figures = {"loss": loss, "validation": scores[-1]}
                seconds = time.perf_counter() - started
                self.record.append(
                    {"stage": stage.name, "epoch": epoch, **figures, "seconds": seconds}
                )
                if self.checkpoint:
                    self.checkpoint.save(modules, optimiser, self.record)

    def _epoch(
        self,
        stage: Stage,
        epoch: int,
        modules: nn.ModuleDict,
        optimiser: torch.optim.Optimizer,
        advance: Callable[[], None],
    ) -> float:
        live, mean = modules["live"], modules["mean"]
        assert isinstance(live, Network)
        live.train()
        losses = []
        batches = stage.sampler.epoch(self._reseed(stage, epoch))
        for step, batch in enumerate(batches, (epoch - 1) * stage.sampler.steps):
            loss = modules["heads"](live, live.items(self.features, batch.items), batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            with torch.no_grad():
                for kept, current in zip(mean.parameters(), live.parameters(), strict=True):
                    kept.lerp_(current, AVERAGING / (step + AVERAGING))
            losses.append(loss.detach())
            advance()
        if not (mean_loss := torch.stack(losses).mean()).isfinite():
            raise RefusalError(f"The loss was not finite in epoch {epoch}. Lower `strength`.")
        return float(mean_loss)

    def _reseed(self, stage: Stage, epoch: int) -> np.random.Generator:
        """Seed each epoch by itself, so that a resumed run draws what an unbroken one would."""
        random = np.random.default_rng([self.seed, epoch, *stage.name.encode()])
        seed_torch(int(random.integers(2**63)), self.device)
        return random


def _finished(scores: list[float], stage: Stage) -> bool:
    if len(scores) >= stage.epochs:
        return True
    if stage.patience is None or not scores:
        return False
    return len(scores) - 1 - int(np.argmax(scores)) >= stage.patience
