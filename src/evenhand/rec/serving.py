"""A model joined to one catalogue, whose titles it has encoded once."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.frames import to_series
from evenhand.options import whole_number
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged, spans
from evenhand.rec.data.readers.cells import optional_ids
from evenhand.rec.data.visits import MOST_VISITS, visits_along
from evenhand.rec.evaluation.ranking import MOST_K, Catalogue, Vectors, shown_scores
from evenhand.rec.nn.network import Network

USERS_AT_ONCE = 4096
ROWS_AT_ONCE = 2**18

Histories = Mapping[Any, Iterable[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Server:
    """Answers for any user, from their clicks alone. Get one from `Recommender.serve`.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> model.serve(log).recommend({"new": ["n1", "n7"]}, k=3)["rank"].to_list()
        [1, 2, 3]
    """

    network: Network
    log: ClickLog
    item_vectors: Vectors  # one row for each of `log.items`
    skipped: Counter[str] = field(default_factory=Counter)  # unknown clicks and candidates so far

    def recommend(
        self,
        histories: Histories,
        k: int = 10,
        *,
        candidates: Iterable[Any] | None = None,
        keep_seen: bool = False,
    ) -> pl.DataFrame:
        """Return user, rank, item and score, given each user's clicked items, oldest first.

        An item that is not in the catalogue is skipped, warned of, and counted in `skipped`.
        """
        k, catalogue = whole_number("k", k, 1, MOST_K), self._catalogue(candidates)
        return self._lists(*self._numbered(histories), catalogue, k, keep_seen)

    def embed(self, histories: Histories) -> pl.DataFrame:
        """Return user and vector. An item's score is its row of `item_vectors` times the vector."""
        return self._vectors(*self._numbered(histories))

    def item_table(self) -> pl.DataFrame:
        """Return item and vector."""
        return pl.DataFrame({"item": self.log.items["item"], "vector": self.item_vectors})

    def list_batches(
        self, known: Indices, times: int, k: int, candidates: Iterable[Any] | None, keep_seen: bool
    ) -> Iterator[pl.DataFrame]:
        """Recommend to the log's users, from the first `known` clicks of each."""
        k, catalogue = whole_number("k", k, 1, MOST_K), self._catalogue(candidates)
        batches = self._batches(known, times, min(USERS_AT_ONCE, ROWS_AT_ONCE // k))
        return (self._lists(*batch, catalogue, k, keep_seen) for batch in batches)

    def vector_batches(self, known: Indices, times: int) -> Iterator[pl.DataFrame]:
        return (self._vectors(*batch) for batch in self._batches(known, times, USERS_AT_ONCE))

    def impression_batches(self) -> Iterator[pl.DataFrame]:
        """Order the items of each of the log's impressions."""
        lists = self.log.impressions
        if not len(lists):
            raise InputError("This log has no impressions to rank. Use recommend instead.")
        for rows in spans(len(lists), USERS_AT_ONCE):
            users, shown = lists.users[rows], lists.shown.take(rows)
            histories = self.log.histories(users, lists.known[rows], self.network.shape.history)
            vectors = self.network.user_vectors(self.item_vectors, histories)
            scores = shown_scores(vectors, self.item_vectors, shown).values
            order = np.lexsort((-scores, shown.rows))
            ordered = Ragged(shown.values[order], shown.offsets)
            table = self._table(self.log.users.select("user")[users], ordered, scores[order])
            yield table.insert_column(0, lists.ids[rows[shown.rows]])

    def _batches(
        self, known: Indices, times: int, size: int
    ) -> Iterator[tuple[pl.DataFrame, Ragged]]:
        """Yield the columns that name each visit, and its history."""
        times = whole_number("times", times, 1, MOST_VISITS)
        every = visits_along(self.log, np.arange(len(known)), known, times)
        names = self.log.users.select("user")[every.users]
        if times > 1:
            names = names.with_columns(time=every.times(self.log))
            if self.log.dated:
                names = names.with_columns((pl.col("time") * 1e6).round().cast(pl.Datetime("us")))
        for rows in spans(len(every), size) or [np.arange(0)]:
            yield names[rows], every.take(rows).histories(self.log)

    def _lists(
        self, names: pl.DataFrame, histories: Ragged, catalogue: Catalogue, k: int, keep_seen: bool
    ) -> pl.DataFrame:
        vectors = self.network.user_vectors(self.item_vectors, histories)
        return self._table(names, *catalogue.best(vectors, k, None if keep_seen else histories))

    def _vectors(self, names: pl.DataFrame, histories: Ragged) -> pl.DataFrame:
        vectors = self.network.user_vectors(self.item_vectors, histories)
        return names.with_columns(pl.Series("vector", vectors))

    def _table(self, names: pl.DataFrame, lists: Ragged, scores: Vectors) -> pl.DataFrame:
        items = self.log.items["item"][lists.values]
        listed = pl.DataFrame({"rank": lists.positions + 1, "item": items, "score": scores})
        return names[lists.rows].hstack(listed)

    def _catalogue(self, candidates: Iterable[Any] | None) -> Catalogue:
        if candidates is None:
            return Catalogue(self.item_vectors)
        if isinstance(candidates, str | pl.DataFrame):
            raise InputError('Give `candidates` as a list of item ids, as in ["N1", "N7"].')
        rows = np.unique(self._item_rows(list(candidates), "candidates"))
        if not len(rows := rows[rows >= 0]):
            raise InputError(
                "None of the `candidates` is in the catalogue. Add them to the log that is served."
            )
        return Catalogue(self.item_vectors[rows], rows)

    def _item_rows(self, items: list[Any], kind: str) -> Indices:
        """Number items, with -1 for those that are not in the catalogue."""
        named = optional_ids(to_series("item", items)).to_list()
        rows = np.array([self._rows.get(item, -1) for item in named], np.int64)
        if unknown := int(np.count_nonzero(rows < 0)):
            self.skipped[kind] += unknown
            warnings.warn(
                f"Skipped {unknown:,} of the {kind}: no such item is in the catalogue.",
                stacklevel=4,
            )
        return rows

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.log.items["item"].to_list())}

    def _numbered(self, histories: Histories) -> tuple[pl.DataFrame, Ragged]:
        if not isinstance(histories, Mapping) or any(
            isinstance(h, str) for h in histories.values()
        ):
            raise InputError('Give each user a list of item ids, as in {"new": ["N1", "N7"]}.')
        clicks = [list(history) for history in histories.values()]
        rows = self._item_rows(list(chain(*clicks)), "clicks")
        numbered = Ragged.of_lengths(rows, np.array([len(each) for each in clicks], np.int64))
        users = optional_ids(to_series("user", list(histories)))
        return users.to_frame("user"), numbered.where(rows >= 0)
