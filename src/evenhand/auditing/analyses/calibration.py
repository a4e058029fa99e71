"""Sufficiency and calibration of a score."""

import math
from dataclasses import replace

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.gaps import Gap, lacks, signed_limits
from evenhand.auditing.scope import Scope
from evenhand.auditing.verdicts import JUDGED, judged, verdict_row
from evenhand.counting.labels import NO, YES
from evenhand.counting.score_strata import ScoreStrata
from evenhand.criteria import CRITERIA
from evenhand.messages import listing
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Flags, Floats, share
from evenhand.stats.intervals import critical, wilson
from evenhand.stats.outcome_gaps import OutcomeCurves

_METRIC, _WORDS = "outcome_rate", "outcome rate at the same score"


@analysis(
    "calibration",
    "calibration_error",
    "score_sufficiency",
    *JUDGED,
    when=lambda cells: cells.roles.score and cells.roles.has_outcomes,
)
def score_calibration(scope: Scope) -> Tables:
    calibration = Calibration(scope, scope.score_strata)
    gaps = [calibration.gap()]
    tables = calibration.tables() | {"score_sufficiency": [verdict_row(scope, gaps)]}
    if scope.cells.decision is None:
        tables |= judged(scope, {CRITERIA["sufficiency"]: gaps})
    return tables


class Calibration:
    """Each group's outcome rate against the score.

    `seen` counts the known outcomes alone; `bounded` lets missing ones fall either way.
    """

    def __init__(self, scope: Scope, strata: ScoreStrata, score: Floats | None = None) -> None:
        self.scope = scope
        self.sizes = scope.confusion.least_sizes([NO, YES])
        self.seen = self.bounded = strata.curves(self.sizes, unseen=False, score=score)
        if scope.confusion.unlabelled.any():
            self.bounded = strata.curves(self.sizes, unseen=True, score=score)

    def tables(self) -> Tables:
        scope, curves = self.scope, self.curve_rows()
        if scope.cells.roles.reverse or not scope.levels.are_probabilities:
            return {"calibration": curves}
        z = critical(scope.standard.confidence, len(scope.compared))
        _, low, high = self.bounded.miscalibration(z)
        errors = scope.rows(
            group=scope.attribute.names,
            value=self.seen.miscalibration(z)[0],
            low=low,
            high=high,
            verdict=list(map(scope.standard.judge, low, high)),
        )
        return {"calibration": curves, "calibration_error": errors}

    def curve_rows(self) -> list[Row]:
        """One row for each bin that a group has known outcomes in."""
        scope, seen = self.scope, self.seen
        size = seen.binned(seen.total)
        value = share(seen.binned(seen.positive), size)
        low, high = wilson(np.nan_to_num(value), size, critical(scope.standard.confidence))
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

    def gap(self) -> Gap:
        """The largest mean distance between two groups' curves, over the scores that they share."""
        scope, sizes = self.scope, self.sizes[self.scope.compared]
        against = np.full((4, len(sizes)), np.nan)
        undefined = lacks(scope, sizes == 0, "known outcomes", _WORDS)
        if (sizes > 0).sum() < 2:
            return Gap.unmeasured(_METRIC, _WORDS, against, undefined)
        gaps = self._pair_gaps(self.seen, scope.z())
        unsettled = None
        if self.bounded is not self.seen:
            gaps[1:] = self._pair_gaps(self.bounded, scope.z())[1:]
            shares = scope.confusion.unlabelled / scope.attribute.people
            unsettled = 0.0, float(np.sort(shares[scope.compared])[-2:].mean())
        # Small groups can interleave without meeting in a stratum: that is merely unknown.
        gaps[:, np.isnan(gaps[0])] = [[0], [0], [1]]
        gaps[:, self._disjoint() | (np.outer(sizes, sizes) == 0)] = np.nan
        against[:3] = signed_limits(*gaps[:, :, scope.reference])
        if len(apart := np.argwhere(np.isnan(gaps[0]))) and not undefined:
            first, second = (listing([scope.names[place]]) for place in apart[0])
            undefined = f"{first} and {second} share no scores, so sufficiency is undefined."
        gaps[:, np.eye(len(sizes), dtype=bool)] = np.nan
        if np.isnan(gaps[0]).all():
            return Gap.unmeasured(_METRIC, _WORDS, against, undefined)
        highest, lowest = divmod(int(np.nanargmax(gaps[0])), len(sizes))
        value, low, high = np.nanmax(gaps, axis=(1, 2)).tolist()
        high = math.nan if undefined else high
        limiting = int(sizes.argmin())
        return Gap(
            _METRIC,
            _WORDS,
            value,
            low,
            high,
            highest,
            lowest,
            limiting,
            against,
            undefined,
            unsettled,
        )

    def _pair_gaps(self, curves: OutcomeCurves, z: float) -> Floats:
        names = ("positive", "unseen", "total", "score")
        chosen = {name: getattr(curves, name)[self.scope.compared] for name in names}
        return replace(curves, **chosen).pair_gaps(z)

    def _disjoint(self) -> Flags:
        """Pairs whose scores do not overlap at all, even if one stratum holds both."""
        levels, compared = self.scope.levels, self.scope.compared
        first, last = (
            levels.level[levels.bounds[compared]],
            levels.level[levels.bounds[compared + 1] - 1],
        )
        return np.asarray((first[:, None] > last) | (last[:, None] < first))
