"""`erase`: keeping an attribute out of another system's user vectors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from evenhand.errors import InputError
from evenhand.io.paths import PathLike
from evenhand.options import MOST_SEED, confidence_level, number, whole_number
from evenhand.progress import progress_bar
from evenhand.provenance import given_options
from evenhand.rec.data.ids import look_up
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.data.readers.folders import as_log
from evenhand.rec.data.readers.lists import read_clicks
from evenhand.rec.data.readers.roles import Columns, TableReader
from evenhand.rec.data.readers.vectors import read_user_vectors, read_vectors
from evenhand.rec.data.splits import Moment, split_log
from evenhand.rec.data.visits import Logged, visits_at
from evenhand.rec.eraser import Eraser
from evenhand.rec.evaluation.lists import held_out_clicks, latest_lists, list_quality, lists_from
from evenhand.rec.evaluation.ranking import Catalogue, Vectors
from evenhand.rec.leakage.attacks import Panel, panel_folds
from evenhand.rec.leakage.scoring import WATCHED, attack
from evenhand.rec.leakage.views import ItemDescriber, list_view, vector_view
from evenhand.rec.results import AFTER, BEFORE, LISTS, VECTORS, ErasureReport
from evenhand.rec.settings import MOST_STRENGTH
from evenhand.rec.training.erasing import fit_erasure
from evenhand.rec.training.finishing import AUDITED_K
from evenhand.rec.training.memberships import memberships_of
from evenhand.rec.training.withholding import WITHHOLD, attribute_names, draw_withholding
from evenhand.results import Row
from evenhand.stats.arrays import Flags

PENALTY = 16_000  # at a strength of 1
MOST_WIDTH = 1024


def erase(
    user_vectors: Any,
    item_vectors: Any,
    log: ClickLog | PathLike,
    *,
    attribute: str | Sequence[str],
    strength: float = 1.0,
    withhold: float = WITHHOLD,
    clicks: Any = None,
    test_from: Moment | None = None,
    columns: Columns | None = None,
    skip_unknown_items: bool = False,
    confidence: float = 0.95,
    seed: int = 0,
    progress: bool = True,
) -> Eraser:
    """Fit a map that keeps an attribute out of user vectors, and changes their lists little.

    It is a linear erasure, then a small network that keeps each vector's favourite items under a
    penalty on any dependence. It assumes that an item's score is its vector times the user's.

    Args:
        user_vectors: A table of user and vector. With a time column, a user may have many, and
            both the eraser and its attackers are stronger.
        item_vectors: A table of item and vector.
        log: The click log, or its folder: it gives the histories and the attribute.
        attribute: The column of the users table to keep out, or several. It may be known for few
            users, and is not needed when serving.
        strength: More gives up more accuracy for less leakage. At 0 the map is linear.
        withhold: The share of each group whose attribute the fit never sees. It is judged on
            vectors of theirs that it did not see either.
        clicks: A table of user and item: what was clicked after the log ends, to judge accuracy
            by. Without it the log's own held-out clicks are used, split at `test_from` if given.

    Examples:
        >>> from evenhand import rec
        >>> from evenhand.demos.news_log import simulated_news
        >>> log = simulated_news(users=200).log()
        >>> model = rec.train(log, epochs=1)
        >>> vectors = model.embed(log, before_test=True)
        >>> items = model.serve(log).item_table()
        >>> eraser = rec.erase(vectors, items, log, attribute="gender")
        >>> eraser.transform(vectors["vector"].to_numpy()).shape
        (200, 64)
    """
    options = given_options(erase, locals()) | {"attribute": attribute}
    strength = number("strength", strength, 0, MOST_STRENGTH)
    withhold, seed = number("withhold", withhold, 0, 1), whole_number("seed", seed, 0, MOST_SEED)
    confidence = confidence_level(confidence)
    if not (attributes := attribute_names(attribute)):
        raise InputError("Name the `attribute` to keep out: a column of the users table.")
    log, reader = as_log(log), TableReader(columns or Columns())
    before, notes = read_user_vectors(user_vectors, log, reader), reader.notes
    catalogue = _catalogue(item_vectors, log, before.given.shape[1], reader)
    count = log.users.height
    usable = before.covers(count) & (log.clicks.lengths > 0)
    withholding = draw_withholding(log, usable, attributes, withhold, seed)
    teaching, withheld = withholding.teaching(notes), withholding.withheld
    before = before.among(usable)

    if clicks is None:
        known, later = _held_out(log, before, catalogue, test_from, notes)
    else:
        known, later = log.clicks.lengths, read_clicks(clicks, log, reader, skip_unknown_items)
    before = replace(before, visits=before.visits.until(known))

    memberships = memberships_of(log, known, teaching, True, seed)
    with progress_bar(progress) as bar:
        bar.add_task("Fitting", total=None)
        learnt, before = _divided(before, withheld)
        erasure = fit_erasure(log, learnt, catalogue, memberships, PENALTY * strength, None, seed)
        with torch.no_grad():
            after = replace(before, given=erasure(torch.tensor(before.given)).numpy())
        vectors = {BEFORE: before, AFTER: after}
        lists = {
            stage: lists_from(log, each, catalogue, AUDITED_K) for stage, each in vectors.items()
        }
        verdicts = [
            row
            for panel in bar.track(
                withholding.among(before.covers(count)).panels(seed, notes), description="Attacking"
            )
            for row in _verdicts(log, known, panel, vectors, lists, confidence, seed)
        ]

    tops = {stage: latest_lists(each, AUDITED_K, count) for stage, each in lists.items()}
    stays = tops[BEFORE].within(tops[AFTER])[withheld[tops[BEFORE].rows]]
    groups = withholding.groups[attributes[0]].among(withheld)
    quality = list_quality(log, known, tops, later, groups, AUDITED_K, confidence)

    report = ErasureReport.of(
        {"verdicts": verdicts, "quality": quality},
        attributes=attributes,
        strength=strength,
        fitted_users=int(learnt.visits.latest.sum()),
        withheld_users=int(withheld.sum()),
        confidence=confidence,
        overlap=float(stays.mean()) if len(stays) else None,
        notes=(*log.notes, *notes),
        origin=log.origin_of("rec erase", [user_vectors, item_vectors], options),
    )
    return Eraser(erasure, report)


def _catalogue(data: Any, log: ClickLog, width: int, reader: TableReader) -> Catalogue:
    ids, vectors = read_vectors(data, reader.columns.item, log.items["item"])
    if vectors.shape[1] != width or not 1 < width <= MOST_WIDTH:
        raise InputError(
            f"The users' vectors have {width:,} numbers, and the items' {vectors.shape[1]:,}. Give "
            f"both from one model, with the same length, from 2 to {MOST_WIDTH:,}."
        )
    if bare := log.items.height - len(ids):
        reader.notes.append(f"{bare:,} of the log's items have no vector, and are never listed.")
    rows = look_up(ids, log.items["item"]).to_numpy()
    return Catalogue(vectors[np.argsort(rows)], np.sort(rows))


def _held_out(
    log: ClickLog,
    vectors: Logged[Vectors],
    catalogue: Catalogue,
    test_from: Moment | None,
    notes: list[str],
) -> tuple[Indices, Ragged | None]:
    """As `held_out_clicks`. Where vectors have times, those say if they were made too late."""
    split = split_log(log, test_from)
    known = split.before_test
    if not known.any():
        raise InputError("No click comes before `test_from`. Give a later one.")
    latest = vectors.take(vectors.visits.thinned(1))
    cut = latest.visits.until(known)
    with_ties = visits_at(log, cut.users, cut.times(log))
    if len(latest.visits) < len(vectors.visits) and (latest.visits.known > with_ties.known).any():
        notes.append(
            "Ranking quality was not measured: the vectors were made after the held-out clicks. "
            "Make them without those, or give later `clicks`."
        )
        return log.clicks.lengths, None
    lists = lists_from(log, replace(latest, visits=cut), catalogue, AUDITED_K)
    return held_out_clicks(log, latest_lists(lists, AUDITED_K, len(known)), split, notes)


def _divided(vectors: Logged[Vectors], withheld: Flags) -> tuple[Logged[Vectors], Logged[Vectors]]:
    """The vectors to fit on, and those to attack. A fit can hide the very vectors that it saw.

    Of each user who is withheld, or has enough, some are kept back.
    """
    users = vectors.visits.users
    is_kept_back = np.zeros(len(users), bool)
    is_kept_back[vectors.visits.thinned(WATCHED)] = True
    is_kept_back &= withheld[users] | (np.bincount(users)[users] >= 2 * WATCHED)
    return vectors.take(np.flatnonzero(~is_kept_back)), vectors.take(np.flatnonzero(is_kept_back))


def _verdicts(
    log: ClickLog,
    known: Indices,
    panel: Panel,
    vectors: Mapping[str, Logged[Vectors]],
    lists: Mapping[str, Logged[Ragged]],
    confidence: float,
    seed: int,
) -> Iterator[Row]:
    folds, describe = panel_folds(log, panel, known, seed, control=False), ItemDescriber(log.items)
    for stage in vectors:
        listed, own = lists[stage].among(panel.everyone), vectors[stage].among(panel.everyone)
        for source, k, view in (
            (LISTS, AUDITED_K, list_view(listed.visits, describe(listed.given))),
            (VECTORS, None, vector_view(own.visits, own.given)),
        ):
            name = {
                "attribute": panel.attribute,
                "stage": stage,
                "source": source,
                "k": k,
                "times": 1,
            }
            yield from (name | row for row in attack(view, folds, confidence, seed)[1:] if row)
