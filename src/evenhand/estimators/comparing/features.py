"""A table's other columns as features, and as the finite numbers that every learner takes."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_into_dataframe
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from evenhand.counting.observations import NAME_CODES
from evenhand.errors import InputError
from evenhand.estimators.comparing.boosting import Boosting
from evenhand.groups.encoding import Distinct
from evenhand.groups.values import value_key
from evenhand.io.frames import as_text
from evenhand.io.numbers import holds_amounts, numbers_if_all, parse_numbers
from evenhand.io.validation import refuse_cells
from evenhand.messages import listing, message
from evenhand.options import choice
from evenhand.repairing.trees import MOST_CATEGORIES, MOST_DENSE_CELLS
from evenhand.stats.arrays import Ints, generator, totals
from evenhand.stats.proxies import NEARLY_THE_GROUP, auc_of_levels

_FOLDS, _MOST_LEVELS, _MOST_PAIRS, _FEWEST_MEMBERS = 3, 200, 5_000_000, 20
_NEARLY_THE_OUTCOME = 0.999  # an AUC
LEARNERS = {
    "boosting": Boosting,
    "logistic": lambda: LogisticRegression(max_iter=1000),
}


def default_learner(name: str) -> Pipeline:
    return Pipeline(
        [("encode", encoder()), ("learn", LEARNERS[choice("learner", name, LEARNERS)]())]
    )


def encoder() -> ColumnTransformer:
    """Scale numbers and mark where they were missing; give each common category a column."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        StandardScaler(),
    )
    categories = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=5,
        max_categories=MOST_CATEGORIES,
        sparse_output=False,
    )
    return ColumnTransformer([("numbers", numbers, _numeric)], remainder=categories)


def _numeric(X: Any) -> list[int]:
    if not is_into_dataframe(X):
        return list(range(X.shape[1]))
    dtypes = nw.from_native(X, eager_only=True).schema.dtypes()
    return [at for at, dtype in enumerate(dtypes) if dtype.is_numeric()]


def usable_features(
    table: pl.DataFrame, codes: Sequence[str], groups: pl.DataFrame, outcome: Ints, notes: list[str]
) -> pl.DataFrame:
    """The columns that a model may see. `notes` is told what became of each."""
    numbers: list[pl.Series] = []
    categories: list[pl.Series] = []
    useless, revealing, leaking = [], [], []
    memberships = [Distinct.of(each).places for each in groups]
    for column in table:
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            useless.append(column.name)
            continue
        cleaned = _as_category(column) if column.name in codes else _as_feature(column)
        distinct = cleaned.n_unique()
        names_people = cleaned.dtype == pl.String and distinct > max(
            len(table) / 2, MOST_CATEGORIES
        )
        if distinct < 2 or names_people or _numbers_rows(cleaned):
            useless.append(column.name)
        elif any(_gives_away(cleaned, each, NEARLY_THE_GROUP) for each in memberships):
            revealing.append(column.name)
        elif _gives_away(cleaned, outcome + 1, _NEARLY_THE_OUTCOME):
            leaking.append(column.name)
        else:
            (categories if cleaned.dtype == pl.String else numbers).append(cleaned)
    if not numbers and not categories:
        raise InputError("No column is left to predict from. Give a table that has the features.")
    width = len(numbers) + sum(min(each.n_unique(), MOST_CATEGORIES) for each in categories)
    if len(table) * width > MOST_DENSE_CELLS:
        raise InputError(
            f"{len(table):,} rows of {width:,} encoded features are past the limit of "
            f"{MOST_DENSE_CELLS:,} cells. Compare on a sample, or leave columns out with `ignore`."
        )
    for words, names in (
        ("Features read as numbers", [each.name for each in numbers]),
        ("Features read as categories", [each.name for each in categories]),
        ("Not used, being constant or different for almost everyone", useless),
        ("Not used, since they give a group away", revealing),
        ("Not used, since they give the outcome away", leaking),
    ):
        if names:
            notes.append(message("features", f"{words}: {listing(names, 30)}.", columns=names))
    return pl.DataFrame([*numbers, *categories])


def _numbers_rows(column: pl.Series) -> bool:
    """Whether it counts up by one from row to row."""
    return column.dtype.is_numeric() and bool((column.diff()[1:] == 1).fill_null(False).all())


def _gives_away(column: pl.Series, group: Ints, least_auc: float) -> bool:
    """Whether this feature alone tells some group from the rest. Group 0 is the unknown one."""
    level = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    if column.dtype.is_numeric() and level.max() > _MOST_LEVELS:
        level = (
            column.rank("min").fill_null(0).to_numpy().astype(np.int64)
            * _MOST_LEVELS
            // len(column)
        )
    if (level.max() + 1) * (group.max() + 1) > _MOST_PAIRS:
        return False
    shape = (_FOLDS, int(level.max()) + 1, int(group.max()) + 1)
    fold = generator(0).integers(_FOLDS, size=len(level))
    counts = totals(np.ravel_multi_index((fold, level, group), shape), np.ones(len(level)), *shape)[
        ..., 1:
    ]
    everyone = counts.sum(axis=2)
    return any(
        auc_of_levels(own, everyone - own)[0] >= least_auc
        for own in np.moveaxis(counts, 2, 0)
        if own.sum() >= _FEWEST_MEMBERS
    )


def _as_feature(column: pl.Series) -> pl.Series:
    column = column.to_physical() if column.dtype.is_temporal() else column
    if not holds_amounts(column):
        return _as_category(column)
    numbers = numbers_if_all(column)
    numbers = parse_numbers(numbers).fill_nan(None)
    refuse_cells(column, numbers.is_infinite(), "not a finite number like the rest", NAME_CODES)
    return numbers


def _as_category(column: pl.Series) -> pl.Series:
    text = as_text(column).fill_null("")
    if text.n_unique() > len(text) / 2:
        return text
    return text.replace_strict({value: value_key(value) for value in text.unique()})
