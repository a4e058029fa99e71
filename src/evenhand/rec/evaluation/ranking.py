"""Scores, ranks and top items from user and item vectors, a bounded block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenhand.rec.data.ragged import Indices, Ragged, spans

Vectors = NDArray[np.float32]

BLOCK_SCORES = 2**25
_PILE = 64


MOST_K = 10_000


@dataclass(frozen=True, eq=False)
class Ranks:
    """Where each clicked item stands among its case's candidates."""

    above: Ragged  # candidates that score higher; one row for each case
    tied: Indices  # candidates that score the same, itself included; 0 if it was not a candidate


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The items that may be recommended: all of a log's, or those in `rows`."""

    vectors: Vectors
    rows: Indices | None = None

    def best(self, users: Vectors, k: int, hidden: Ragged | None) -> tuple[Ragged, Vectors]:
        if self.rows is None:
            return top_items(users, self.vectors, k, hidden)
        hidden = None if hidden is None else hidden.places_among(self.rows)
        lists, scores = top_items(users, self.vectors, k, hidden)
        return Ragged(self.rows[lists.values], lists.offsets), scores


def popularity_vectors(counts: Indices, users: int) -> tuple[Vectors, Vectors]:
    """Return user and item vectors that rank by clicks, alike for everyone."""
    return np.ones((users, 1), np.float32), counts.astype(np.float32)[:, None]


def top_items(
    users: Vectors, items: Vectors, k: int, hidden: Ragged | None = None
) -> tuple[Ragged, Vectors]:
    """Return each user's best `k` items that are not `hidden`, best first, and their scores."""
    k = min(k, len(items))
    found, values = np.empty((len(users), k), np.int64), np.empty((len(users), k), np.float32)
    for rows, scores in _score_blocks(users, items, hidden):
        columns = _best_of_piles(scores, k) if 3 * k * _PILE < scores.shape[1] else _best(scores, k)
        best = np.take_along_axis(scores, columns, 1)
        order = np.lexsort((columns, -best))
        found[rows] = np.take_along_axis(columns, order, 1)
        values[rows] = np.take_along_axis(best, order, 1)
    real = values > -np.inf
    return Ragged.of_lengths(found[real], real.sum(1)), values[real]


def catalogue_ranks(users: Vectors, items: Vectors, clicked: Ragged, hidden: Ragged) -> Ranks:
    """Rank clicks among all the items that are not hidden."""
    above, tied = np.zeros((2, len(clicked.values)), np.int64)
    for rows, scores in _score_blocks(users, items, hidden):
        for click in range(clicked.offsets[rows[0]], clicked.offsets[rows[-1] + 1]):
            row = scores[clicked.rows[click] - rows[0]]
            if (own := row[clicked.values[click]]) > -np.inf:
                above[click] = np.count_nonzero(row > own)
                tied[click] = np.count_nonzero(row == own)
    return Ranks(Ragged(above, clicked.offsets), tied)


def list_ranks(lists: Ragged, clicked: Ragged) -> Ranks:
    """Find clicks in lists that are already in order."""
    places = clicked.places_in(lists)
    return Ranks(Ragged(np.maximum(places, 0), clicked.offsets), (places >= 0).astype(np.int64))


def shown_scores(users: Vectors, items: Vectors, shown: Ragged) -> Ragged:
    """Score the items in each user's row."""
    scores = np.empty(len(shown.values), np.float32)
    for part in spans(len(scores), 2**14):
        own, offered = users[shown.rows[part]], items[shown.values[part]]
        scores[part] = np.einsum("ij,ij->i", own, offered)
    return Ragged(scores, shown.offsets)


def impression_ranks(scores: Ragged, clicked: NDArray[np.bool_]) -> Ranks:
    """Rank clicks among the scores in their own row."""
    # Complex numbers sort by their real part, then their imaginary part.
    keys = scores.rows - 1j * scores.values.astype(np.float64)
    ordered = np.sort(keys)
    first, last = (np.searchsorted(ordered, keys[clicked], side) for side in ("left", "right"))
    rows = scores.rows[clicked]
    return Ranks(Ragged.of_rows(first - scores.offsets[rows], rows, len(scores)), last - first)


def _score_blocks(
    users: Vectors, items: Vectors, hidden: Ragged | None
) -> Iterator[tuple[Indices, Vectors]]:
    """Yield rows of users and their scores, padded with -inf to whole piles, in one buffer."""
    width = -(-len(items) // _PILE) * _PILE
    size = max(1, BLOCK_SCORES // width)
    block = np.full((min(size, len(users)), width), -np.inf, np.float32)
    for rows in spans(len(users), size):
        scores = block[: len(rows)]
        np.matmul(users[rows], items.T, out=scores[:, : len(items)])
        if hidden is not None:
            seen = hidden.take(rows)
            scores[seen.rows, seen.values] = -np.inf
        yield rows, scores


def _best_of_piles(scores: Vectors, k: int) -> Indices:
    """Deal the items into piles: the best `k` all lie in the `k` piles with the best tops."""
    piles = scores.shape[1] // _PILE
    tops = scores.reshape(len(scores), _PILE, piles).max(1)
    columns = (_best(tops, k)[:, :, None] + piles * np.arange(_PILE)).reshape(len(scores), -1)
    return np.take_along_axis(columns, _best(np.take_along_axis(scores, columns, 1), k), 1)


def _best(scores: Vectors, k: int) -> Indices:
    return np.argpartition(scores, -k, axis=1)[:, -k:]
