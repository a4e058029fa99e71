"""From a click log to a trained, checked and saved recommender."""

from pathlib import Path
from typing import Any

from evenhand.errors import InputError, RefusalError
from evenhand.io.paths import PathLike
from evenhand.options import MOST_SEED, number, whole_number
from evenhand.provenance import given_options
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.folders import as_log
from evenhand.rec.data.splits import Moment, Split, describe_test, split_log
from evenhand.rec.evaluation.evaluate import evaluate_network
from evenhand.rec.model import Recommender
from evenhand.rec.nn.network import choose_device
from evenhand.rec.output import CHECKPOINT
from evenhand.rec.results import TrainingReport
from evenhand.rec.settings import RECIPES, Recipe, Shape, choose_recipe
from evenhand.rec.store import check_folder, load
from evenhand.rec.training.finishing import audit_withheld, erase
from evenhand.rec.training.fitting import Fitting
from evenhand.rec.training.memberships import given_memberships, inferred_memberships
from evenhand.rec.training.withholding import draw_withholding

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

    FairRec (Wu et al. 2021) splits a user into a vector that holds the attribute and one that does
    not, and serves the second. It assumes that the attribute is known for some users.

    Args:
        log: A click log, or its folder.
        attribute: The column of the users table to keep out of the lists. It may be known for few
            users.
        recipe: `robust` (the default, given an attribute), `published` or `plain`.
        strength: More gives up more accuracy for less leakage.
        withhold: The share of users whose attribute training never sees, and on whom leakage is
            measured.
        test_from: Hold out everything from this time on. See `split_log` for the default.
        epochs: The most passes over the clicks; training stops sooner if validation stops
            improving.
        history: How many of a user's latest clicks are read.
        width: The length of the vectors.
        ids: Learn a vector for each item's id. By default, yes unless items are short-lived.
        word_vectors: Pretrained word vectors: a GloVe or fastText text file, or a table of word and
            vector.
        start: A plain model of this log. The robust recipe begins by training just that, so this
            skips most of the work. Its split, its withheld users and its network are taken as they
            are.
        out: A folder to save the model in. It holds a checkpoint meanwhile, and the same call
            resumes an interrupted run.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> rec.train(log, attribute="gender", epochs=1).recipe
        'robust'
    """
    options = given_options(train, locals())
    plan, place = choose_recipe(recipe, attribute, strength), choose_device(device)
    if not isinstance(start, Recommender | None):
        start = load(start)
    seed, epochs = whole_number("seed", seed, 0, MOST_SEED), whole_number("epochs", epochs, 1)
    history = whole_number("history", history, 1, MOST_HISTORY)
    withhold = number("withhold", withhold, 0, 1)
    if width not in range(8, MOST_WIDTH + 1, 8):
        raise InputError(f"`width` is {width}. Give a multiple of 8, up to {MOST_WIDTH}.")

    if start and (start.recipe != "plain" or plan.learning != RECIPES["plain"].learning):
        raise InputError(
            f"`start` takes a plain model, for the robust recipe; this is a {start.recipe} model, "
            f"for the {plan.name} recipe. Leave it out."
        )
    if out is not None:
        check_folder(out)
    log = as_log(log)
    split = _usable_split(log, start.test_from if start else test_from)
    withholding = draw_withholding(
        log, split, attribute, withhold, seed, start.withheld if start else ()
    )
    memberships, notes = None, list[str]()
    if withholding is not None and plan.uses_groups:
        teaching, notes = withholding.teaching()
        memberships = given_memberships(teaching)
        if plan.infer:
            memberships = inferred_memberships(log, split.trainable, teaching, seed)

    checkpoint = None if out is None else Path(out) / CHECKPOINT
    fitted = Fitting(
        log=log,
        split=split,
        recipe=plan,
        memberships=memberships,
        shape=start.network.shape
        if start
        else Shape(0, 0, 0, width=int(width), history=int(history)),
        ids=ids,
        word_vectors=word_vectors,
        start=start,
        epochs=epochs,
        seed=seed,
    ).run(place, checkpoint, progress)
    if fitted.resumed_after:
        notes.append(f"Training resumed from a checkpoint, after {fitted.resumed_after} epoch(s).")
    network, items = fitted.network, fitted.network.item_vectors(fitted.features)
    if plan.erase and memberships is not None:
        erase(network, items, log, split.trainable, memberships, seed)

    audit = None
    if withholding is not None:
        audit, more = audit_withheld(
            network, items, log, split.before_test, withholding, seed, progress
        )
        notes += more
    report = TrainingReport.of(
        {"epochs": fitted.epochs},
        recipe=plan.name,
        strength=float(strength),
        notes=tuple(notes),
        evaluation=evaluate_network(network, items, log, split, plan.name, attribute),
        audit=audit,
        origin=log.origin_of("rec train", [], options),
    )
    withheld = tuple(log.users["user"].filter(withholding.withheld)) if withholding else ()
    model = Recommender(
        network, fitted.vocabulary, attribute, split.test_from, withheld, seed, report
    )
    if checkpoint is not None:
        model.save(checkpoint.parent)
        checkpoint.unlink(missing_ok=True)
    return model


def _usable_split(log: ClickLog, test_from: Moment | None) -> Split:
    split = split_log(log, test_from)
    sizes = int(split.trainable.sum()), len(split.validation), len(split.test)
    if not all(sizes):
        raise RefusalError(
            f"Holding out {describe_test(split.test_from, log.dated)} leaves {sizes[0]:,} clicks "
            f"to train on, {sizes[1]:,} cases to validate on and {sizes[2]:,} to test on. Training "
            "needs some of each: give users with at least 3 clicks, or another `test_from`."
        )
    return split
