"""The audit itself, once lists and vectors are matched to the users of a log."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.errors import RefusalError
from evenhand.messages import listing
from evenhand.progress import progress_bar
from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.evaluation.ranking import Vectors, popularity_vectors, top_items
from evenhand.rec.leakage.exposure import exposure_rows
from evenhand.rec.leakage.scoring import attack
from evenhand.rec.leakage.views import ItemDescriber, list_view, vector_view
from evenhand.rec.results import LISTS, POPULARITY, UNFILTERED, VECTORS, ListAudit
from evenhand.results import Row, rows_of

DEPTHS = (1, 3, 5, 10)
FEWEST_USERS = 10  # in a group
MOST_USERS = 20_000


@dataclass(frozen=True, eq=False)
class Panel:
    """The users who are attacked, and their groups."""

    attribute: str
    users: Indices
    groups: UserGroups  # of all the log's users
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Served:
    """What a panel's users were given, one row each, cut to the top `k`."""

    k: int
    known: Indices  # for all the log's users: how many of their clicks came before
    lists: Ragged
    unfiltered: Ragged | None = None
    vectors: Vectors | None = None


def choose_panel(groups: UserGroups, attribute: str, seed: int) -> Panel:
    """Take the users of known group, without groups too small to cross-validate."""
    usable, notes = groups.of_at_least(FEWEST_USERS), []
    if len(usable.names) < 2:
        raise RefusalError(
            f"Measuring leakage needs two groups of {attribute!r} with at least {FEWEST_USERS} "
            f"users each. There are: {groups.census()}. Give more users."
        )
    if small := [
        n for n, size in zip(groups.names, groups.sizes, strict=True) if 0 < size < FEWEST_USERS
    ]:
        notes.append(f"UserGroups of under {FEWEST_USERS} users were left out: {listing(small)}.")
    users = np.flatnonzero(usable.known)
    if len(users) > MOST_USERS:
        notes.append(f"The audit used a random sample of the {len(users):,} users.")
        # Small groups are kept whole: the attackers weigh the groups equally anyway.
        caps = np.arange(1, MOST_USERS)
        cap = caps[np.minimum(usable.sizes, caps[:, None]).sum(1) <= MOST_USERS][-1]
        users = np.flatnonzero(usable.sample(np.minimum(usable.sizes, cap), seed))
    return Panel(attribute, users, usable, tuple(notes))


def popular_lists(log: ClickLog, known: Indices, users: Indices, k: int) -> Ragged:
    """Give each user the most clicked items that they have not clicked themselves."""
    vectors = popularity_vectors(log.popularity(known), len(users))
    return top_items(*vectors, k, log.histories(users, known[users]))[0]


def audit_panel(
    log: ClickLog,
    panel: Panel,
    served: Served,
    *,
    seed: int,
    progress: bool,
    confidence: float = 0.95,
    quality: Sequence[Row] = (),
    notes: Sequence[str] = (),
) -> ListAudit:
    labels, names = panel.groups.codes[panel.users], panel.groups.names
    describe = ItemDescriber(log.items)
    depths = [*(depth for depth in DEPTHS if depth < served.k), served.k]
    targets: list[tuple[str, int | None, Ragged | Vectors | None]] = [
        *((LISTS, k, served.lists.where(served.lists.positions < k)) for k in depths),
        (POPULARITY, served.k, popular_lists(log, served.known, panel.users, served.k)),
        (UNFILTERED, served.k, served.unfiltered),
        (VECTORS, None, served.vectors),
    ]
    leakage, verdicts = [], []
    with progress_bar(progress) as bar:
        for source, k, shown in bar.track(targets, description="Attacking"):
            if shown is not None:
                view = (
                    list_view(describe(shown)) if isinstance(shown, Ragged) else vector_view(shown)
                )
                figures, verdict = attack(view, labels, confidence, seed)
                leakage += [{"source": source, "k": k, **row} for row in figures]
                verdicts.append({"source": source, "k": k, **verdict})
    histories = log.histories(panel.users, served.known[panel.users])
    exposure, more = exposure_rows(log.items, served.lists, histories, labels, names, confidence)
    tables = {
        "groups": rows_of(group=list(names), users=np.bincount(labels)),
        "verdicts": verdicts,
        "leakage": leakage,
        "exposure": exposure,
        "quality": quality,
    }
    return ListAudit.of(
        tables,
        attribute=panel.attribute,
        k=served.k,
        confidence=confidence,
        notes=(*notes, *panel.notes, *more),
    )
