"""The words, categories and ids that a model knows, and a catalogue in those terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.errors import InputError
from evenhand.rec.data.ids import look_up
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged

TITLE_WORDS = 30
FEWEST_TITLES = 2  # a word in one title only would act as that item's id
MOST_WORDS = 100_000

# Scripts that are written without spaces are read one character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]|[\w--[{_UNSPACED}]]+"


@dataclass(frozen=True, eq=False)
class ItemFeatures:
    """What the network reads of each item. Number 0 stands for anything it does not know."""

    words: Ragged
    categories: Ragged
    ids: Indices
    vectors: NDArray[np.float32] | None

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Vocabulary:
    words: Sequence[str]
    categories: Sequence[str]
    ids: Sequence[str]

    def features(self, log: ClickLog, vector_width: int = 0) -> ItemFeatures:
        """Describe a catalogue, which need not be the one that was trained on."""
        given = 0 if log.item_vectors is None else log.item_vectors.shape[1]
        if vector_width and given != vector_width:
            raise InputError(
                f"This model was trained with item vectors of {vector_width} numbers, and this log "
                f"has {given or 'none'}. Give vectors from the same source as `item_vectors`."
            )
        return ItemFeatures(
            words=numbered(title_words(log.items["title"]), self.words),
            categories=numbered(log.items["category"], self.categories),
            ids=_numbers(log.items["item"], self.ids),
            vectors=log.item_vectors,
        )

    def extended(self, other: Vocabulary) -> Vocabulary:
        """Add what only `other` has, after what is here, so that no number changes."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Vocabulary(*(list(dict.fromkeys([*own, *more])) for own, more in pairs))


def learn_vocabulary(items: pl.DataFrame, ids: pl.Series, also: Sequence[str] = ()) -> Vocabulary:
    """Collect the vocabulary of the items that training will meet, and the words in `also`."""
    counts = flat(title_words(items["title"]).list.unique()).alias("word").value_counts()
    common = counts.filter(pl.col("count") >= FEWEST_TITLES)
    words = common.sort("count", "word", descending=[True, False])["word"].head(MOST_WORDS)
    return Vocabulary(
        words=sorted({*words, *also}),
        categories=flat(items["category"]).unique().sort().to_list(),
        ids=ids.sort().to_list(),
    )


def title_words(titles: pl.Series) -> pl.Series:
    """Cut each title into its first words, in lower case."""
    lowered = titles.str.normalize("NFKC").str.to_lowercase()
    return lowered.str.extract_all(_WORD).list.head(TITLE_WORDS)


def flat(lists: pl.Series) -> pl.Series:
    """Join a column of lists end to end."""
    return lists.filter(lists.list.len() > 0).explode()


def numbered(lists: pl.Series, known: Sequence[str]) -> Ragged:
    """Number the entries of each list from 1, with 0 for an unknown entry or an empty list."""
    filled = pl.select(pl.when(lists.list.len() > 0).then(lists).otherwise(pl.lit([""])))
    lists = filled.to_series()
    return Ragged.of_lengths(_numbers(flat(lists), known), lists.list.len().to_numpy())


def _numbers(values: pl.Series, known: Sequence[str]) -> Indices:
    rows = look_up(values, pl.Series(known, dtype=pl.String))
    return (rows + 1).fill_null(0).to_numpy(writable=True)
