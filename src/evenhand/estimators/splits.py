"""Scores that a learner gives to rows it was not trained on."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from evenhand.errors import InputError
from evenhand.estimators.inputs import Sample
from evenhand.options import number, whole_number
from evenhand.stats.arrays import Floats, Ints

Split = tuple[Ints, Ints]  # the rows to train on, and those to judge on

HELD_OUT = 1 / 3


def splits_of(cv: Any, sample: Sample, seed: int) -> list[Split]:
    """Read `cv`: a share to hold out, a number of folds, or scikit-learn's splitters and lists."""
    rows = np.arange(len(sample))
    if isinstance(cv, Integral):
        folds = whole_number("cv", cv, 2, len(sample))
        fold = _places(sample, seed) % folds
        splits = [(rows[fold != each], rows[fold == each]) for each in range(folds)]
    elif isinstance(cv, Real):
        share, place = number("cv", cv, 0, 1, ends=False), _places(sample, seed)
        held = np.floor((place + 1) * share) > np.floor(place * share)
        # Every group is judged, however small, so that no group is new to the rule later.
        first = np.unique(sample.codes, return_index=True)[1]
        held |= np.isin(place, place[first[~np.isin(sample.codes[first], sample.codes[held])]])
        splits = [(rows[~held], rows[held])]
    elif hasattr(cv, "split"):
        splits = _keeping_people_whole(_run_splitter(cv, sample), sample, seed)
    else:  # these count the caller's rows, among which some may have had no weight
        splits = [
            (rows[np.isin(sample.positions, train)], rows[np.isin(sample.positions, test)])
            for train, test in check_cv(cv).split()
        ]
        splits = _keeping_people_whole(splits, sample, seed)
    _check(splits, sample)
    return splits


def out_of_sample[Model](
    sample: Sample,
    splits: list[Split],
    fit: Callable[[Sample], Model],
    score: Callable[[Model, Sample], Floats],
) -> tuple[Model, Sample, Floats]:
    """Return the model to keep, the rows judged, and their scores along the last axis.

    With one split, the model is the very one that gave the scores. With several, it is refitted on
    every row, and the folds' scores stand in for its own.
    """
    scores = []
    for train, held in splits:
        model = fit(sample.take(train))
        scores.append(score(model, sample.take(held)))
    judged = sample.take(np.concatenate([held for _, held in splits]))
    return model if len(splits) == 1 else fit(sample), judged, np.concatenate(scores, axis=-1)


def _run_splitter(cv: Any, sample: Sample) -> list[Split]:
    if not splits_by_group(cv):
        return list(cv.split(sample.X, sample.y))
    groups = sample.fit_params.get("groups", sample.ids)
    if groups is None:
        raise InputError(
            f"{type(cv).__name__} needs to know which rows go together. Pass `ids` or `groups` to "
            "`fit`."
        )
    return list(cv.split(sample.X, sample.y, np.asarray(groups)))


def splits_by_group(cv: Any) -> bool:
    return hasattr(cv, "split") and bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _keeping_people_whole(splits: list[Split], sample: Sample, seed: int) -> list[Split]:
    """Send all of a person's rows wherever the splitter sent one of them, chosen at random."""
    if sample.persons is None:
        return splits
    order = np.random.default_rng(seed).permutation(len(sample))
    _, first, person = np.unique(sample.persons[order], return_index=True, return_inverse=True)
    leader = order[first][person][np.argsort(order)]
    return [
        (np.flatnonzero(np.isin(leader, train)), np.flatnonzero(np.isin(leader, held)))
        for train, held in splits
    ]


def _places(sample: Sample, seed: int) -> Ints:
    """Number people by group and label, at random within each, so that dealing them is fair."""
    first = person = np.arange(len(sample))
    if sample.persons is not None:
        _, first, person = np.unique(sample.persons, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first))
    return np.argsort(shuffled[np.argsort(sample.cells[first[shuffled]], kind="stable")])[person]


def _check(splits: list[Split], sample: Sample) -> None:
    if not splits:
        raise InputError("`cv` gives no splits. Give a share to hold out, or a number of folds.")
    held = np.concatenate([each for _, each in splits])
    if np.bincount(held).max(initial=0) > 1 or any(np.isin(*each).any() for each in splits):
        raise InputError(
            "`cv` must hold each row out at most once, and never train on a row that it holds "
            "out. Use KFold, or one split."
        )
    for part in (held, *(train for train, _ in splits)):
        if len(np.unique(sample.labels[part])) < len(sample.classes):
            raise InputError(
                f"There are too few rows ({len(sample):,}) for every part of `cv` to hold every "
                "class. Give more rows, or change `cv`."
            )
