"""Terms for a table's features, and scikit-learn's boosted trees as a rule's own."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl

from evenhand.applying.additive import Split, Term
from evenhand.errors import InputError
from evenhand.groups.encoding import Distinct
from evenhand.groups.values import value_key
from evenhand.privacy import FEWEST_SHOWN

MOST_CATEGORIES = 50  # of a column; the rarest of the rest share one
MOST_DENSE_CELLS = 500_000_000

_NO_EDGE = 1e300  # a split that parts the missing from the rest


def terms_of(table: pl.DataFrame, numbers: Collection[str]) -> list[Term]:
    """A term for each number, and for each common value of any other column."""
    terms = [term for column in table for term in _terms(column, column.name in numbers)]
    if len(table) * len(terms) > MOST_DENSE_CELLS:
        raise InputError(
            f"{len(table):,} rows of {len(terms):,} encoded features are past the limit of "
            f"{MOST_DENSE_CELLS:,} cells. Give a sample, or fewer features."
        )
    return terms


def _terms(column: pl.Series, is_number: bool) -> Iterator[Term]:
    if is_number:
        yield Term(column.name)
        return
    distinct = Distinct.of(column)
    keys, place = np.unique(list(map(value_key, distinct.values)), return_inverse=True)
    counts = np.bincount(place, distinct.sizes())
    for at in np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]:
        if counts[at] >= FEWEST_SHOWN:
            yield Term(column.name, str(keys[at]))


def trees_of(model: Any, rounds: int | None = None) -> tuple[float, tuple[Split | float, ...]]:
    """A histogram gradient booster's starting value and first trees.

    scikit-learn has no public form of these, so a test holds them to the model's own predictions.
    """

    def tree(nodes: Any, at: int) -> Split | float:
        node = nodes[at]
        if node["is_leaf"]:
            return float(f"{node['value']:.8g}")
        low, high = tree(nodes, node["left"]), tree(nodes, node["right"])
        return Split(
            int(node["feature_idx"]),
            min(float(node["num_threshold"]), _NO_EDGE),
            bool(node["missing_go_to_left"]),
            low,
            high,
        )

    return float(model._baseline_prediction.item()), tuple(
        tree(each[0].nodes, 0) for each in model._predictors[:rounds]
    )
