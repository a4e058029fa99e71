"""Terms for a table's features, and scikit-learn's boosted trees as a rule's own."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from evenhand.applying.additive import Split, Term
from evenhand.applying.scale import Scale
from evenhand.applying.usual import Usual
from evenhand.counting.labels import NO_KEYS, YES_KEYS
from evenhand.errors import InputError
from evenhand.groups.encoding import Distinct
from evenhand.groups.values import value_key
from evenhand.privacy import FEWEST_SHOWN

MOST_CATEGORIES = 50  # of a column; the rarest of the rest share one
MOST_DENSE_CELLS = 500_000_000

_NO_EDGE = 1e300  # a split that parts the missing from the rest


def terms_of(table: pl.DataFrame, numbers: Collection[str], *, baseline: bool) -> list[Term]:
    """A term for each number, and for each common value of any other column.

    With a `baseline`, or where there are only two, the commonest value has none. A rare or an
    unseen value then counts as that one, and not as something that no one had.
    """
    terms = []
    for column in table:
        own = [Term(column.name)] if column.name in numbers else _common(column)[0]
        terms += own[1:] if len(own) == 2 or (baseline and len(own) > 2) else own
    if len(table) * len(terms) > MOST_DENSE_CELLS:
        raise InputError(
            f"{len(table):,} rows of {len(terms):,} encoded features are past the limit of "
            f"{MOST_DENSE_CELLS:,} cells. Give a sample, or fewer features."
        )
    return terms


def usual_of(table: pl.DataFrame, terms: Sequence[Term]) -> dict[str, Usual]:
    """What each of the terms' columns is like, for a rule to hold later batches to."""
    usual = {}
    for name, is_number in {each.column: each.value is None for each in terms}.items():
        if not is_number:
            common, share = _common(table[name])
            if keys := tuple(key for each in common for key in each.keys if key):
                usual[name] = Usual(round(share, 2), keys)
            continue
        values = table[name].drop_nulls().drop_nans().to_numpy()
        scale = Scale.of_scores(values, np.ones(len(values))) if len(values) else None
        usual[name] = Usual(round(len(values) / len(table), 2), scale=scale)
    return usual


def _common(column: pl.Series) -> tuple[list[Term], float]:
    """A term for each common value, commonest first; and the share with one that is not blank."""
    distinct = Distinct.of(column)
    keys, place = np.unique(list(map(value_key, distinct.values)), return_inverse=True)
    counts = np.bincount(place, distinct.sizes())
    order = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    order, filled = order[counts[order] >= FEWEST_SHOWN], set(keys.tolist()) - {""}
    # Codes such as 0, 1 and 2, or N and S, are no yes and no.
    is_yes_or_no = len(filled) == 2 and filled & YES_KEYS and filled & NO_KEYS
    synonyms = {key: each for each in (YES_KEYS, NO_KEYS) for key in each} if is_yes_or_no else {}
    terms = [
        Term(column.name, key, tuple(sorted(synonyms.get(key, frozenset()) - {key})))
        for key in keys[order].tolist()
    ]
    return terms, float(counts[order][keys[order] != ""].sum() / len(column))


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
