"""From a click log to a trained, checked and saved recommender."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from evenhand.data.storage import PathLike
from evenhand.data.tables import build_tables
from evenhand.errors import InputError, RefusalError
from evenhand.rec.evaluation import evaluate_network, validator
from evenhand.rec.groups import read_groups
from evenhand.rec.log import ClickLog
from evenhand.rec.model import Recommender
from evenhand.rec.nn.network import Network, choose_device
from evenhand.rec.options import check_count, check_seed
from evenhand.rec.output import CHECKPOINT
from evenhand.rec.readers.folders import as_log
from evenhand.rec.results import TrainingReport
from evenhand.rec.settings import RECIPES, Recipe, Shape, choose_recipe
from evenhand.rec.splits import Moment, Split, describe_test, split_log
from evenhand.rec.store import check_folder, load
from evenhand.rec.training import finishing, preparing
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.checkpoints import Checkpoint, fingerprint
from evenhand.rec.training.loop import Loop, Stage
from evenhand.rec.training.memberships import given_memberships, inferred_memberships

LEARNING_RATE, PATIENCE = 6e-3, 2
REFINING_RATE, REFINING_EPOCHS, REFINING_CLICKS = 1.5e-3, 4, 200
LI = True
MOST_HISTORY, MOST_WIDTH = 500, 512


def train(
    log: ClickLog | PathLike,
    *,
    attribute: str | None = None,
    recipe: str | Recipe | None = None,
    strength: float = 1.0,
    seed: int = 0,
    withhold: float = 0.5,
    test_from: Moment | None = None,
    epochs: int = 10,
    history: int = 50,
    width: int = 64,
    ids: bool | None = None,
    word_vectors: Any = None,
    start: Recommender | PathLike | None = None,
    out: PathLike | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Recommender:
    """Train a recommender, and check it on held-out clicks and on withheld users.

    Parameters
    ----------
    log
        A click log, or its folder.
    attribute
        The column of the users table to keep out of the lists. It may be known for few users.
    recipe
        `robust` (the default, given an attribute), `published` or `plain`.
    strength
        More gives up more accuracy for less leakage.
    withhold
        The share of users whose attribute training never sees, and on whom leakage is measured.
    test_from
        Hold out everything from this time on. See `split_log` for the default.
    epochs
        The most passes over the clicks; training stops sooner if validation stops improving.
    history, width
        How many of a user's latest clicks are read, and the length of the vectors.
    ids
        Learn a vector for each item's id. By default, yes unless items are short-lived.
    word_vectors
        Pretrained word vectors: a GloVe or fastText text file, or a table of word and vector.
    start
        A plain model of this log. The robust recipe begins by training just that, so this skips
        most of the work. Its split, its withheld users and its network are taken as they are.
    out
        A folder to save the model in. It holds a checkpoint meanwhile, and the same call resumes
        an interrupted run.
    """
    plan, place = choose_recipe(recipe, attribute, strength), choose_device(device)
    if not isinstance(start, Recommender | None):
        start = load(start)
    _check_options(plan, start, seed, withhold, epochs, history, width)
    if out is not None:
        check_folder(out)
    log = as_log(log)
    split = _usable_split(log, start.test_from if start else test_from)
    notes: list[str] = []

    groups = memberships = None
    withheld = np.zeros(log.users.height, bool)
    if attribute is not None:
        groups = read_groups(log.users, attribute)
        active = groups.among(split.trainable > 0)
        withheld = active.sample(np.rint(withhold * active.sizes).astype(np.int64), seed)
        if start and start.withheld:
            withheld = log.users["user"].is_in(start.withheld).to_numpy()
        if plan.uses_groups:
            teaching, notes = preparing.teaching_groups(active.among(~withheld), attribute)
            memberships = given_memberships(teaching)
            if plan.infer:
                memberships = inferred_memberships(log, split.trainable, teaching, seed)

    with torch.random.fork_rng([place] if place.type == "cuda" else []):
        torch.manual_seed(seed)
        shape = start.network.shape if start else Shape(0, 0, 0, width=width, history=history)
        shape = replace(shape, decomposed=any(losses.decomposed for losses in plan.stages))
        stages = _stages(plan, log, split, shape.history, epochs)
        if start:
            vocabulary, network, stages = start.vocabulary, Network(shape), stages[1:]
            network.load_state_dict(start.network.state_dict(), strict=False)
        else:
            ids = preparing.items_last(log, split) if ids is None else ids
            vocabulary, network = preparing.new_network(
                log, stages[0].sampler, shape, ids=ids, word_vectors=word_vectors
            )
        if network.related is not None and not plan.learning.decomposed:
            # u_b joins a u_d that is already trained, so it starts as a small correction.
            torch.nn.init.constant_(network.related.exit.weight, 0.1)
        features = vocabulary.features(log, network.shape.item_vector_width)

        checkpoint = None
        if out is not None:
            options = plan, seed, epochs, split.test_from, network.shape, vocabulary
            data = [log.clicks.values, log.clicks.offsets, log.times, log.impressions.shown.values]
            data += [features.words.values, features.categories.values, features.vectors]
            data += [memberships and memberships.labels, *network.state_dict().values()]
            checkpoint = Checkpoint(Path(out) / CHECKPOINT, fingerprint(options, data))
        record = checkpoint.epochs() if checkpoint else []
        if record:
            notes.append(f"Training resumed from a checkpoint, after {len(record)} epoch(s).")
        loop = Loop(
            features=features,
            memberships=memberships,
            validate=validator(log, features, split.validation),
            seed=seed,
            checkpoint=checkpoint,
            progress=progress,
            record=record,
        )
        for stage in stages:
            loop.run(network.to(place), stage)

    items = network.item_vectors(features)
    if plan.erase and memberships is not None:
        finishing.erase(network, items, log, split.trainable, memberships, seed)
    audit = None
    if groups is not None and attribute is not None:
        audit, more = finishing.audit_withheld(
            network,
            items,
            log,
            split.before_test,
            groups.among(withheld),
            attribute=attribute,
            seed=seed,
            progress=progress,
        )
        notes += more
    report = TrainingReport(
        recipe=plan.name,
        strength=float(strength),
        notes=tuple(notes),
        evaluation=evaluate_network(network, items, log, split, plan.name, attribute),
        audit=audit,
        **build_tables(TrainingReport, {"epochs": record}),
    )
    withheld_ids = tuple(log.users["user"].filter(withheld))
    model = Recommender(network, vocabulary, attribute, split.test_from, withheld_ids, seed, report)
    if out is not None:
        model.save(out)
        (Path(out) / CHECKPOINT).unlink(missing_ok=True)
    return model


def _check_options(
    plan: Recipe,
    start: Recommender | None,
    seed: int,
    withhold: float,
    epochs: int,
    history: int,
    width: int,
) -> None:
    check_seed(seed)
    check_count("epochs", epochs)
    check_count("history", history, MOST_HISTORY)
    if width not in range(8, MOST_WIDTH + 1, 8):
        raise InputError(f"`width` is {width}. Give a multiple of 8, up to {MOST_WIDTH}.")
    if not 0 <= withhold <= 1:
        raise InputError(f"`withhold` is {withhold}. Give a share from 0 to 1, such as 0.5.")
    if start and (start.recipe != "plain" or plan.learning != RECIPES["plain"].learning):
        raise InputError(
            f"`start` takes a plain model, for the robust recipe; this is a {start.recipe} model, "
            f"for the {plan.name} recipe. Leave it out."
        )


def _usable_split(log: ClickLog, test_from: Moment | None) -> Split:
    split = split_log(log, test_from)
    sizes = int(split.trainable.sum()), len(split.validation), len(split.test)
    if not all(sizes):
        raise RefusalError(
            f"Holding out {describe_test(split.test_from, log.dated)} leaves {sizes[0]:,} clicks to "
            f"train on, {sizes[1]:,} cases to validate on and {sizes[2]:,} to test on. Training "
            "needs some of each: give users with at least 3 clicks, or another `test_from`."
        )
    return split


def _stages(plan: Recipe, log: ClickLog, split: Split, history: int, epochs: int) -> list[Stage]:
    stages = [
        Stage(
            name="learning",
            losses=plan.learning,
            sampler=Sampler(log, split.trainable, history),
            rate=LEARNING_RATE,
            epochs=epochs,
            patience=PATIENCE,
            learn_items=True,
        )
    ]
    if plan.refining:
        # No early stop: validation would favour the epoch in which the penalty had done least.
        refining = Stage(
            name="refining",
            losses=plan.refining,
            sampler=Sampler(log, split.trainable, history, recent=REFINING_CLICKS),
            rate=REFINING_RATE,
            epochs=REFINING_EPOCHS,
            patience=None,
            learn_items=LI,
        )
        stages.append(refining)
    return stages
