"""Training batches: windows of history, in which every click is a sample."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.ragged import Indices, Ragged

IMPRESSION_NEGATIVES = 4
CATALOGUE_NEGATIVES = 256
SEEN_MEMORY = 2_000
BATCH_SAMPLES = (256, 4096)  # the least and the most
FEWEST_STEPS = 40  # in an epoch, where batches of that size allow


@dataclass(frozen=True, eq=False)
class Batch:
    """Items are named by their place in `items`, so each distinct title is encoded once.

    Samples that come from an impression are first, with one row of `skipped` each.
    """

    items: Indices
    windows: Indices  # (windows, length), padded at the end
    rows: Indices  # each sample's window
    known: Indices  # how many of that window's clicks the sample may see
    users: Indices
    ages: Indices  # how many of the user's trainable clicks came later
    clicked: Indices
    skipped: Indices  # items shown beside the click, and not clicked
    drawn: Indices  # items from the catalogue, which the other samples share as negatives
    log_chances: NDArray[np.float32]  # of each drawn item being drawn
    seen: NDArray[np.bool_]  # (other samples, drawn): the user had already clicked the item


class Sampler:
    """Deals out every trainable click, or each user's most `recent`, once an epoch."""

    def __init__(
        self, log: ClickLog, trainable: Indices, history: int, recent: int | None = None
    ) -> None:
        self.log, self.history = log, history
        lists, clicks = log.impressions, log.clicks
        from_end = trainable[clicks.rows] - clicks.positions
        keep = (from_end > 0) & (from_end <= (recent or np.inf))
        self.users, self.clicked = clicks.rows[keep], clicks.values[keep]
        self.known, self.sources = clicks.positions[keep], log.sources[keep]
        shown = self.sources >= 0
        self.known[shown] = lists.known[self.sources[shown]]
        self.skipped = lists.shown.where(~lists.shown.within(lists.clicked))
        # An impression in which everything was clicked has no negatives of its own.
        self.sources[shown] = np.where(
            self.skipped.lengths[self.sources[shown]] > 0, self.sources[shown], -1
        )
        size = np.clip(len(self) // FEWEST_STEPS, *BATCH_SAMPLES)
        self.steps = int(-(-len(self) // size))
        self.latest = np.zeros(log.users.height, np.int64)
        np.maximum.at(self.latest, self.users, self.known)
        self.popularity = log.popularity(trainable)
        # An item that is drawn, but is never the click that the draws oppose, would only sink.
        unlisted = clicks.values[(from_end > 0) & (log.sources < 0)]
        unlisted = np.append(unlisted, self.clicked[shown & (self.sources < 0)])
        weights = np.sqrt(np.bincount(unlisted, minlength=log.items.height))
        self.chances = np.minimum(1, CATALOGUE_NEGATIVES * weights / max(weights.sum(), 1))

    def __len__(self) -> int:
        return len(self.users)

    def met_items(self) -> Indices:
        """Return the items that training can meet, as clicks or as negatives."""
        skipped = self.skipped.take(np.unique(self.sources[self.sources >= 0]))
        return np.union1d(self.clicked, skipped.values)

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
        windows, starts = self._windows(random)
        order = random.permutation(len(windows))
        batch_numbers = (np.cumsum(windows.lengths[order]) - 1) * self.steps // len(self)
        for chosen in np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1):
            yield self._batch(windows.take(chosen), starts[chosen], random)

    def _windows(self, random: np.random.Generator) -> tuple[Ragged, Indices]:
        """Cut each user's samples into windows, counting back from the latest."""
        ends = self.latest
        if not (self.sources >= 0).any():
            # Moving the cuts each epoch shows a click with histories of many lengths.
            ends = ends + random.integers(self.history, size=len(ends)) * (ends > self.history)
        back = (ends[self.users] - np.maximum(self.known, 1)) // self.history
        starts = np.maximum(ends[self.users] - (back + 1) * self.history, 0) * (self.known > 0)
        firsts = np.flatnonzero(np.diff(self.users, prepend=-1) | np.diff(starts, prepend=-1))
        return Ragged(np.arange(len(self)), np.append(firsts, len(self))), starts[firsts]

    def _batch(self, windows: Ragged, starts: Indices, random: np.random.Generator) -> Batch:
        # Where times tie, the sample that knows most need not be a window's last.
        by_known = np.lexsort((self.known[windows.values], windows.rows))
        lasts = windows.values[by_known[windows.offsets[1:] - 1]]
        histories = self.log.clicks.take(self.users[lasts], starts, self.known[lasts])
        order = np.argsort(self.sources[windows.values] < 0, kind="stable")
        samples, rows = windows.values[order], windows.rows[order]
        sources = self.sources[samples]
        sources = sources[sources >= 0, None]
        picks = random.integers(
            self.skipped.lengths[sources], size=(len(sources), IMPRESSION_NEGATIVES)
        )
        skipped = self.skipped.values[self.skipped.offsets[sources] + picks]
        drawn = np.flatnonzero(random.random(len(self.chances)) < self.chances)
        drawn = drawn[: 0 if len(sources) == len(samples) else None]
        clicked = self.clicked[samples]
        items = np.unique(np.concatenate([histories.values, clicked, skipped.ravel(), drawn]))
        return Batch(
            items=items,
            windows=Ragged(np.searchsorted(items, histories.values), histories.offsets).padded(),
            rows=rows,
            known=self.known[samples] - starts[rows],
            users=self.users[samples],
            ages=self.latest[self.users[samples]] - self.known[samples],
            clicked=np.searchsorted(items, clicked),
            skipped=np.searchsorted(items, skipped),
            drawn=np.searchsorted(items, drawn),
            log_chances=np.log(self.chances[drawn]).astype(np.float32),
            seen=self._seen(lasts, starts, drawn, rows[len(sources) :], samples[len(sources) :]),
        )

    def _seen(
        self, lasts: Indices, starts: Indices, drawn: Indices, rows: Indices, samples: Indices
    ) -> NDArray[np.bool_]:
        """Serving hides what a user has clicked, so training need not learn to rank it low."""
        firsts = np.maximum(starts - SEEN_MEMORY, 0)
        past = self.log.clicks.take(self.users[lasts], firsts, self.known[lasts])
        hits = np.flatnonzero(np.isin(past.values, drawn))
        owners, columns = past.rows[hits], np.searchsorted(drawn, past.values[hits])
        since = np.full((len(lasts), len(drawn)), np.iinfo(np.int16).max, np.int16)
        np.minimum.at(since, (owners, columns), past.positions[hits].astype(np.int16))
        return since[rows] < (self.known[samples] - firsts[rows]).astype(np.int16)[:, None]
