"""Sufficiency of a score: whether the outcome rate at the same score is the same in every group."""

import math

import numpy as np

from evenhand.auditing.analyses.score_outcomes import ScoreOutcomes, judge_distances
from evenhand.auditing.finding import Finding, best_place, compared, priorities
from evenhand.auditing.gaps import Gap, Shortage, lacks, no_comparison, signed_limits
from evenhand.auditing.pairs import RARER, Pairs
from evenhand.auditing.standard import EXCEEDS, LEAST_OVERLAP, UNDECIDED, UNDEFINED, WITHIN
from evenhand.auditing.verdicts import judged, verdict_rows
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Tables
from evenhand.stats.arrays import Flags
from evenhand.stats.intervals import Limits, fisher_of_rates
from evenhand.stats.outcome_gaps import LEAST_STRETCH, distance_ratio

_METRIC, _WORDS = "outcome_rate", "outcome rate at the same score"


def sufficiency_tables(outcomes: ScoreOutcomes) -> Tables:
    """The verdict is the audit's own on sufficiency, unless that is on a decision."""
    scope, gaps = outcomes.scope, [_gap(outcomes)]
    if scope.cells.decision is None:
        tables = judged(scope, {"sufficiency": gaps})
        return tables | {"score_sufficiency": tables["verdicts"]}
    leads = gaps[0].verdict == EXCEEDS
    verdict, findings = verdict_rows(scope, "score_sufficiency", gaps, leads=leads)
    return {"score_sufficiency": [verdict], "findings": findings}


def _gap(outcomes: ScoreOutcomes) -> Gap:
    scope = outcomes.scope
    sizes = outcomes.sizes[scope.compared]
    undefined = lacks(scope, sizes == 0, "known outcomes", _WORDS)
    if (sizes > 0).sum() < 2:
        return Gap.unmeasured(scope, _METRIC, undefined)
    pairs = _CurvePairs(outcomes)
    value, low, high, _ = np.where(pairs.distinct, pairs.distances, np.nan)
    if len(apart := np.argwhere(np.isnan(value) & pairs.distinct)) and not undefined:
        first, second = (
            scope.vocabulary.group(scope.attribute.name, scope.names[at]) for at in apart[0]
        )
        undefined = f"{first} and {second} share no scores, so they cannot be compared."
        if not scope.nameable_pairs[*apart[0]]:
            undefined = f"A group of fewer than {FEWEST_SHOWN} people is too small to compare."
    if np.isnan(value).all():
        return Gap.unmeasured(scope, _METRIC, undefined)

    verdict, limiting = int(pairs.verdicts[pairs.distinct].min()), int(sizes.argmin())
    finding = None if verdict == UNDEFINED else pairs.finding(verdict)
    finding = finding or no_comparison(_METRIC, verdict, undefined if verdict == UNDEFINED else "")
    highest, lowest = divmod(int(np.nanargmax(value)), len(sizes))
    largest = [float(np.nanmax(each)) for each in (value, low, high)]
    shortage, tolerance = None, scope.standard.tolerance
    shares = (scope.confusion.unlabelled / scope.attribute.people)[scope.compared]
    if verdict == UNDECIDED and np.sort(shares)[-2:].mean() > (tolerance or 0):
        finding = finding._replace(limit="missing_outcomes")
    elif (
        verdict == UNDECIDED and finding.limit != "overlap" and tolerance and largest[2] > tolerance
    ):
        shortage = Shortage.of(largest[0], largest[1], largest[2], tolerance)
    against = signed_limits(*pairs.distances[:3, :, scope.reference])
    against["verdict"] = pairs.verdicts[:, scope.reference]
    most = math.nan if undefined else largest[2]
    return Gap(
        _METRIC,
        verdict,
        finding,
        against,
        largest[0],
        largest[1],
        most,
        highest,
        lowest,
        limiting,
        shortage,
    )


class _CurvePairs:
    """Every two groups' curves: their mean distance, their stretches, and the scores they share."""

    def __init__(self, outcomes: ScoreOutcomes) -> None:
        self.outcomes, self.scope = outcomes, (scope := outcomes.scope)
        self.seen = self.curves = outcomes.seen.of_groups(scope.compared)
        self.distances = distances = self.seen.pair_distances(scope.z())
        if outcomes.bounded is not outcomes.seen:
            self.curves = outcomes.bounded.of_groups(scope.compared)
            distances[1:] = self.curves.pair_distances(scope.z())[1:]
        # Small groups can interleave without meeting in a stratum: that is merely unknown.
        distances[:, np.isnan(distances[0])] = np.array([0, 0, 1, 0.5])[:, None]
        sizes = outcomes.sizes[scope.compared]
        distances[:, self._disjoint() | (np.outer(sizes, sizes) == 0)] = np.nan
        self.distinct = ~np.eye(len(sizes), dtype=bool)
        self.by_difference, self.by_ratio = judge_distances(scope.standard, distances)
        self.overlap = self.curves.overlap()
        self.is_thin = np.minimum(self.overlap, self.overlap.T) < LEAST_OVERLAP
        self.on_average = np.minimum(self.by_difference, self.by_ratio)
        self.verdicts = np.minimum(self.on_average, np.where(self.is_thin, UNDECIDED, WITHIN))

        anchors, held = scope.anchors, self.curves.held
        self.sides = self.curves.stretches_between(anchors)
        z = scope.z(held.shape[1])
        one, other = (Limits.of_rates(each.value, each.size, z, each.slack) for each in self.sides)
        self.stretches = Pairs(
            scope.standard, (self.sides[0].value, self.sides[1].value), (one, other)
        )
        is_wide = np.maximum(held[anchors, None], held) >= LEAST_STRETCH
        self.objections = np.where(is_wide, self.stretches.objection, WITHIN)
        overall, worst = self.verdicts[anchors], self.objections.min(axis=-1)
        self.verdicts[anchors] = np.minimum(overall, worst)
        self.verdicts = np.minimum(self.verdicts, self.verdicts.T)

    def finding(self, verdict: int) -> Finding | None:
        """The stretch that shows the verdict, if one does. Otherwise a mean distance."""
        scope, stretches, anchors = self.scope, self.stretches, self.scope.anchors
        shows = (self.objections == verdict) & scope.nameable_pairs[anchors, :, None]
        usual = scope.usual_pairs[anchors, :, None]
        priority = priorities(verdict, verdict, stretches.evidence, stretches.is_large, usual)
        if verdict == WITHIN:
            shows &= stretches.is_large
        if not (place := best_place(priority, shows)):
            return self._on_average(verdict)
        values, limits = stretches.at(place)
        p = fisher_of_rates(values.tolist(), [each.size[place] for each in self.sides])
        finding = Finding(
            kind="stretch",
            metric=_METRIC,
            group=scope.names[anchors[place[0]]],
            reference=scope.names[place[1]],
            p_value=min(p * shows.shape[-1], 1.0) if self.curves is self.seen else math.nan,
            verdict=verdict,
        )
        finding = self.outcomes.in_stretch(finding, self.curves.stretches[:, place[2]])
        return scope.in_order(compared(finding, scope.standard, values, limits, RARER))

    def _on_average(self, verdict: int) -> Finding | None:
        scope, (value, low, high, rarer) = self.scope, self.distances
        allowed = scope.nameable_pairs & ~np.isnan(value)
        if verdict == EXCEEDS or (allowed & (self.verdicts == verdict)).any():
            allowed &= self.verdicts == verdict
        # With nothing established, the most certain pair tells most.
        priority = 4 * (low > 0) + 2 * scope.usual_pairs + np.where(low > 0, low, 1 - high)
        if not (place := best_place(priority, allowed)):
            return None
        one, other = place if value[place] >= 0 else place[::-1]
        thin = (one, other) if self.overlap[one, other] < self.overlap[other, one] else (other, one)
        limit = "difference" if self.by_difference[place] <= self.by_ratio[place] else "ratio"
        is_large = (
            self.outcomes.sizes[scope.compared[[one, other]]] >= self.seen.total.shape[1]
        ).all()
        if verdict == WITHIN:
            limit = "all"
        elif verdict == UNDECIDED and self.is_thin[place] and is_large:
            limit = "overlap"
        elif self.on_average[place] == WITHIN:
            limit = "other_group"
        ratios = distance_ratio(
            np.array([abs(value[place]), high[place], low[place]]), rarer[place]
        )
        return Finding(
            kind="same_score",
            metric=_METRIC,
            group=scope.names[one],
            reference=scope.names[other],
            difference=abs(value[place]),
            low=low[place],
            high=high[place],
            ratio=ratios[0],
            ratio_low=ratios[1],
            ratio_high=ratios[2],
            differs=bool(low[place] > 0),
            p_value=self.seen.between(one, other).p_value()
            if self.curves is self.seen
            else math.nan,
            verdict=verdict,
            limit=limit,
            limiting=scope.names[thin[0]] if limit == "overlap" else None,
            covered=self.overlap[thin],
        )

    def _disjoint(self) -> Flags:
        """Pairs whose scores do not overlap at all, even if one stratum holds both."""
        levels, compared = self.scope.levels, self.scope.compared
        first = levels.level[levels.bounds[compared]]
        last = levels.level[levels.bounds[compared + 1] - 1]
        return np.asarray((first[:, None] > last) | (last[:, None] < first))
