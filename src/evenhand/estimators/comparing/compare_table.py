"""`compare` on a table: its columns sorted into groups, outcome and features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.balance import NO_OUTCOME, balance_of, summed_balance
from evenhand.counting.labels import MISSING, YES, read_labels
from evenhand.counting.roles import Bins, Merges, Roles
from evenhand.errors import InputError
from evenhand.estimators.comparing.compare import compare
from evenhand.estimators.comparing.comparison import Comparison
from evenhand.estimators.comparing.features import default_learner, usable_features
from evenhand.estimators.comparing.methods import METHODS
from evenhand.groups.encoding import Distinct, encode_column
from evenhand.groups.grouping import UNKNOWN_VALUES, Grouping
from evenhand.groups.values import spelling, value_key
from evenhand.io.numbers import parse_numbers
from evenhand.io.reading import Reading
from evenhand.io.sources import open_table
from evenhand.io.validation import refuse_cells
from evenhand.messages import message, rows_are
from evenhand.options import several
from evenhand.provenance import Origin, given_options
from evenhand.stats.arrays import Ints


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
    bins: Bins | None = None,
    merge: Merges | None = None,
    drop_unlabelled: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    criterion: Any = ("independence", "separation"),
    tolerance: Any = None,
    confidence: float | None = 0.95,
    costs: Sequence[float] | None = None,
    budget: float | None = None,
    min_group: int | None = None,
    methods: str | Sequence[str] = METHODS,
    others: Mapping[str, Any] | None = None,
    test_size: float = 0.3,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Compare the repairs on a table, with a learner that is built to suit its columns.

    Every column that has no other role is a feature. The groups never are, and nor is a
    column that gives a group away.

    The options for columns are those of `audit`, and the rest are those of `compare`.

    Args:
        data: a path, a frame or a dict of columns.
        ignore: columns that a model must not see, such as an earlier model's score.
        categorical: columns of numbers that are codes, not amounts.
        learner: "boosting" or "logistic".
        id: the column that draws are keyed on.
        seed: fixes the split, and every method.

    Examples:
        >>> from evenhand.demos import adult
        >>> from evenhand.estimators import compare_table
        >>> options = {"groups": "sex", "label": "high_income", "methods": []}
        >>> compare_table(adult("test")[:2000], **options, id="person").held_out_rows
        600
    """
    asked = given_options(compare_table, locals() | {"others": None})
    estimator = default_learner(learner)
    named = {"groups": groups, "label": label, "positive": positive, "weight": weight}
    roles = Roles.of(named | {"unknown": unknown, "bins": bins, "merge": merge}, needs_model=False)
    if roles.label is None:
        raise InputError("Name the column of outcomes with `label`.")
    taken = [each for each in (*roles.groups, label, weight, id, *several(ignore)) if each]
    codes = several(categorical)
    reading = Reading(sheet, encoding)
    table, paths, remarks = open_table(
        data, required=[*taken, *codes], labels=[label], reading=reading
    )

    if table.is_empty():
        raise InputError("The table has no rows, so there is nothing to compare.")
    outcome = _outcomes(table[label], roles.positive, drop_unlabelled)
    notes = list(remarks)
    if dropped := int((outcome == MISSING).sum()):
        table, outcome = table.filter(outcome != MISSING), outcome[outcome != MISSING]
        text = f"{rows_are(dropped)} left out for a missing outcome, as asked."
        notes.append(message("dropped", text, rows=dropped))
    sensitive = _groups(table, roles.grouping)
    features = usable_features(table.drop(taken), codes, sensitive, notes)
    result = compare(
        estimator,
        features,
        outcome,
        sensitive_features=sensitive,
        sample_weight=_weights(table[weight]) if weight else None,
        ids=table[id] if id else None,
        random_state=seed,
        criterion=criterion,
        tolerance=tolerance,
        confidence=confidence,
        costs=costs,
        budget=budget,
        min_group=min_group,
        methods=methods,
        others=others,
        test_size=test_size,
        n_jobs=n_jobs,
        progress=progress,
    )

    yes = table[label].filter(outcome == YES)
    return replace(
        result,
        positive=" or ".join(roles.positive) or spelling(yes[0]),
        balance=summed_balance(
            [*filter(None, [result.balance]), balance_of(0, remarks, **{NO_OUTCOME: dropped})]
        ),
        notes=(*notes, *result.notes),
        origin=Origin.of(paths, (), reading).through(
            "compare", {"groups": list(roles.groups), "label": label} | asked
        ),
    )


def _outcomes(column: pl.Series, positive: tuple[str, ...], drop_unlabelled: bool) -> Ints:
    values, places = Distinct.of(column)
    outcome = np.array(read_labels(values, positive, column=column.name, option="positive"))[places]
    if not drop_unlabelled:
        remedy = "If the rest can stand for the rows with no outcome, pass `drop_unlabelled`."
        refuse_cells(column, pl.Series(outcome == MISSING), "missing", remedy)
    return outcome


def _groups(table: pl.DataFrame, grouping: Grouping) -> pl.DataFrame:
    """The group columns, cut and merged, with null for unknown."""
    columns = {}
    for name in grouping.columns:
        column = table[name]
        if name in grouping.bins:
            column = parse_numbers(column)
            refuse_cells(table[name], column.is_infinite(), "not a number for `bins` to cut")
        names, codes = encode_column(column, grouping)
        # An estimator would take a real group of such a name for the unknown one.
        names = [repr(each) if value_key(each) in UNKNOWN_VALUES else each for each in names]
        columns[name] = pl.Series([*names, None], dtype=pl.String).gather(codes)
    return pl.DataFrame(columns)


def _weights(column: pl.Series) -> pl.Series:
    weights = parse_numbers(column)
    usable = (weights.is_finite() & (weights >= 0)).fill_null(False)
    refuse_cells(column, ~usable, "not a weight of 0 or more")
    return weights
