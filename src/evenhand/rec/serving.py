"""A model joined to one catalogue, whose titles it has encoded once."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.frames import to_series
from evenhand.messages import listing
from evenhand.options import whole_number
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged, spans
from evenhand.rec.data.readers.cells import optional_ids
from evenhand.rec.evaluation.ranking import MOST_K, Vectors, shown_scores, top_items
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

    def recommend(
        self, histories: Histories, k: int = 10, *, keep_seen: bool = False
    ) -> pl.DataFrame:
        """Return user, rank, item and score, given each user's clicked items, oldest first."""
        k = whole_number("k", k, 1, MOST_K)
        return self._lists(*self._numbered(histories), k, keep_seen)

    def embed(self, histories: Histories) -> pl.DataFrame:
        """Return user and vector. An item's score is its row of `item_vectors` times the vector."""
        return self._vectors(*self._numbered(histories))

    def list_batches(self, known: Indices, k: int, keep_seen: bool) -> Iterator[pl.DataFrame]:
        """Recommend to the log's users, from the first `known` clicks of each."""
        k = whole_number("k", k, 1, MOST_K)
        batches = self._batches(known, min(USERS_AT_ONCE, ROWS_AT_ONCE // k))
        return (self._lists(users, histories, k, keep_seen) for users, histories in batches)

    def vector_batches(self, known: Indices) -> Iterator[pl.DataFrame]:
        return (self._vectors(*batch) for batch in self._batches(known, USERS_AT_ONCE))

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
            table = self._table(self.log.users["user"][users], ordered, scores[order])
            yield table.insert_column(0, lists.ids[rows[shown.rows]])

    def _batches(self, known: Indices, size: int) -> Iterator[tuple[pl.Series, Ragged]]:
        for users in spans(len(known), size) or [np.arange(0)]:
            yield self.log.users["user"][users], self.log.histories(users, known[users])

    def _lists(self, users: pl.Series, histories: Ragged, k: int, keep_seen: bool) -> pl.DataFrame:
        vectors = self.network.user_vectors(self.item_vectors, histories)
        hidden = None if keep_seen else histories
        return self._table(users, *top_items(vectors, self.item_vectors, k, hidden))

    def _vectors(self, users: pl.Series, histories: Ragged) -> pl.DataFrame:
        vectors = self.network.user_vectors(self.item_vectors, histories)
        return pl.DataFrame({"user": users, "vector": vectors})

    def _table(self, users: pl.Series, lists: Ragged, scores: Vectors) -> pl.DataFrame:
        items = self.log.items["item"][lists.values]
        return pl.DataFrame(
            {"user": users[lists.rows], "rank": lists.positions + 1, "item": items, "score": scores}
        )

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.log.items["item"].to_list())}

    def _numbered(self, histories: Histories) -> tuple[pl.Series, Ragged]:
        if not isinstance(histories, Mapping) or any(
            isinstance(h, str) for h in histories.values()
        ):
            raise InputError('Give each user a list of item ids, as in {"new": ["N1", "N7"]}.')
        clicks = [list(history) for history in histories.values()]
        named = optional_ids(to_series("item", list(chain(*clicks)))).to_list()
        if unknown := [item for item in dict.fromkeys(named) if item not in self._rows]:
            raise InputError(
                f"These clicked items are not in the catalogue: {listing(unknown)}. Add their "
                "titles to the log that is served, or leave them out of the histories."
            )
        rows = np.array([self._rows[item] for item in named], np.int64)
        users = optional_ids(to_series("user", list(histories)))
        return users, Ragged.of_lengths(rows, np.array([len(each) for each in clicks], np.int64))
