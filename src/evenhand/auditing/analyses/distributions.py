"""Independence and separation for a score: the largest gap over cut-offs, and ratios at some."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.cutoff_ratios import CutoffRatios
from evenhand.auditing.finding import Finding, best_place, compared, priorities
from evenhand.auditing.gaps import Gap, Shortage, lacks, no_comparison, signed_limits
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import EXCEEDS, UNDECIDED, UNDEFINED, WITHIN
from evenhand.auditing.verdicts import JUDGED, judged
from evenhand.counting.labels import MISSING
from evenhand.criteria import Rate, criteria_measurable
from evenhand.results import Tables
from evenhand.stats.arrays import Floats, Ints, share
from evenhand.stats.intervals import Limits, pair_count, pair_factors

# Past this many groups × thresholds, the thresholds are thinned and the limits widened to match.
_MOST_POINTS, _FEWEST_THRESHOLDS = 100_000, 1_000


@analysis(*JUDGED, when=lambda cells: cells.decision is None)
def gaps_over_thresholds(scope: Scope) -> Tables:
    criteria = [c for c in criteria_measurable(scope.cells.roles.has_outcomes) if c.is_linear]
    curves = rate_curves(scope, {rate for each in criteria for rate in each.rates})
    gaps = {
        each.name: [curves[rate].gap(len(each.rates)) for rate in each.rates] for each in criteria
    }
    return judged(scope, gaps)


def rate_curves(scope: Scope, rates: Iterable[Rate]) -> dict[Rate, RateCurves]:
    levels = scope.levels
    thresholds = levels.quantiles(max(_MOST_POINTS // len(scope.compared), _FEWEST_THRESHOLDS))
    above = levels.at_or_above(scope.compared[:, None], np.append(thresholds, len(levels.low)))
    return {rate: RateCurves(scope, rate, thresholds, above) for rate in rates}


class RateCurves:
    """One rate at every threshold, for each compared group. `places` are those that have it."""

    def __init__(self, scope: Scope, rate: Rate, thresholds: Ints, above: Floats) -> None:
        self.scope, self.rate, self.thresholds = scope, rate, thresholds
        outcomes = list(rate.outcomes) if rate.needs_outcomes else [0, 1, MISSING]
        counted, unseen = above[outcomes].sum(axis=0), above[MISSING]
        whole = counted[:, :1]
        self.defined, self.places = whole[:, 0] > 0, np.flatnonzero(whole)
        self.sizes = scope.confusion.least_sizes(outcomes)[scope.compared]
        self.value = self.bottom = self.top = share(counted, whole)
        self.sizes_at = np.broadcast_to(self.sizes[:, None], counted.shape)
        if scope.levels.squares:
            cutoffs = np.append(thresholds, len(scope.levels.low))
            efficiency = scope.levels.efficiency(outcomes, scope.compared[:, None], cutoffs)
            self.sizes_at = self.sizes_at * efficiency
            self.sizes = self.sizes / _excess_variance(np.nan_to_num(self.value), efficiency)
        self.pooled = share(counted.sum(axis=0), whole.sum())
        self.open_ended = rate.needs_outcomes and bool(unseen.any())
        if self.open_ended:
            self.bottom = share(counted, whole + unseen[:, :1] - unseen) + 0 * self.value
            self.top = share(counted + unseen, whole + unseen) + 0 * self.value
        is_thinned = len(thresholds) < len(scope.levels.low)
        self.slack = -np.diff(self.value[self.places]).min(initial=0) if is_thinned else 0.0

    def gap(self, rates: int) -> Gap:
        """The gap, for a criterion that has this many rates."""
        scope, rate, places = self.scope, self.rate, self.places
        undefined = lacks(scope, ~self.defined, rate.among, rate.words)
        if len(places) < 2:
            return Gap.unmeasured(scope, rate.name, undefined)
        # The Kolmogorov-Smirnov limit, for every pair at once.
        chances = 2 * rates * pair_count(len(scope.compared)) / (1 - scope.standard.confidence)
        margins = np.sqrt(share(math.log(chances) / 2, self.sizes))
        distance, near, far = self._from(scope.reference, margins)
        low, high, furthest = self._limits(margins[places] * pair_factors(self.sizes[places]))
        others = self.defined & (np.arange(len(near)) != scope.reference)
        low = float(np.fmax.reduce(near[others], initial=low))
        high = math.nan if undefined else high
        by_distance = int(scope.standard.by_difference(np.array(low), np.array(high)))
        ratios = self._ratios
        by_ratio = ratios.over_all_pairs if by_distance == WITHIN else ratios.verdict
        verdict = min(by_distance, by_ratio)

        own = scope.standard.by_difference(near, far)
        by_ratios = by_ratio < by_distance or scope.standard.tolerance is None
        finding = (
            ratios.finding(verdict, only_if_large=not by_ratios)
            if by_ratios or verdict == WITHIN
            else None
        )
        if not (finding or by_ratios):
            evidence = np.nan_to_num(np.abs(distance) / np.hypot(margins, margins[scope.reference]))
            allowed = (
                others
                & scope.nameable_pairs[scope.reference]
                & ((own == EXCEEDS) | (verdict != EXCEEDS))
            )
            place = best_place(priorities(own, verdict, evidence, False, False), allowed)
            pair = [*place, scope.reference] if place else furthest
            is_sound = scope.nameable_pairs[*pair] and self.defined[pair].all()
            finding = self._furthest(pair, margins, verdict) if is_sound else None
        if not finding or verdict == UNDEFINED:
            finding = no_comparison(rate.name, verdict, undefined if verdict == UNDEFINED else "")

        limiting, shortage = int(places[self.sizes[places].argmin()]), None
        widest = self.value[places, np.ptp(self.value[places], axis=0).argmax()]
        value = float(np.ptp(widest))
        if verdict == UNDECIDED and self._is_open_ended():
            finding = finding._replace(limit="missing_outcomes")
        elif by_distance == UNDECIDED:
            shortage = Shortage.of(value, low, high, scope.standard.tolerance or 0)
        against = signed_limits(distance, near, far) | {"verdict": np.minimum(own, ratios.against)}
        ends = int(places[widest.argmax()]), int(places[widest.argmin()])
        return Gap(
            rate.name, verdict, finding, against, value, low, high, *ends, limiting, shortage
        )

    @cached_property
    def _ratios(self) -> CutoffRatios:
        return CutoffRatios(self)

    def finding_at(self, column: int, pair: list[int], verdict: int) -> Finding:
        """A finding about two groups at one cut-off, before its figures."""
        scope = self.scope
        edge = scope.levels.edge(int(self.thresholds[min(column, len(self.thresholds) - 1)]))
        return Finding(
            kind="cutoff",
            metric=self.rate.name,
            group=scope.names[pair[0]],
            reference=scope.names[pair[1]],
            verdict=verdict,
            limit="impact_ratio" if scope.takes_impact_ratio(self.rate) else None,
            start=float(scope.levels.blurred(np.array(scope.cells.roles.direction * edge), 3)),
        )

    def _furthest(self, pair: list[int], margins: Floats, verdict: int) -> Finding:
        """Two groups at the cut-off where they differ most."""
        bottom, top = self.bottom[pair], self.top[pair]
        column = int(np.maximum(bottom[0] - top[1], bottom[1] - top[0]).argmax())
        if not (bottom[:, column] > top[::-1, column]).any():
            column = int(np.ptp(self.value[pair], axis=0).argmax())
        values = self.value[pair, column]
        limits = Limits(bottom[:, column], top[:, column], margins[pair], margins[pair])
        by_distance = replace(self.scope.standard, least_ratio=None)
        finding = self.finding_at(column, pair, verdict)
        finding = compared(finding, by_distance, values, limits, self.scope.side(self.rate))
        tail = 2 * math.exp(-2 * np.ptp(values) ** 2 / (1 / self.sizes[pair]).sum())
        evidence = np.ptp(values) / np.hypot(*margins[pair])
        return self.scope.in_order(
            finding._replace(  # These limits hold for the difference, and not for the ratio.
                ratio_low=math.nan,
                ratio_high=math.nan,
                p_value=math.nan if self.open_ended else min(tail, 1.0),
                priority=float(priorities(verdict, verdict, evidence, False, True)),
            )
        )

    def _is_open_ended(self) -> bool:
        if not self.open_ended:
            return False
        low, high, _ = self._limits(np.zeros(len(self.places)))
        return low <= (self.scope.standard.tolerance or 0) < high

    def _limits(self, margins: Floats) -> tuple[float, float, list[int]]:
        """The limits of the largest gap among those with the rate, and the pair that is surest."""
        places = self.places
        tops, bottoms, margins = self.top[places], self.bottom[places], margins[:, None]
        least, most = bottoms - margins, tops + margins
        column = int((least.max(axis=0) - most.min(axis=0)).argmax())
        pair = [least[:, column].argmax(), most[:, column].argmin()]
        low = least[pair[0], column] - most[pair[1], column]
        if low <= 0:
            pair = np.argsort(self.sizes[places], kind="stable")[-2:].tolist()
        # The smallest group is never compared with itself, which would double its margin.
        rest = np.arange(len(most)) != self.sizes[places].argmin()
        top, bottom = most[rest].max(axis=0), least[rest].min(axis=0)
        spreads = [most[~rest] - bottom, top - least[~rest]]
        spreads += [top - bottom] if rest.sum() > 1 else []
        high = max(spread.max() for spread in spreads) + self.slack
        return max(float(low), 0.0), min(float(high), 1.0), places[pair].tolist()

    def _from(self, reference: int, margins: Floats) -> tuple[Floats, Floats, Floats]:
        """Each group's greatest difference from one, and the limits of its size."""
        difference = self.value - self.value[reference]
        value = difference[np.arange(len(difference)), np.abs(difference).argmax(axis=1)]
        least = np.maximum(self.bottom - self.top[reference], self.bottom[reference] - self.top)
        most = np.maximum(self.top - self.bottom[reference], self.top[reference] - self.bottom)
        margin = np.hypot(margins, margins[reference])
        high = np.minimum(most.max(axis=1) + margin + self.slack, 1)
        return value, np.maximum(least.max(axis=1) - margin, 0), high


def _excess_variance(rates: Floats, efficiency: Floats) -> Floats:
    """How many times the usual the variance of each group's curve is, where it is greatest."""
    return np.asarray((4 * rates * (1 - rates) / efficiency).max(axis=1).clip(1))
