"""The audit itself, once lists and vectors are matched to the users of a log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.errors import RefusalError
from evenhand.messages import listing
from evenhand.progress import progress_bar
from evenhand.rec.data.groups import UserGroups
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged
from evenhand.rec.data.visits import Logged
from evenhand.rec.evaluation.lists import popular_lists
from evenhand.rec.evaluation.ranking import Vectors
from evenhand.rec.leakage.exposure import exposure_rows, mix_rows, reach_rows
from evenhand.rec.leakage.folds import Folds, deal
from evenhand.rec.leakage.scoring import WATCHED, attack
from evenhand.rec.leakage.views import MOST_CLICKS, ItemDescriber, View, list_view, vector_view
from evenhand.rec.results import BASELINE, CLICKS, LISTS, POPULARITY, UNFILTERED, VECTORS, ListAudit
from evenhand.results import Row, Tables, rows_of
from evenhand.stats.arrays import Flags

DEPTHS, DEEPEST = (1, 3, 5, 10), 100
FEWEST_USERS = 10  # in a group
MOST_USERS = 20_000


@dataclass(frozen=True, eq=False)
class Panel:
    """The users who are attacked, and others from whom the attackers also learn."""

    attribute: str
    audited: Flags  # this and the next two are of all the log's users
    teachers: Flags
    groups: UserGroups
    notes: tuple[str, ...]

    @property
    def everyone(self) -> Flags:
        return self.audited | self.teachers


@dataclass(frozen=True, eq=False)
class Served:
    """What a recommender gave to users. Lists may run deeper than the `k` that is reported on."""

    k: int
    known: Indices  # for all the log's users: how many of their clicks came before the latest
    lists: Logged[Ragged]
    unfiltered: Logged[Ragged] | None = None
    vectors: Logged[Vectors] | None = None
    baseline: Logged[Ragged] | None = None  # another recommender's lists
    brief: bool = False  # only the top `k` and the vectors are attacked


def choose_panel(groups: UserGroups, audited: Flags, attribute: str, seed: int) -> Panel:
    """Take the audited users of known group, without groups too small to cross-validate."""
    own, notes = groups.among(audited), []
    usable = groups.keeping(own.sizes >= FEWEST_USERS)
    if len(usable.names) < 2:
        raise RefusalError(
            f"Measuring leakage needs two groups of {attribute!r} with at least {FEWEST_USERS} "
            f"users each. There are: {own.census()}. Give more users."
        )
    if small := [
        n for n, size in zip(own.names, own.sizes, strict=True) if 0 < size < FEWEST_USERS
    ]:
        notes.append(f"Groups of under {FEWEST_USERS} users were left out: {listing(small)}.")
    chosen = _at_most(usable.among(audited), MOST_USERS, seed)
    if chosen.sum() < (count := (usable.known & audited).sum()):
        notes.append(f"The audit used a random sample of the {count:,} users.")
    teachers = _at_most(usable.among(~audited), MOST_USERS - int(chosen.sum()), seed)
    return Panel(attribute, chosen, teachers, usable, tuple(notes))


def _at_most(groups: UserGroups, most: int, seed: int) -> Flags:
    """Small groups are kept whole: the attackers weigh the groups equally anyway."""
    caps = np.arange(most + 1)
    cap = caps[np.minimum(groups.sizes, caps[:, None]).sum(1) <= most][-1]
    return groups.sample(np.minimum(groups.sizes, cap), seed)


def panel_folds(
    log: ClickLog, panel: Panel, known: Indices, seed: int, control: bool = True
) -> Folds:
    users = np.flatnonzero(panel.everyone)
    histories = ItemDescriber(log.items)(log.histories(users, known[users], MOST_CLICKS))
    return deal(users, panel.audited[users], panel.groups.codes[users], histories, seed, control)


def _views(log: ClickLog, panel: Panel, served: Served) -> Iterator[tuple[str, int | None, View]]:
    describe, lists = ItemDescriber(log.items), served.lists.among(panel.everyone, WATCHED)
    main = sorted({served.k, max(served.k, min(DEEPEST, int(lists.given.lengths.max())))})
    sources = [(LISTS, lists, [served.k])]
    if not served.brief:
        popular = popular_lists(log, served.known, lists.visits, main[-1])
        shallow = [depth for depth in DEPTHS if depth < served.k]
        sources = [(LISTS, lists, [*shallow, *main]), (POPULARITY, popular, main)]
    if served.unfiltered:
        kept = served.unfiltered.among(panel.everyone, WATCHED)
        reached = max(served.k, int(kept.given.lengths.max()))
        sources.append((UNFILTERED, kept, [depth for depth in main if depth <= reached]))
    for source, logged, depths in sources:
        for depth in depths:
            # The words of a long list add nothing to its ids, and take most of the memory.
            features = describe(logged.given.head(depth), words=depth <= DEPTHS[-1])
            yield source, depth, list_view(logged.visits, features)
    if served.vectors:
        vectors = served.vectors.among(panel.everyone)
        yield VECTORS, None, vector_view(vectors.visits, vectors.given)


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
    folds = panel_folds(log, panel, served.known, seed)
    tables: Tables = {"verdicts": [], "leakage": [], "over_time": [], "quality": list(quality)}
    with progress_bar(progress) as bar:
        for source, k, view in bar.track(_views(log, panel, served), description="Attacking"):
            figures, verdict, together = attack(view, folds, confidence, seed)
            name = {"source": source, "k": k}
            tables["leakage"] += [name | row for row in figures]
            tables["verdicts"].append(name | verdict)
            tables["over_time"] += [name | together] if together else []

    users = np.flatnonzero(panel.audited)
    labels, names = panel.groups.codes[users], panel.groups.names
    sets = {
        source: lists.among(panel.audited, 1).given.head(served.k)
        for source, lists in ((LISTS, served.lists), (BASELINE, served.baseline))
        if lists
    }
    sets[CLICKS] = log.histories(users, served.known[users])
    tables["groups"] = rows_of(group=list(names), users=np.bincount(labels))
    tables["exposure"], more = exposure_rows(
        log.items, sets[LISTS], sets[CLICKS], labels, names, confidence
    )
    tables["mixes"] = mix_rows(log.items, sets, labels, names, confidence)
    tables["reach"] = reach_rows(log.items, sets)
    return ListAudit.of(
        tables,
        attribute=panel.attribute,
        k=served.k,
        teachers=int(panel.teachers.sum()),
        confidence=confidence,
        notes=(*notes, *panel.notes, *more),
    )
