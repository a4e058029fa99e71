"""What an attacker is shown of each user."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from evenhand.rec.data.ragged import Ragged
from evenhand.rec.data.visits import Visits
from evenhand.rec.data.vocabulary import flat, numbered, title_words
from evenhand.rec.evaluation.ranking import Vectors

COMPONENTS = 64
MOST_CLICKS = 500  # of a history that is described


@dataclass(frozen=True, eq=False)
class View:
    """The same visits in two forms, each with rows of about unit length."""

    visits: Visits
    full: Any  # for the linear attacker; it may be sparse
    compact: Vectors  # for the others
    hidden: int  # the network's units
    steps: int  # and how long it learns


def count_matrix(rows: Ragged, columns: int) -> Any:
    """Count the values in each row, as a sparse matrix."""
    ones = np.ones(len(rows.values), np.float32)
    return sparse.csr_matrix((ones, (rows.rows, rows.values)), (len(rows), columns))


def label_matrix(lists: pl.Series) -> tuple[Any, list[str]]:
    """Turn each item's words or categories into a sparse row. Column 0 stands for none."""
    names = flat(lists).unique().sort().to_list()
    return count_matrix(numbered(lists, names), len(names) + 1), names


class ItemDescriber:
    """Describes a set of items by their ids, their categories and the words in their titles."""

    def __init__(self, items: pl.DataFrame) -> None:
        self.categories = label_matrix(items["category"])[0][:, 1:]
        words = label_matrix(title_words(items["title"]))[0]
        self.words = TfidfTransformer().fit_transform(words)

    def __call__(self, lists: Ragged, *, words: bool = True) -> Any:
        counts = count_matrix(lists, self.words.shape[0])
        parts = [counts, counts @ self.categories, *([counts @ self.words] if words else [])]
        parts = [normalize(part.sqrt()) for part in parts if part.shape[1]]
        return sparse.hstack(parts, "csr", np.float32)


def list_view(visits: Visits, features: Any) -> View:
    """What lists leak is mostly in which items they hold, so their network is a small one."""
    features = features[:, np.flatnonzero(np.bincount(np.concatenate([features.indices, [0]])))]
    latest = features[np.flatnonzero(visits.latest)]
    axes = randomized_svd(latest, min(COMPONENTS, *latest.shape), n_iter=2, random_state=0)[2]
    return View(visits, features, _unit_rows(features @ axes.T), hidden=64, steps=100)


def vector_view(visits: Visits, vectors: Vectors) -> View:
    """Show the vectors whitened, so that no faint direction can hide."""
    centred = vectors.astype(np.float64) - vectors.mean(0, dtype=np.float64)
    standard = centred / np.maximum(centred.std(0), 1e-30)
    variances, axes = np.linalg.eigh(standard.T @ standard)
    kept = variances >= 1e-8 * variances[-1]
    whitened = _unit_rows(standard @ (axes[:, kept] / np.sqrt(variances[kept] + 1e-30)))
    return View(visits, whitened, whitened, hidden=256, steps=400)


def _unit_rows(values: Any) -> Vectors:
    centred = values - values.mean(0)
    length = np.sqrt(np.square(centred).sum() / len(centred))
    # What is left of identical rows is rounding error, which must not be magnified.
    return np.asarray(centred / length if length > 1e-5 else 0 * centred, np.float32)
