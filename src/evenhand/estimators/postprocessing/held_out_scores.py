"""A learner's scores on rows it has not seen, as the table that `repair` and `calibrate` take."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl
from sklearn.frozen import FrozenEstimator

from evenhand.applying.applier import Applier
from evenhand.applying.group_rule import GroupRule
from evenhand.errors import InputError
from evenhand.estimators.inputs import Sample
from evenhand.estimators.learners import fit_learner, fresh, score, split_pipeline
from evenhand.estimators.sensitive_features import Groups
from evenhand.estimators.splits import out_of_sample, splits_of
from evenhand.stats.arrays import Floats, Ints

SCORE = "score"


def is_frozen(learner: Any) -> bool:
    """Whether nothing in the learner is left to fit."""
    head, last = split_pipeline(learner)
    steps = [] if head is None else [step for _, step in head.steps]
    if isinstance(last, FrozenEstimator) and not all(isinstance(s, FrozenEstimator) for s in steps):
        raise InputError(
            "The last step of this Pipeline is frozen and others are not, so its inputs would "
            "change under it. Wrap the whole fitted Pipeline in FrozenEstimator."
        )
    return isinstance(last, FrozenEstimator)


def held_out_scores(
    learner: Any, sample: Sample, cv: Any, positive: Any, seed: int
) -> tuple[Any, Sample, Floats]:
    """Fit the learner, unless it is frozen. Return it, the rows to judge on, and their scores."""

    def scores(model: Any, part: Sample) -> Floats:
        return score(model, part.X, positive, sensitive_features=part.groups.table(part.codes))

    return held_out(learner, sample, cv, scores, seed)


def held_out(
    learner: Any, sample: Sample, cv: Any, scores: Callable[[Any, Sample], Floats], seed: int
) -> tuple[Any, Sample, Floats]:
    """The same, for whatever `scores` gives along its last axis."""
    if is_frozen(learner):
        return learner, sample, scores(learner, sample)
    splits = splits_of(cv, sample, seed)
    return out_of_sample(
        sample, splits, lambda part: fit_learner(fresh(learner, seed), part, seed), scores
    )


def score_table(groups: Groups, codes: Ints, scores: Floats) -> pl.DataFrame:
    """The groups under their own column names, so that a saved policy fits the user's files."""
    if SCORE in map(str.lower, groups.columns):
        raise InputError(f"A group column cannot be named {SCORE!r}. Rename it.")
    return groups.table(codes).with_columns(pl.Series(SCORE, scores))


def class_table(groups: Groups, codes: Ints, chances: Floats) -> pl.DataFrame:
    """The same, with a column for each class in order: score_0, score_1 and so on."""
    return groups.table(codes).with_columns(
        pl.Series(f"{SCORE}_{at}", each) for at, each in enumerate(chances)
    )


def fitting_table(judged: Sample, positive: int, scores: Floats) -> tuple[pl.DataFrame, Any]:
    """Return the table, and the options that say what its columns are."""
    columns, options = judged.outcome_columns(positive)
    table = score_table(judged.groups, judged.codes, scores).with_columns(columns)
    return table, options | {"groups": list(judged.groups.columns), "score": SCORE}


def on_own_scores(rule: GroupRule, table: pl.DataFrame) -> Floats:
    """Apply a rule to the scores of the learner it was fitted with, which are on its scale."""
    return Applier(replace(rule, scale=None), SCORE).values(table)[0]
