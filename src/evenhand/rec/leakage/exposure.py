"""How much of each category each group is shown."""

import numpy as np
import polars as pl

from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.evaluation.metrics import mean_of
from evenhand.rec.leakage.views import count_matrix, label_matrix
from evenhand.results import Row
from evenhand.stats.arrays import share

MOST_CATEGORIES = 300


def exposure_rows(
    items: pl.DataFrame,
    lists: Ragged,
    histories: Ragged,
    labels: Indices,
    names: tuple[str, ...],
    confidence: float,
) -> tuple[list[Row], list[str]]:
    """Average, over each group's users, the share of their list and of their clicks in a category.

    An item with two categories counts in both.
    """
    categories, titles = label_matrix(items["category"].list.unique())
    shown, clicked = (
        (count_matrix(each, items.height) @ categories[:, 1:]).tocsc()
        for each in (lists, histories)
    )
    volume = np.asarray(shown.sum(0) + clicked.sum(0)).ravel()
    present = np.argsort(-volume, kind="stable")[: np.count_nonzero(volume)]
    members = [np.flatnonzero(labels == code) for code in range(len(names))]
    rows = []
    for column in np.sort(present[:MOST_CATEGORIES]):
        of_list = share(shown[:, column].toarray().ravel(), lists.lengths)
        of_clicks = share(clicked[:, column].toarray().ravel(), histories.lengths)
        rows += [
            {"category": titles[column], "group": name}
            | mean_of(of_list[users], users, confidence)
            | {"clicked": mean_of(of_clicks[users], users, confidence).get("value")}
            for name, users in zip(names, members, strict=True)
        ]
    note = f"Exposure covers the {MOST_CATEGORIES} commonest of {len(present):,} categories."
    return rows, [note] if len(present) > MOST_CATEGORIES else []
