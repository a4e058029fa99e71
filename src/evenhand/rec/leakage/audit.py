"""Auditing the lists of any recommender."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evenhand.errors import InputError
from evenhand.io.frames import to_series
from evenhand.io.headers import folded
from evenhand.io.paths import PathLike
from evenhand.messages import listing
from evenhand.options import MOST_SEED, confidence_level, whole_number
from evenhand.provenance import given_options
from evenhand.rec.data.assembly import one_row_each
from evenhand.rec.data.groups import UserGroups, user_groups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.folders import as_log
from evenhand.rec.data.readers.lists import read_clicks, read_lists
from evenhand.rec.data.readers.roles import Columns, TableReader
from evenhand.rec.data.readers.vectors import read_user_vectors
from evenhand.rec.data.splits import Moment, split_log
from evenhand.rec.evaluation.lists import held_out_clicks, latest_lists, list_quality
from evenhand.rec.evaluation.ranking import MOST_K
from evenhand.rec.leakage.attacks import Served, audit_panel, choose_panel
from evenhand.rec.results import LISTS, ListAudit
from evenhand.stats.arrays import Flags


def audit(
    lists: Any,
    log: ClickLog | PathLike,
    *,
    attribute: str,
    users: Any = None,
    vectors: Any = None,
    unfiltered: Any = None,
    baseline: Any = None,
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
        lists: A table of user, item and rank (or score), from any recommender. With a time column,
            a user may have many lists, and the attackers are stronger.
        log: The click log, or its folder: it gives the titles, the histories and the attribute.
        users: Audit only these users: ids, or a table with a user column. Give those whose
            attribute the recommender's training never saw. The table may also supply the attribute.
            Attackers learn from the other users too.
        vectors: A table of user, vector and perhaps time, to attack as well.
        unfiltered: The same recommender's lists before seen items were removed, to attack as well.
        baseline: Another recommender's lists, to set what each group is shown beside.
        k: The depth that is reported on. Longer lists are also attacked to a depth of 100.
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
    k = min(k, int(ranked.given.lengths.max(initial=1)))
    has_list = ranked.covers(log.users.height)
    groups, audited = _audited_groups(log, has_list, attribute, users, reader)
    panel = choose_panel(groups.among(has_list), audited, attribute, seed)
    latest = latest_lists(ranked, k, len(has_list))

    if clicks is None:
        known, later = held_out_clicks(log, latest, split_log(log, test_from), reader.notes)
    else:
        known, later = log.clicks.lengths, read_clicks(clicks, log, reader, skip_unknown_items)
    more: dict[str, Any] = {
        option: read_lists(data, log, reader, skip_unknown_items)
        for option, data in (("unfiltered", unfiltered), ("baseline", baseline))
        if data is not None
    }
    if vectors is not None:
        more["vectors"] = read_user_vectors(vectors, log, reader)
    for option, logged in more.items():
        _require_everyone(panel.audited & ~logged.covers(len(has_list)), log, option)
    served = Served(k, known, replace(ranked, visits=ranked.visits.until(known)), **more)

    result = audit_panel(
        log,
        panel,
        served,
        seed=seed,
        progress=progress,
        confidence=confidence,
        quality=list_quality(
            log, known, {LISTS: latest}, later, panel.groups.among(audited), k, confidence
        ),
        notes=[*log.notes, *reader.notes],
    )
    return replace(result, origin=log.origin_of("rec audit", [lists], options))


def _audited_groups(
    log: ClickLog, has_list: Flags, attribute: str, users: Any, reader: TableReader
) -> tuple[UserGroups, Flags]:
    """Return everyone's group, and who can be audited. Count the others."""
    table, wanted, notes = log.users, has_list, reader.notes
    if users is not None:
        if not isinstance(users, str | os.PathLike | Mapping) and not hasattr(users, "columns"):
            users = {reader.columns.user: to_series("user", list(users))}
        named = one_row_each(reader.users(users), "user")
        wanted = table["user"].is_in(named["user"].implode()).to_numpy()
        if unserved := named.height - (wanted & has_list).sum():
            notes.append(f"{unserved:,} of the chosen users have no list, and were left out.")
        wanted = wanted & has_list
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
    return groups, wanted


def _require_everyone(is_missing: Flags, log: ClickLog, option: str) -> None:
    if len(missing := log.users["user"].filter(is_missing)):
        raise InputError(
            f"{len(missing):,} audited users are missing from `{option}`: {listing(missing, 5)}. "
            "Add them, or choose the others with `users`."
        )
