"""`compare` on a table: its columns sorted into groups, outcome and features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.data.answers import MISSING, YES, read_answers
from evenhand.data.checks import several
from evenhand.data.grouping import NOT_A_NUMBER, as_text, spelling, value_key
from evenhand.data.numbers import numbers_if_all, parse_numbers
from evenhand.data.origin import Origin, changed_arguments
from evenhand.data.roles import Roles
from evenhand.data.sources import open_table
from evenhand.errors import InputError, listing
from evenhand.estimators.comparing import compare
from evenhand.estimators.comparison import Comparison
from evenhand.estimators.encoding import MOST_CATEGORIES, default_learner
from evenhand.estimators.inputs import MOST_DENSE_CELLS

_FEWEST_AMOUNTS = 12
_MOSTLY = 0.9


def compare_table(
    data: Any,
    *,
    groups: str | Sequence[str],
    label: str,
    positive: object = None,
    ignore: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    learner: str = "boosting",
    id: str | None = None,
    weight: str | None = None,
    unknown: object = None,
    bins: Mapping[str, Sequence[float]] | None = None,
    merge: Mapping[str, Mapping[str, Sequence[object]]] | None = None,
    drop_unlabelled: bool = False,
    sheet: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Compare the repairs on a table, with a learner that is built to suit its columns.

    Every column that has no other role is a feature. The groups never are.

    Args:
        data: a path, a frame or a dict of columns.
        ignore: columns that a model must not see, such as an earlier model's score.
        categorical: columns of numbers that are codes, not amounts.
        learner: "boosting" or "logistic".
        id: the column that draws are keyed on.
        groups, label, positive, weight, unknown, bins, merge, drop_unlabelled, sheet:
            as for `audit`.
        seed: fixes the split, and every method.
        **options: the rest, as for `compare`.
    """
    asked = changed_arguments(compare_table, locals())
    estimator = default_learner(learner)
    named = {"groups": groups, "label": label, "positive": positive, "weight": weight}
    # Roles asks what a model gave, which here is still to come.
    roles = Roles.of(named | {"unknown": unknown, "bins": bins, "merge": merge, "score": "\0"})
    if roles.label is None:
        raise InputError("Name the column of outcomes with `label`.")
    taken = [each for each in (*roles.groups, label, weight, id, *several(ignore)) if each]
    codes = several(categorical)
    table, paths, remarks = open_table(data, required=[*taken, *codes], sheet=sheet)

    if table.is_empty():
        raise InputError("The table has no rows, so there is nothing to compare.")
    outcome = _outcomes(table[label], roles, drop_unlabelled)
    notes = list(remarks)
    if dropped := int((outcome == MISSING).sum()):
        table, outcome = table.filter(outcome != MISSING), outcome[outcome != MISSING]
        notes.append(f"{dropped:,} rows with no outcome were left out.")
    features = _features(table.drop(taken), codes, notes)
    result = compare(
        estimator,
        features,
        outcome,
        sensitive_features=_groups(table, roles),
        sample_weight=_weights(table[weight]) if weight else None,
        ids=table[id] if id else None,
        random_state=seed,
        **options,
    )
    cited = {k: v for k, v in result.origin.options.items() if k != "random_state"}
    yes = table[label].filter(outcome == YES)
    return replace(
        result,
        positive=" or ".join(roles.positive) or spelling(yes[0]),
        notes=(*notes, *result.notes),
        origin=Origin.of(paths, (), sheet).through(
            "compare", {"groups": list(roles.groups), "label": label} | asked | cited
        ),
    )


def _outcomes(column: pl.Series, roles: Roles, drop_unlabelled: bool) -> Any:
    text = as_text(column).fill_null("")
    values = text.unique()
    answers = read_answers(values.to_list(), roles.positive, column=column.name, option="positive")
    outcome = text.replace_strict(values, answers, return_dtype=pl.Int8).to_numpy()
    if len(missing := np.flatnonzero(outcome == MISSING)) and not drop_unlabelled:
        raise InputError(
            f"{len(missing):,} rows have no outcome in {column.name!r}, first at row "
            f"{missing[0] + 1:,}. If the rest can stand for them, pass `drop_unlabelled`."
        )
    return outcome


def _groups(table: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """The group columns, cut and merged, with null for unknown."""
    grouping, columns = roles.grouping, []
    for name in roles.groups:
        column = table[name]
        if name in roles.bins:
            numbers = nw.from_native(parse_numbers(column).to_frame())
            column = numbers.select(grouping.expression(name)).to_native().to_series()
            _refuse(table[name], column == NOT_A_NUMBER, "not a number, so `bins` cannot cut it")
        text = as_text(column).fill_null("")
        names = {value: grouping.part(name, value) for value in text.unique()}
        columns.append(text.replace_strict(names, return_dtype=pl.String).alias(name))
    return pl.DataFrame(columns)


def _weights(column: pl.Series) -> pl.Series:
    weights = parse_numbers(column)
    usable = (weights.is_finite() & (weights >= 0)).fill_null(False)
    _refuse(column, ~usable, "not a weight of 0 or more")
    return weights


def _features(table: pl.DataFrame, codes: Sequence[str], notes: list[str]) -> pl.DataFrame:
    numbers: list[pl.Series] = []
    categories: list[pl.Series] = []
    useless = []
    for column in table:
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            useless.append(column.name)
            continue
        cleaned = _as_category(column) if column.name in codes else _as_feature(column)
        distinct = cleaned.n_unique()
        names_people = cleaned.dtype == pl.String and distinct > max(
            len(table) / 2, MOST_CATEGORIES
        )
        if distinct < 2 or names_people:
            useless.append(column.name)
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
    ):
        notes += [f"{words}: {listing(names, 30)}."] if names else []
    return pl.DataFrame([*numbers, *categories])


def _as_feature(column: pl.Series) -> pl.Series:
    column = numbers_if_all(column)
    if column.dtype.is_temporal():
        column = column.to_physical()
    if column.dtype == pl.String and column.n_unique() > _FEWEST_AMOUNTS:
        # One slip in a column of amounts must not turn it into categories.
        parsed = parse_numbers(column)
        if parsed.is_finite().sum() >= _MOSTLY * parsed.count():
            what = (
                "not a number like the rest (if they are codes, name the column in `categorical`)"
            )
            _refuse(column, parsed.is_infinite(), what)
    if not column.dtype.is_numeric():
        return _as_category(column)
    numbers = column.cast(pl.Float64).fill_nan(None)
    _refuse(column, numbers.is_infinite(), "infinite")
    return numbers


def _as_category(column: pl.Series) -> pl.Series:
    text = as_text(column).fill_null("")
    if text.n_unique() > len(text) / 2:
        return text
    return text.replace_strict({value: value_key(value) for value in text.unique()})


def _refuse(column: pl.Series, faulty: pl.Series, what: str) -> None:
    if len(rows := faulty.arg_true()):
        raise InputError(
            f"Column {column.name!r} has {column[rows[0]]!r} at row {rows[0] + 1:,}, which is "
            f"{what}. Correct it{f', and {len(rows) - 1:,} more like it' if len(rows) > 1 else ''}."
        )
