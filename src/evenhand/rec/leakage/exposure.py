"""What each group is shown, and how widely lists spread over items and their providers."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from sklearn.preprocessing import normalize

from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.evaluation.metrics import mean_of
from evenhand.rec.leakage.views import count_matrix, label_matrix
from evenhand.results import Row
from evenhand.stats.arrays import Floats, share

MOST_CATEGORIES = 300
RESAMPLES = 400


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


def mix_rows(
    items: pl.DataFrame,
    sets: Mapping[str, Ragged],
    labels: Indices,
    names: tuple[str, ...],
    confidence: float,
) -> list[Row]:
    """For each set of items, the group whose mix of categories is surely furthest from the rest's.

    An item with two categories gives half to each, and the rarer categories count as one.
    """
    categories = label_matrix(items["category"].list.unique())[0]
    if categories.shape[1] < 3:  # the first column stands for none
        return []
    categories, rows = normalize(categories, "l1"), []
    # Of two groups, each is as far from the other.
    compared = range(len(names) if len(names) > 2 else 1)
    for source, chosen in sets.items():
        has_any = chosen.lengths > 0
        mixes = normalize(count_matrix(chosen, items.height) @ categories, "l1")[has_any]
        common = mixes[:, np.argsort(-np.ravel(mixes.sum(0)))[:MOST_CATEGORIES]].toarray()
        shares, own = np.column_stack([common, 1 - common.sum(1)]), labels[has_any]
        level = 1 - (1 - confidence) / len(compared)
        found = [
            {"source": source, "group": names[code]}
            | mix_distance(shares[own == code], shares[own != code], level)
            for code in compared
            if 1 < (own == code).sum() < len(own) - 1
        ]
        rows += sorted(found, key=lambda row: (row["low"], row["value"]))[-1:]
    return rows


def mix_distance(one: Floats, other: Floats, confidence: float) -> Row:
    """The total variation between two sets of users' mean shares.

    It cannot be further from the truth than the total variation of its own sampling error, which
    is simulated. So the interval holds even where there is no difference, and noise alone is seen.
    """
    value = float(np.abs(one.mean(0) - other.mean(0)).sum() / 2)
    covariance = np.cov(one.T) / len(one) + np.cov(other.T) / len(other)
    errors = np.random.default_rng(0).multivariate_normal(
        np.zeros(len(covariance)), covariance, RESAMPLES, check_valid="ignore", method="eigh"
    )
    margin = float(np.quantile(np.abs(errors).sum(1) / 2, confidence))
    return {"value": value, "low": max(value - margin, 0.0), "high": min(value + margin, 1.0)}


def reach_rows(items: pl.DataFrame, sets: Mapping[str, Ragged]) -> list[Row]:
    """How many of the items, and of their providers, each set reaches; and how unevenly."""
    owners = {"items": np.arange(items.height)}
    if "provider" in items.columns and items["provider"].count():
        owners["providers"] = (
            (items["provider"].rank("dense").cast(int) - 1).fill_null(-1).to_numpy()
        )
    rows = []
    for name, owner in owners.items():
        for source, chosen in sets.items():
            given = owner[chosen.values]
            counts = np.sort(np.bincount(given[given >= 0], minlength=owner.max() + 1))
            size, held = len(counts), share(np.cumsum(counts[::-1]), counts.sum())
            figures = {
                "offered": size,
                "coverage": np.count_nonzero(counts) / size,
                "top_tenth": float(held[(size - 1) // 10]),
                "gini": float((2 * held.sum() - 1) / size - 1),
            }
            rows.append({"of": name, "source": source, **figures})
    return rows
