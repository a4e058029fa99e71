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
from evenhand.rec.data.vocabulary import flat, numbered, title_words
from evenhand.rec.evaluation.ranking import Vectors

COMPONENTS = 64


@dataclass(frozen=True, eq=False)
class View:
    """The same users in two forms, each with rows of about unit length."""

    full: Any  # for the linear attacker; it may be sparse
    compact: Vectors  # for the others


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

    def __call__(self, lists: Ragged) -> Any:
        counts = count_matrix(lists, self.words.shape[0])
        parts = [counts, counts @ self.categories, counts @ self.words]
        return sparse.hstack([normalize(part.sqrt()) for part in parts if part.shape[1]], "csr")


def list_view(features: Any) -> View:
    features = features[:, np.union1d(features.indices, [0])]
    components = min(COMPONENTS, *features.shape)
    axes, scales, _ = randomized_svd(features, components, n_iter=2, random_state=0)
    return View(features, _unit_rows(axes * scales))


def vector_view(vectors: Vectors) -> View:
    """Show the vectors standardised and also whitened, so that no faint direction can hide."""
    centred = vectors.astype(np.float64) - vectors.mean(0, dtype=np.float64)
    standard = centred / np.maximum(centred.std(0), 1e-30)
    axes, scales, _ = np.linalg.svd(standard, full_matrices=False)
    both = np.hstack([_unit_rows(standard), _unit_rows(axes[:, scales > 1e-4 * scales[0]])])
    return View(both, _unit_rows(both))


def _unit_rows(values: Any) -> Vectors:
    centred = values - values.mean(0)
    length = np.sqrt(np.square(centred).sum() / len(centred))
    # What is left of identical rows is rounding error, which must not be magnified.
    return np.asarray(centred / length if length > 1e-5 else 0 * centred, np.float32)
