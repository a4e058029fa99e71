"""A trained recommender."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.errors import InputError, needs_extra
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


@dataclass(frozen=True, kw_only=True)
class Lineage:
    """What a later run must know to carry on from a model. Version 1 files do not have it all."""

    until: float | None = None  # the time of its log's last click
    clicks: int | None = None  # in its log
    after: float | None = None  # it was validated and tested only on what came after this time
    withhold: float | None = None
    has_seen_groups: bool

    def is_of(self, log: ClickLog) -> bool:
        return (self.until, self.clicks) == (log.times.max(), len(log.times))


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
    attributes: tuple[str, ...]
    test_from: float | None
    withheld: tuple[str, ...]  # the users whose attribute training never saw: audit only these
    seed: int
    report: TrainingReport
    lineage: Lineage
    folder: Path | None = None  # where it was loaded from

    @property
    def recipe(self) -> str:
        return self.report.recipe

    @property
    def attribute(self) -> str | None:
        """The first of `attributes`, by which `evaluate` gives its figures."""
        return self.attributes[0] if self.attributes else None

    def __repr__(self) -> str:
        return repr(self.report)

    def serve(self, log: Log) -> Server:
        """Encode a log's catalogue once, to answer many requests."""
        log = as_log(log)
        features = self.vocabulary.features(log, self.network.shape.item_vector_width)
        return Server(self.network, log, self.network.item_vectors(features))

    def recommend(
        self,
        log: Log,
        k: int = 10,
        *,
        candidates: Iterable[Any] | None = None,
        keep_seen: bool = False,
        before_test: bool = False,
        times: int = 1,
    ) -> pl.DataFrame:
        """Return every user's top `k`, as user, rank, item and score.

        Args:
            candidates: Recommend only these items. Histories are still read whole.
            keep_seen: Let a list include what the user has clicked.
            before_test: Do not read the held-out clicks, so that an audit can judge the lists by
                them.
            times: Give each user up to this many lists, from along their history, and a time
                column.
        """
        batches = self.list_batches(
            log, k, candidates=candidates, keep_seen=keep_seen, before_test=before_test, times=times
        )
        return pl.concat(batches)

    def list_batches(
        self,
        log: Log,
        k: int = 10,
        *,
        candidates: Iterable[Any] | None = None,
        keep_seen: bool = False,
        before_test: bool = False,
        times: int = 1,
    ) -> Iterator[pl.DataFrame]:
        """Yield what `recommend` returns, a few thousand users at a time."""
        server = self.serve(log)
        known = self._known(server.log, before_test)
        return server.list_batches(known, times, k, candidates, keep_seen)

    def embed(self, log: Log, *, before_test: bool = False, times: int = 1) -> pl.DataFrame:
        """Return every user's served vector, as user and vector. The options are `recommend`'s."""
        return pl.concat(self.vector_batches(log, before_test=before_test, times=times))

    def vector_batches(
        self, log: Log, *, before_test: bool = False, times: int = 1
    ) -> Iterator[pl.DataFrame]:
        """Yield what `embed` returns, a few thousand users at a time."""
        server = self.serve(log)
        return server.vector_batches(self._known(server.log, before_test), times)

    def rank(self, log: Log) -> pl.DataFrame:
        """Order each impression's items, marked or not: impression, user, rank, item and score."""
        return pl.concat(self.serve(log).impression_batches())

    def save(self, folder: PathLike, *, keep_u_b: bool = False) -> None:
        """Write model.json, weights.safetensors and withheld_users.csv in a folder.

        Args:
            keep_u_b: Also save the encoder of u_b, which is built to reveal the attribute.
        """
        from evenhand.rec.store import save

        save(self, folder, keep_u_b)

    def export(self, log: Log, folder: PathLike) -> None:
        """Write encoded_items.parquet and user_encoder.onnx in a folder, to serve elsewhere."""
        with needs_extra("onnx"):
            from evenhand.rec.exporting import export

        export(self.serve(log), Path(folder))

    def _known(self, log: ClickLog, before_test: bool) -> Indices:
        if not before_test:
            return log.clicks.lengths
        split = split_log(log, self.test_from)
        if self.report.final and not len(split.test):
            raise InputError(
                "This model's final fit has learnt every click in this log. Leave out "
                "`before_test`, "
                "or give a newer log."
            )
        return split.before_test
