"""`compare` on a table: its columns sorted into groups, outcome and features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenhand.counting.roles import Bins, Merges
from evenhand.estimators.comparing.compare import compare
from evenhand.estimators.comparing.comparison import Comparison
from evenhand.estimators.comparing.features import default_learner
from evenhand.estimators.comparing.methods import METHODS
from evenhand.estimators.tables import TrainingTable
from evenhand.provenance import given_options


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
    estimator, table = default_learner(learner), TrainingTable.of(data, locals())
    result = compare(
        estimator,
        table.features,
        table.outcome,
        **table.arguments,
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
    return table.cited_in(replace(result, positive=table.positive), "compare", asked)
