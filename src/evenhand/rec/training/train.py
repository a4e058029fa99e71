"""From a click log to a trained, checked and saved recommender."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from evenhand.errors import InputError, RefusalError
from evenhand.io.paths import PathLike
from evenhand.messages import quantity
from evenhand.options import MOST_SEED, number, whole_number
from evenhand.provenance import given_options
from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.folders import as_log
from evenhand.rec.data.splits import Moment, Split, describe_test, split_log
from evenhand.rec.evaluation.evaluate import evaluate_network
from evenhand.rec.model import Lineage, Recommender
from evenhand.rec.nn.network import choose_device
from evenhand.rec.output import CHECKPOINT
from evenhand.rec.results import TrainingReport
from evenhand.rec.settings import Recipe, Shape, choose_recipe
from evenhand.rec.store import check_folder, load
from evenhand.rec.training.finishing import audit_withheld, end_with_erasure
from evenhand.rec.training.fitting import Fitted, Fitting
from evenhand.rec.training.memberships import memberships_of
from evenhand.rec.training.preparing import learns_ids
from evenhand.rec.training.starting import (
    Start,
    check_unchanged,
    kept_aim,
    split_after,
    start_from,
    still_withheld,
)
from evenhand.rec.training.withholding import (
    WITHHOLD,
    Withholding,
    attribute_names,
    draw_withholding,
)

MOST_HISTORY, MOST_WIDTH = 500, 512


def train(
    log: ClickLog | PathLike,
    *,
    attribute: str | Sequence[str] | None = None,
    recipe: str | Recipe | None = None,
    strength: float | None = None,
    seed: int = 0,
    withhold: float | None = None,
    test_from: Moment | None = None,
    final: bool = False,
    epochs: int = 10,
    history: int | None = None,
    width: int | None = None,
    ids: bool | None = None,
    word_vectors: Any = None,
    start: Recommender | PathLike | None = None,
    out: PathLike | None = None,
    keep_u_b: bool = False,
    brief: bool = False,
    device: str = "cpu",
    progress: bool = True,
) -> Recommender:
    """Train a recommender, and check it on held-out clicks and on withheld users.

    FairRec (Wu et al. 2021) splits a user into a vector that holds the attribute and one that does
    not, and serves the second. It assumes that the attribute is known for some users.

    Args:
        log: A click log, or its folder.
        attribute: The column of the users table to keep out of the lists, or several. It may be
            known for few users.
        recipe: `robust` (the default, given an attribute), `published` or `plain`.
        strength: More gives up more accuracy for less leakage. 1 unless given.
        withhold: The share of users whose attribute training never sees, and on whom leakage is
            measured. Half unless given.
        test_from: Hold out everything from this time on. See `split_log` for the default.
        final: After the test, go on to learn every click, the held-out ones too.
        epochs: The most passes over the clicks; training stops sooner if validation stops
            improving.
        history: How many of a user's latest clicks are read. 50 unless given.
        width: The length of the vectors. 64 unless given.
        ids: Learn a vector for each item's id. By default, yes unless items are short-lived.
        word_vectors: Pretrained word vectors: a GloVe or fastText text file, or a table of word and
            vector.
        start: A model to carry on from, on this log or on one with newer clicks. Its recipe,
            strength, attributes and size are kept unless others are given.
        out: A folder to save the model in. It holds a checkpoint meanwhile, and the same call
            resumes an interrupted run.
        keep_u_b: Also save the encoder of u_b, which is built to reveal the attribute.
        brief: Attack only the top 10 and the vectors, in a third of the time.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> rec.train(log, attribute="gender", epochs=1).recipe
        'robust'
    """
    options = given_options(train, locals())
    place, attributes = choose_device(device), attribute_names(attribute)
    seed, epochs = whole_number("seed", seed, 0, MOST_SEED), whole_number("epochs", epochs, 1)
    withhold = None if withhold is None else number("withhold", withhold, 0, 1)
    shape, already = _shape(history, width), None
    if start is not None:
        start = start if isinstance(start, Recommender) else load(start)
        check_unchanged(start, word_vectors, history=history, width=width, ids=ids)
        shape, already = start.network.shape, still_withheld(start, withhold)
        recipe, attributes, strength = kept_aim(start, recipe, attributes, strength)

    strength = 1.0 if strength is None else strength
    plan = choose_recipe(recipe, attributes, strength)
    if out is not None:
        check_folder(out)

    log, notes = as_log(log), list[str]()
    split = split_after(start, log, test_from) if start else split_log(log, test_from)
    _check_usable(split, log)
    share = WITHHOLD if withhold is None else withhold
    withholding = draw_withholding(log, split.trainable > 0, attributes, share, seed, already)
    teaching = withholding.teaching(notes) if plan.uses_groups else []

    fit = partial(_fit, withholding=withholding, teaching=teaching, place=place, progress=progress)

    fitting = Fitting(
        log=log,
        split=split,
        recipe=plan,
        shape=shape,
        ids=shape.ids > 0 if start else learns_ids(log, split, ids, notes),
        word_vectors=word_vectors,
        start=start_from(start, log, split) if start else None,
        epochs=epochs,
        seed=seed,
    )
    checkpoint = None if out is None else Path(out) / CHECKPOINT
    fitted = fit(fitting, checkpoint)
    if fitted.resumed_after:
        after = quantity(fitted.resumed_after, "epoch")
        notes.append(f"Training resumed from a checkpoint, after {after}.")
    first = attributes[0] if attributes else None
    evaluation = evaluate_network(fitted.network, fitted.items, log, split, plan.name, first)
    record = fitted.epochs
    if final:
        fitting = _on_every_click(fitting, fitted)
        split, fitted = fitting.split, fit(fitting, None)
        record = [*record, *fitted.epochs]

    panels = withholding.panels(seed, notes)
    audits = audit_withheld(fitted, log, split.before_test, panels, brief, seed, progress)
    report = TrainingReport.of(
        {"epochs": record},
        recipe=plan.name,
        strength=float(strength),
        final=final,
        notes=tuple(notes),
        evaluation=evaluation,
        audit=audits[0] if audits else None,
        other_audits={each.attribute: each for each in audits[1:]},
        origin=log.origin_of("rec train", [], options),
    )
    lineage = Lineage(
        until=float(log.times.max()),
        clicks=len(log.times),
        after=split.after,
        withhold=start.lineage.withhold if start and already is not None else share,
        has_seen_groups=plan.uses_groups or bool(start and start.lineage.has_seen_groups),
    )
    withheld = already or tuple(log.users["user"].filter(withholding.withheld))
    model = Recommender(
        fitted.network,
        fitted.vocabulary,
        attributes,
        split.test_from,
        withheld,
        seed,
        report,
        lineage,
    )
    if checkpoint is not None:
        model.save(checkpoint.parent, keep_u_b=keep_u_b)
        checkpoint.unlink(missing_ok=True)
    return model


def _fit(
    fitting: Fitting,
    checkpoint: Path | None,
    withholding: Withholding,
    teaching: Sequence[UserGroups],
    place: torch.device,
    progress: bool,
) -> Fitted:
    log, known, plan, seed = fitting.log, fitting.split.trainable, fitting.recipe, fitting.seed
    memberships = memberships_of(log, known, teaching, plan.infer, seed) if teaching else None
    fitted = replace(fitting, memberships=memberships).run(place, checkpoint, progress)
    if plan.erase and memberships is not None:
        # A fit can hide the very vectors that it saw, so it sees none that will judge it.
        earlier = np.minimum(known, fitting.split.before_test - withholding.withheld).clip(0)
        end_with_erasure(fitted, log, earlier, memberships, plan.correction, seed)
    return fitted


def _on_every_click(fitting: Fitting, tested: Fitted) -> Fitting:
    """Go on from the tested model, with nothing held out."""
    log = fitting.log
    split = split_log(log, test_from=np.nextafter(float(log.times.max()), np.inf))
    return replace(
        fitting,
        split=replace(split, trainable=log.clicks.lengths),
        shape=tested.network.shape,
        start=Start(
            tested.network, tested.vocabulary, fitting.recipe.uses_groups, is_same_log=False
        ),
        final=True,
    )


def _shape(history: int | None, width: int | None) -> Shape:
    history = (
        Shape.history if history is None else whole_number("history", history, 1, MOST_HISTORY)
    )
    if width is not None and width not in range(8, MOST_WIDTH + 1, 8):
        raise InputError(f"`width` is {width}. Give a multiple of 8, up to {MOST_WIDTH}.")
    return Shape(0, 0, 0, width=int(width or Shape.width), history=history)


def _check_usable(split: Split, log: ClickLog) -> None:
    sizes = int(split.trainable.sum()), len(split.validation), len(split.test)
    if not all(sizes):
        raise RefusalError(
            f"Holding out {describe_test(split.test_from, log.dated)} leaves {sizes[0]:,} clicks "
            f"to train on, {sizes[1]:,} cases to validate on and {sizes[2]:,} to test on. Training "
            "needs some of each: give users with at least 3 clicks, or another `test_from`."
        )
