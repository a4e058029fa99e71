"""Rules that need no group: a weighted sum of a few columns of scores, against a cut-off."""

from dataclasses import dataclass

import numpy as np

from evenhand.criteria import Rate
from evenhand.estimators.inputs import Sample
from evenhand.stats.arrays import Flags, Floats, Ints, share, totals

_MOST_CUTS = 512
_MOST_TALLIES = 8192  # cuts times groups, so that many groups do not multiply the memory
_DISTINCT = 1e-8  # scores closer than this share of their range differ only by rounding


@dataclass(frozen=True, eq=False)
class MixedRule:
    """Rule i says yes when `blends[i] @ columns > cuts[i]`, and is followed with `chances[i]`."""

    blends: Floats  # (rules, columns)
    cuts: Floats  # (rules,); infinite for "no one" and "everyone"
    chances: Floats  # (rules,)

    @property
    def used(self) -> Flags:
        """The columns that some rule reads."""
        return np.asarray(self.blends.any(axis=0))

    def probability(self, columns: Floats) -> Floats:
        """The chance of a positive decision, from scores shaped (columns, rows)."""
        votes = self.blends @ columns > self.cuts[:, None]
        return np.where(votes.all(axis=0), 1.0, (self.chances @ votes).clip(max=1))


class RulePool:
    """Candidate rules, each tallied once on the rows that they are judged on.

    Each of `batches` holds the weight that its rules select, shaped (groups + 1, outcomes, rules).
    The extra group is the rows that no gap covers. The first rules are "no one" and "everyone".
    """

    def __init__(self, judged: Sample, positive: int) -> None:
        groups, outcome = len(judged.groups) + 1, judged.labels == positive
        group = judged.codes % groups
        self.cells, self.weights = 2 * group + outcome, judged.weights
        self.people = totals(self.cells, self.weights, groups, 2)
        self._sizes: dict[tuple[int, ...], Floats] = {
            among: judged.effective_sizes(np.isin(outcome, among), group, groups)[:-1]
            for among in ((0,), (1,), (0, 1))
        }
        self.columns = np.empty((0, len(judged)))
        self.blends = np.empty((1, 0))
        self.blend_of = np.zeros(2, dtype=np.int64)
        self.cuts = np.array([np.inf, -np.inf])
        self.batches = [np.stack([np.zeros_like(self.people), self.people], axis=-1)]

    def sizes(self, rate: Rate) -> Floats:
        """Each group's effective number of the people that a rate is taken over."""
        return self._sizes[rate.outcomes]

    def extend(self, columns: Floats) -> None:
        """Add columns of scores for rules to read."""
        self.columns = np.vstack([self.columns, columns])
        self.blends = np.pad(self.blends, ((0, 0), (0, len(columns))))

    def sweep(self, blend: Floats) -> None:
        """Add the rules that cut this blend of the columns at every level, up to a limit."""
        if np.isclose(self.blends, blend, rtol=1e-6, atol=1e-9).all(axis=1).any():
            return
        scores = blend @ self.columns
        order = np.argsort(scores)
        ordered = scores[order]
        steps = np.flatnonzero(np.diff(ordered) > _DISTINCT * (ordered[-1] - ordered[0]))
        if len(steps) > (most := min(_MOST_CUTS, _MOST_TALLIES // len(self.people))):
            steps = steps[np.linspace(0, len(steps) - 1, most).astype(int)]
        if not len(steps):
            return
        levels = len(steps) + 1
        level = np.arange(levels).repeat(np.diff(steps, prepend=-1, append=len(scores) - 1))
        index = self.cells[order] * levels + level
        counts = totals(index, self.weights[order], *self.people.shape, levels)
        self.batches.append(np.cumsum(counts[..., :0:-1], axis=-1)[..., ::-1])
        self.cuts = np.r_[self.cuts, (ordered[steps] + ordered[steps + 1]) / 2]
        self.blend_of = np.r_[self.blend_of, np.full(len(steps), len(self.blends))]
        self.blends = np.vstack([self.blends, blend])

    def selected(self, chosen: Ints) -> Floats:
        """The tallies of these rules."""
        batch = self.blend_of[chosen]
        within = chosen - np.searchsorted(self.blend_of, batch)
        tallies = [self.batches[each][..., at] for each, at in zip(batch, within, strict=True)]
        return np.stack(tallies, axis=-1)

    def rule(self, chosen: Ints, chances: Floats) -> MixedRule:
        return MixedRule(
            self.blends[self.blend_of[chosen]], self.cuts[chosen], chances / chances.sum()
        )

    def left_to_chance(self, rule: MixedRule) -> Floats:
        """The share of each group decided otherwise than by a plain rule that selects as many."""
        levels, level = np.unique(rule.probability(self.columns), return_inverse=True)
        index = self.cells // 2 * len(levels) + level
        people = totals(index, self.weights, len(self.people), len(levels))[:-1]
        above = people.sum(axis=1, keepdims=True) - np.cumsum(people, axis=1)
        plainly = ((people @ levels)[:, None] - above).clip(0, people)
        moved = plainly @ (1 - levels) + (people - plainly) @ levels
        return share(moved, people.sum(axis=1), 0.0)
