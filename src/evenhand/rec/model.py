"""A trained recommender."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evenhand.io.paths import PathLike
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices
from evenhand.rec.data.readers.folders import as_log
from evenhand.rec.data.splits import split_log
from evenhand.rec.data.vocabulary import Vocabulary
from evenhand.rec.nn.network import Network
from evenhand.rec.results import TrainingReport
from evenhand.rec.serving import Server

Log = ClickLog | PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """Made by `train` or `load`. It serves any log, with new users and items, and no attribute.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> model.recommend(log, k=3).columns
        ['user', 'rank', 'item', 'score']
    """

    network: Network
    vocabulary: Vocabulary
    attribute: str | None
    test_from: float | None
    withheld: tuple[str, ...]  # the users whose attribute training never saw: audit only these
    seed: int
    report: TrainingReport
    folder: Path | None = None  # where it was loaded from

    @property
    def recipe(self) -> str:
        return self.report.recipe

    def __repr__(self) -> str:
        return repr(self.report)

    def serve(self, log: Log) -> Server:
        """Encode a log's catalogue once, to answer many requests."""
        log = as_log(log)
        features = self.vocabulary.features(log, self.network.shape.item_vector_width)
        return Server(self.network, log, self.network.item_vectors(features))

    def recommend(
        self, log: Log, k: int = 10, *, keep_seen: bool = False, before_test: bool = False
    ) -> pl.DataFrame:
        """Return every user's top `k`, as user, rank, item and score.

        Items that a user has clicked are left out, unless `keep_seen`. With `before_test` the
        held-out clicks are not read, so that an audit can judge the lists by them.
        """
        return pl.concat(self.list_batches(log, k, keep_seen=keep_seen, before_test=before_test))

    def list_batches(
        self, log: Log, k: int = 10, *, keep_seen: bool = False, before_test: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Yield what `recommend` returns, a few thousand users at a time."""
        server = self.serve(log)
        return server.list_batches(self._known(server.log, before_test), k, keep_seen)

    def embed(self, log: Log, *, before_test: bool = False) -> pl.DataFrame:
        """Return every user's served vector, as user and vector."""
        return pl.concat(self.vector_batches(log, before_test=before_test))

    def vector_batches(self, log: Log, *, before_test: bool = False) -> Iterator[pl.DataFrame]:
        """Yield what `embed` returns, a few thousand users at a time."""
        server = self.serve(log)
        return server.vector_batches(self._known(server.log, before_test))

    def rank(self, log: Log) -> pl.DataFrame:
        """Order each impression's items, marked or not: impression, user, rank, item and score."""
        return pl.concat(self.serve(log).impression_batches())

    def save(self, folder: PathLike) -> None:
        """Write model.json, weights.safetensors and withheld_users.csv in a folder."""
        from evenhand.rec.store import save

        save(self, folder)

    def _known(self, log: ClickLog, before_test: bool) -> Indices:
        return split_log(log, self.test_from).before_test if before_test else log.clicks.lengths
