"""The lists that vectors give to a log's users, and how well any lists hold later clicks."""

from collections.abc import Mapping

import numpy as np

from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged, spans
from evenhand.rec.data.splits import Split, describe_test
from evenhand.rec.data.visits import Logged, Visits
from evenhand.rec.evaluation.metrics import catalogue_metrics, quality_rows
from evenhand.rec.evaluation.ranking import Catalogue, Vectors, list_ranks, popularity_vectors
from evenhand.rec.results import CATALOGUE, POPULARITY
from evenhand.results import Row

VISITS_AT_ONCE = 4096


def lists_from(
    log: ClickLog, vectors: Logged[Vectors], catalogue: Catalogue, k: int, keep_seen: bool = False
) -> Logged[Ragged]:
    parts = [
        catalogue.best(part.given, k, None if keep_seen else part.visits.histories(log))[0]
        for part in map(vectors.take, spans(len(vectors.visits), VISITS_AT_ONCE))
    ]
    parts = parts or [Ragged.of_lengths(*np.zeros((2, 0), np.int64))]
    values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
    return Logged(
        vectors.visits, Ragged.of_lengths(np.concatenate(values), np.concatenate(lengths))
    )


def popular_lists(log: ClickLog, known: Indices, visits: Visits, k: int) -> Logged[Ragged]:
    """Give each visit the most clicked items that its user had not clicked."""
    ranked = np.argsort(-log.popularity(known), kind="stable")[: k + visits.known.max(initial=0)]
    users, items = popularity_vectors(-np.arange(len(ranked)), len(visits))
    return lists_from(log, Logged(visits, users), Catalogue(items, ranked), k)


def latest_lists(lists: Logged[Ragged], k: int, users: int) -> Ragged:
    """The top `k` of the latest list of each of a log's `users`, which is empty for some."""
    latest = lists.take(lists.visits.thinned(1))
    heads = latest.given.head(k)
    return Ragged.of_rows(heads.values, latest.visits.users[heads.rows], users)


def held_out_clicks(
    log: ClickLog, lists: Ragged, split: Split, notes: list[str]
) -> tuple[Indices, Ragged | None]:
    """Return how many clicks the lists are taken to know, and the clicks to judge them by."""
    everyone = np.arange(log.users.height)
    later = log.clicks.take(everyone, split.before_test).distinct()
    test = describe_test(split.test_from, log.dated)
    if not later.within(lists).any():
        notes.append(
            f"Ranking quality was not measured: no list has any of the held-out clicks ({test}), "
            "as happens when lists are made after them. Make the lists without them, or give "
            "later `clicks`."
        )
        return log.clicks.lengths, None
    notes.append(
        f"Ranking quality is on {test}, and holds only if the lists were made without them."
    )
    return split.before_test, later


def list_quality(
    log: ClickLog,
    known: Indices,
    lists: Mapping[str, Ragged],
    later: Ragged | None,
    groups: UserGroups,
    k: int,
    confidence: float,
) -> list[Row]:
    """Judge each ranker's lists, and popularity's, for the users of known group."""
    if later is None or not len(users := np.flatnonzero(groups.known & (later.lengths > 0))):
        return []
    rankers = {name: each.take(users) for name, each in lists.items()}
    rankers[POPULARITY] = popular_lists(log, known, Visits(users, known[users]), k).given
    return [
        {"task": CATALOGUE, "ranker": name, **row}
        for name, ranked in rankers.items()
        for row in quality_rows(
            catalogue_metrics(list_ranks(ranked, later.take(users)), k), users, groups, confidence
        )
    ]
