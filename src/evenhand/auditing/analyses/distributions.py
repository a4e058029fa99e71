"""Independence and separation for a score: the largest gap over all thresholds."""

import math

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.gaps import Gap, lacks, signed_limits
from evenhand.auditing.scope import Scope
from evenhand.auditing.verdicts import JUDGED, judged
from evenhand.counting.labels import MISSING
from evenhand.criteria import Rate, criteria_measurable
from evenhand.results import Tables
from evenhand.stats.arrays import Floats
from evenhand.stats.intervals import pair_count, pair_factors

_MOST_POINTS = 2_000_000  # groups × thresholds; past it thresholds are thinned, and limits widened


@analysis(*JUDGED, when=lambda cells: cells.decision is None)
def gaps_over_thresholds(scope: Scope) -> Tables:
    levels = scope.levels
    thresholds = levels.quantiles(_MOST_POINTS // len(scope.compared))
    above = levels.at_or_above(scope.compared[:, None], np.append(thresholds, len(levels.low)))
    thinned = len(thresholds) < len(levels.low)
    criteria = [c for c in criteria_measurable(scope.cells.roles.has_outcomes) if c.is_linear]
    curves = {rate: _Curves(scope, rate, above, thinned) for c in criteria for rate in c.rates}
    gaps = {each: [curves[rate].gap(len(each.rates)) for rate in each.rates] for each in criteria}
    return judged(scope, gaps)


class _Curves:
    """One rate at every threshold, for each group that it is defined for."""

    def __init__(self, scope: Scope, rate: Rate, above: Floats, thinned: bool) -> None:
        self.scope, self.rate = scope, rate
        outcomes = list(rate.outcomes) if rate.needs_outcomes else [0, 1, MISSING]
        counted = above[outcomes].sum(axis=0)
        self.defined = counted[:, 0] > 0
        self.sizes = scope.confusion.least_sizes(outcomes)[scope.compared][self.defined]
        counted, unseen = counted[self.defined], above[MISSING, self.defined]
        whole = counted[:, :1]
        self.value = self.bottom = self.top = counted / whole
        self.open_ended = rate.needs_outcomes and bool(unseen.any())
        if self.open_ended:
            self.bottom = counted / (whole + unseen[:, :1] - unseen)
            self.top = (counted + unseen) / (whole + unseen)
        self.slack = -np.diff(self.value).min(initial=0) if thinned else 0.0

    def gap(self, rates: int) -> Gap:
        scope, rate = self.scope, self.rate
        words = f"{rate.words} at some threshold"
        undefined = lacks(scope, ~self.defined, rate.among, rate.words)
        places = np.flatnonzero(self.defined)
        against = np.full((4, len(self.defined)), np.nan)
        if len(places) < 2:
            return Gap.unmeasured(rate.name, words, against, undefined)
        # The Kolmogorov-Smirnov limit, for every pair at once.
        chances = 2 * rates * pair_count(len(scope.compared)) / (1 - scope.standard.confidence)
        margins = np.sqrt(math.log(chances) / 2 / self.sizes)
        if self.defined[scope.reference]:
            against[:3, places] = self._against(
                int(np.searchsorted(places, scope.reference)), margins
            )
        low, high = self._limits((margins * pair_factors(self.sizes))[:, None])
        widest = self.value[:, np.ptp(self.value, axis=0).argmax()]
        return Gap(
            rate.name,
            words,
            float(np.ptp(widest)),
            low,
            math.nan if undefined else high,
            int(places[widest.argmax()]),
            int(places[widest.argmin()]),
            int(places[self.sizes.argmin()]),
            against,
            undefined,
            self._limits(np.zeros(1)) if self.open_ended else None,
        )

    def _limits(self, margins: Floats) -> tuple[float, float]:
        low = ((self.bottom - margins).max(axis=0) - (self.top + margins).min(axis=0)).max()
        upper, lower = self.top + margins, self.bottom - margins
        # The smallest group is never compared with itself, which would double its margin.
        rest = np.arange(len(upper)) != self.sizes.argmin()
        top, bottom = upper[rest].max(axis=0), lower[rest].min(axis=0)
        spreads = [upper[~rest] - bottom, top - lower[~rest]]
        spreads += [top - bottom] if rest.sum() > 1 else []
        high = max(spread.max() for spread in spreads) + self.slack
        return max(float(low), 0.0), min(float(high), 1.0)

    def _against(self, reference: int, margins: Floats) -> tuple[Floats, Floats, Floats]:
        difference = self.value - self.value[reference]
        value = difference[np.arange(len(difference)), np.abs(difference).argmax(axis=1)]
        least = np.maximum(self.bottom - self.top[reference], self.bottom[reference] - self.top)
        most = np.maximum(self.top - self.bottom[reference], self.top[reference] - self.bottom)
        margin = np.hypot(margins, margins[reference])
        low, high = (
            least.max(axis=1) - margin,
            np.minimum(most.max(axis=1) + margin + self.slack, 1),
        )
        return signed_limits(value, np.maximum(low, 0), high)
