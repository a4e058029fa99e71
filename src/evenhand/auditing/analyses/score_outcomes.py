"""Each group's outcome rate against the score, which sufficiency and calibration are read from."""

import math

import numpy as np

from evenhand.auditing.finding import Finding
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import Standard
from evenhand.counting.labels import NO, YES
from evenhand.counting.score_strata import ScoreStrata
from evenhand.results import Row
from evenhand.stats.arrays import Floats, Ints, share
from evenhand.stats.intervals import critical, wilson
from evenhand.stats.outcome_gaps import distance_ratio


class ScoreOutcomes:
    """`seen` counts the known outcomes alone; `bounded` lets missing ones fall either way.

    `score` is a value for each entry of the levels, to use in place of its own score.
    """

    def __init__(self, scope: Scope, strata: ScoreStrata, score: Floats | None = None) -> None:
        self.scope, self.strata = scope, strata
        self.sizes = scope.confusion.least_sizes([NO, YES])
        self.seen = self.bounded = strata.curves(self.sizes, unseen=False, score=score)
        if scope.confusion.unlabelled.any():
            self.bounded = strata.curves(self.sizes, unseen=True, score=score)

    def curve_rows(self) -> list[Row]:
        """One row for each bin that a group has known outcomes in."""
        scope, seen = self.scope, self.seen
        size = seen.binned(seen.total)
        value = share(seen.binned(seen.positive), size)
        low, high = wilson(
            np.nan_to_num(value),
            seen.binned(seen.total * seen.efficiency),
            critical(scope.standard.confidence),
        )
        score = scope.levels.blurred(share(seen.binned(seen.score * seen.total), size))
        known = scope.attribute.people - scope.confusion.unlabelled
        rows = scope.rows_by_group(
            bin=np.arange(len(seen.bins)),
            score=scope.cells.roles.direction * score,
            total=(size * share(known, self.sizes, 0.0)[:, None]).round(6),
            value=value,
            low=low,
            high=high,
        )
        return [row for row in rows if not math.isnan(row["value"])]

    def in_stretch(self, finding: Finding, ends: Ints) -> Finding:
        """Say which scores a finding is about, from its first stratum and the one past its last."""
        levels, (first, past) = self.scope.levels, ends.tolist()
        bounds = np.append(self.strata.firsts, len(levels.low))
        if (first, past) == (0, len(bounds) - 1):
            return finding
        lowest, highest = bounds[first], bounds[past] - 1
        scores = np.array([levels.low[lowest], levels.high[highest]])
        start, end = sorted(levels.blurred(self.scope.cells.roles.direction * scores, 3).tolist())
        start = 0.0 if abs(start) < abs(end) / 1000 else start
        return finding._replace(start=start, end=end)


def judge_distances(standard: Standard, distances: Floats) -> tuple[Ints, Ints]:
    """The verdicts by difference and by ratio, on what `Differences.distance` gave."""
    _, low, high, rarer = distances
    ratios = distance_ratio(high, rarer), distance_ratio(low, rarer)
    return standard.by_difference(low, high), standard.by_ratio(*ratios)
