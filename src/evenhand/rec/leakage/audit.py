"""Auditing the lists of any recommender."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.frames import to_series
from evenhand.io.headers import folded
from evenhand.io.paths import PathLike
from evenhand.messages import listing
from evenhand.options import MOST_SEED, confidence_level, whole_number
from evenhand.provenance import given_options
from evenhand.rec.data.assembly import look_up, one_row_each
from evenhand.rec.data.groups import UserGroups, user_groups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.data.readers.folders import as_log
from evenhand.rec.data.readers.lists import read_clicks, read_lists
from evenhand.rec.data.readers.roles import Columns, TableReader
from evenhand.rec.data.readers.vectors import read_vectors
from evenhand.rec.data.splits import Moment, describe_test, split_log
from evenhand.rec.evaluation.metrics import catalogue_metrics, quality_rows
from evenhand.rec.evaluation.ranking import MOST_K, Vectors, list_ranks
from evenhand.rec.leakage.attacks import Served, audit_panel, choose_panel, popular_lists
from evenhand.rec.results import CATALOGUE, LISTS, POPULARITY, ListAudit
from evenhand.results import Row


def audit(
    lists: Any,
    log: ClickLog | PathLike,
    *,
    attribute: str,
    users: Any = None,
    vectors: Any = None,
    unfiltered: Any = None,
    clicks: Any = None,
    test_from: Moment | None = None,
    k: int = 10,
    columns: Columns | None = None,
    skip_unknown_items: bool = False,
    confidence: float = 0.95,
    seed: int = 0,
    progress: bool = True,
) -> ListAudit:
    """Measure what lists reveal of an attribute, what each group is shown, and how well.

    Leakage is the AUC of the best of several attackers. It assumes that the recommender never saw
    the audited users' attribute, and a stronger attacker may learn more.

    Args:
        lists: A table of user, item and rank (or score), from any recommender.
        log: The click log, or its folder: it gives the titles, the histories and the attribute.
        users: Audit only these users: ids, or a table with a user column. Give those whose
            attribute the recommender's training never saw. The table may also supply the attribute.
        vectors: A table of user and vector, to attack as well.
        unfiltered: The same recommender's lists before seen items were removed, to attack as well.
        clicks: A table of user and item: what was clicked after the log ends, to judge ranking
            quality by. Without it the log's own held-out clicks are used, split at `test_from` if
            given.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> rec.audit(model.recommend(log), log, attribute="gender").k
        10
    """
    options = given_options(audit, locals()) | {"attribute": attribute}
    k = whole_number("k", k, 1, MOST_K)
    confidence = confidence_level(confidence)
    seed = whole_number("seed", seed, 0, MOST_SEED)
    log, reader = as_log(log), TableReader(columns or Columns())
    ranked = read_lists(lists, log, reader, skip_unknown_items)
    k = int(min(k, ranked.lengths.max(initial=1)))
    ranked = ranked.where(ranked.positions < k)
    groups = _audited_groups(log, ranked, attribute, users, reader)
    panel = choose_panel(groups, attribute, seed)

    if clicks is None:
        known, later = _held_out_clicks(log, ranked, test_from, reader.notes)
    else:
        known, later = log.clicks.lengths, read_clicks(clicks, log, reader, skip_unknown_items)
    served = Served(k, known, ranked.take(panel.users))
    if unfiltered is not None:
        others = read_lists(unfiltered, log, reader, skip_unknown_items)
        others = others.where(others.positions < k).take(panel.users)
        _require_everyone(others.lengths > 0, log, panel.users, "unfiltered")
        served = replace(served, unfiltered=others)
    if vectors is not None:
        served = replace(served, vectors=_panel_vectors(vectors, log, panel.users, reader.columns))
    result = audit_panel(
        log,
        panel,
        served,
        seed=seed,
        progress=progress,
        confidence=confidence,
        quality=_quality(log, known, ranked, later, panel.groups, k, confidence),
        notes=[*log.notes, *reader.notes],
    )
    return replace(result, origin=log.origin_of("rec audit", [lists], options))


def _audited_groups(
    log: ClickLog, lists: Ragged, attribute: str, users: Any, reader: TableReader
) -> UserGroups:
    """Return the groups of the users who can be audited, and count the others."""
    table, wanted, notes = log.users, lists.lengths > 0, reader.notes
    if users is not None:
        if not isinstance(users, str | os.PathLike | Mapping) and not hasattr(users, "columns"):
            users = {reader.columns.user: to_series("user", list(users))}
        named = one_row_each(reader.users(users), "user")
        wanted = table["user"].is_in(named["user"].implode()).to_numpy()
        if unserved := named.height - (wanted & (lists.lengths > 0)).sum():
            notes.append(f"{unserved:,} of the chosen users have no list, and were left out.")
        wanted = wanted & (lists.lengths > 0)
        if folded(attribute) in map(folded, named.columns[1:]):
            table = table.select("user").join(named, on="user", how="left", maintain_order="left")
    else:
        notes.append(
            f"Everyone with a list was audited. If training used some users' {attribute}, choose "
            "the others with `users`: a recommender can hide what it was shown."
        )
    groups = user_groups(table, attribute)
    if unknown := (wanted & ~groups.known).sum():
        notes.append(f"{unknown:,} users of unknown {attribute} were left out.")
    return groups.among(wanted)


def _held_out_clicks(
    log: ClickLog, lists: Ragged, test_from: Moment | None, notes: list[str]
) -> tuple[Indices, Ragged | None]:
    """Return how many clicks the lists are taken to know, and the clicks to judge them by."""
    split, everyone = split_log(log, test_from), np.arange(log.users.height)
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


def _panel_vectors(data: Any, log: ClickLog, users: Indices, columns: Columns) -> Vectors:
    wanted = log.users["user"][users]
    ids, vectors = read_vectors(data, columns.user, wanted)
    rows = look_up(wanted, ids)
    _require_everyone(rows.is_not_null().to_numpy(), log, users, "vectors")
    return vectors.take(rows.to_numpy(), axis=0)


def _require_everyone(present: Any, log: ClickLog, users: Indices, option: str) -> None:
    if not present.all():
        missing: pl.Series = log.users["user"][users[~present]]
        raise InputError(
            f"{len(missing):,} audited users are missing from `{option}`: {listing(missing, 5)}. "
            "Add them, or choose the others with `users`."
        )


def _quality(
    log: ClickLog,
    known: Indices,
    lists: Ragged,
    later: Ragged | None,
    groups: UserGroups,
    k: int,
    confidence: float,
) -> list[Row]:
    if later is None or not len(users := np.flatnonzero(groups.known & (later.lengths > 0))):
        return []
    rankers = {LISTS: lists.take(users), POPULARITY: popular_lists(log, known, users, k)}
    return [
        {"task": CATALOGUE, "ranker": name, **row}
        for name, ranked in rankers.items()
        for row in quality_rows(
            catalogue_metrics(list_ranks(ranked, later.take(users)), k), users, groups, confidence
        )
    ]
