"""What a rule does: before, on the fitted rows, and on new people."""

from functools import cached_property

import numpy as np

from evenhand.criteria import RATES, Criterion, Rate, criteria_measurable
from evenhand.repairing.driver import Fit
from evenhand.repairing.measures import overall, rate_of, spread_of
from evenhand.repairing.programme import most_gap
from evenhand.repairing.thresholds.candidates import Blend
from evenhand.repairing.thresholds.forecast import expected_rates, likely_populations
from evenhand.repairing.thresholds.pool import ThresholdPool
from evenhand.results import Row, rows_of
from evenhand.stats.arrays import Floats, totals
from evenhand.stats.guarantee import promise_z


class Effects:
    """Each stage is the share of everyone that is selected, shaped (2 outcomes, groups)."""

    def __init__(self, pool: ThresholdPool, fit: Fit) -> None:
        self.pool, self.fit, self.objective = pool, fit, pool.objective
        self.counts = counts = pool.counts
        self.blend, self._rates = pool.blend(fit.mixture), expected_rates(pool, fit)
        self.stages = {
            "before": self.objective.before,
            "fitted": self.fitted(self.blend),
            "after": self._with_left_out(self._rates * counts.whole[:, counts.compared]),
        }

    def fitted(self, blend: Blend) -> Floats:
        return self._with_left_out(blend.mean(blend.thresholds.seen))

    def overall(self, selected: Floats) -> dict[str, float]:
        return overall(self.counts, selected.sum(axis=1), self.objective.costs)

    def gap(self, rate: Rate, stage: str) -> float:
        """A rate's gap. That of `after` is its mean over populations that fit the data."""
        if stage == "after":
            gaps = spread_of(rate, rate_of(rate, *self._populations))
            return float(gaps[defined].mean()) if (defined := ~np.isnan(gaps)).any() else np.nan
        values = rate_of(rate, self.stages[stage], self.counts.whole)
        return float(spread_of(rate, values[self.counts.compared]))

    def bound(self, rate: Rate, criterion: Criterion | None = None) -> float:
        """A linear rate's bound, which holds together with those of the request or a criterion."""
        return self.fit.programme.bound(self.fit.mixture, rate, self._z(criterion))

    def already_met(self) -> bool:
        """Whether the current rule meets the request, by the repair's own standard."""
        request, counts = self.objective.request, self.counts
        if counts.cells.decision is None or request.floors or request.budget is not None:
            return False
        for rate, tolerance in request.tolerances.items():
            gap = self.gap(rate, "before")
            if request.mode == "promise":
                limits = counts.confusion.estimate([rate]).limits(self._z(None))
                gap = most_gap(rate, limits[0][counts.compared])
            if not gap <= tolerance + 1e-9:
                return False
        return True

    def tables(self) -> dict[str, list[Row]]:
        counts, attribute = self.counts, self.counts.attribute
        has_outcomes = counts.cells.roles.has_outcomes
        rates = [rate for rate in RATES.values() if has_outcomes or not rate.needs_outcomes]
        measures = {stage: self.overall(each) for stage, each in self.stages.items()}
        chance = np.zeros(len(attribute.groups))
        chance[counts.compared] = self.blend.left_to_chance
        gained, lost = self._changed()
        gaps = {
            rate: {stage: self.gap(rate, stage) for stage in self.stages}
            for criterion in criteria_measurable(has_outcomes)
            for rate in criterion.rates
        }
        return {
            "groups": rows_of(
                group=attribute.names,
                people=attribute.people,
                status=attribute.statuses,
                withheld=attribute.few,
                left_to_chance=chance,
                gained=gained,
                lost=lost,
            ),
            "rates": [
                row
                for rate in rates
                for row in rows_of(
                    group=attribute.names,
                    metric=rate.name,
                    **{
                        name: rate_of(rate, each, counts.whole)
                        for name, each in self.stages.items()
                    },
                )
            ],
            "gaps": [
                {
                    "criterion": criterion.name,
                    "metric": rate.name,
                    **gaps[rate],
                    "bound": self.bound(rate, criterion) if rate.is_linear else None,
                }
                for criterion in criteria_measurable(has_outcomes)
                for rate in criterion.rates
            ],
            "ratios": [
                {"metric": rate.side, "bound": 1 - self.bound(rate)}
                | {stage: 1 - self.gap(rate, stage) for stage in self.stages}
                for rate in self.objective.request.ratios
            ],
            "overall": [
                {"measure": name} | {stage: measures[stage][name] for stage in measures}
                for name in measures["before"]
            ],
        }

    @cached_property
    def _populations(self) -> tuple[Floats, Floats]:
        return likely_populations(self.blend, self._rates)

    def _z(self, criterion: Criterion | None) -> float:
        request = self.objective.request
        together = request.rates_held
        if criterion and criterion.name not in request.criteria:
            together = len(criterion.rates)
        return promise_z(request.level, together, len(self.counts.compared))

    def _with_left_out(self, compared: Floats) -> Floats:
        selected = self.counts.above(
            np.arange(self.counts.levels.groups), np.array(self.objective.cutoff)
        )
        selected[:, self.counts.compared] = compared
        return selected

    def _changed(self) -> tuple[Floats, Floats]:
        """How many of each group's rows move to the favourable decision, and how many away."""
        counts, blend = self.counts, self.blend
        levels, index, cells = counts.levels, counts.attribute.index, counts.cells
        places = levels.place(blend.thresholds.group, blend.thresholds.level)
        running = np.append(0, np.cumsum(blend.weights))
        reached = running[np.searchsorted(places, levels.places, "right")]
        chance = reached - running[np.searchsorted(blend.thresholds.group, levels.group)]
        chance = np.where(
            counts.attribute.compared[levels.group], chance, levels.level >= self.objective.cutoff
        )
        change = cells.people * (chance[levels.of_cell] - self.objective.decided_before)
        up, down = (
            totals(index, each.clip(0), levels.groups).round(6) for each in (change, -change)
        )
        return (down, up) if cells.roles.adverse else (up, down)
