"""What a rule does: before, on the fitted rows, and on new people."""

from functools import cached_property

import numpy as np

from evenhand.criteria import RATES, Criterion, Rate, criteria_measurable
from evenhand.data.tables import Row, rows_of
from evenhand.policies.fitting import Fit
from evenhand.policies.forecast import expected_rates, likely_populations
from evenhand.policies.measures import gap_of, overall, rate_of
from evenhand.policies.thresholds import Blend
from evenhand.stats.arrays import Floats, totals
from evenhand.stats.intervals import gap_limits
from evenhand.stats.promise import promise_z


class Effects:
    """Each stage is the share of everyone that is selected, shaped (2 outcomes, groups)."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.problem = fit, fit.solver.problem
        self.sample = sample = self.problem.sample
        self._rates = expected_rates(fit)
        self.stages = {
            "before": self.problem.before,
            "fitted": self.fitted(fit.blend),
            "after": self._with_left_out(self._rates * sample.whole[:, sample.compared]),
        }

    def fitted(self, blend: Blend) -> Floats:
        return self._with_left_out(blend.mean(blend.thresholds.seen))

    def overall(self, selected: Floats) -> dict[str, float]:
        return overall(self.sample, selected.sum(axis=1), self.problem.costs)

    def gap(self, rate: Rate, stage: str) -> float:
        """A rate's gap. That of `after` is its mean over populations that fit the data."""
        if stage == "after":
            gaps = gap_of(rate_of(rate, *self._populations))
            return float(gaps[defined].mean()) if (defined := ~np.isnan(gaps)).any() else np.nan
        values = rate_of(rate, self.stages[stage], self.sample.whole)
        return float(gap_of(values[self.sample.compared]))

    def bound(self, rate: Rate, criterion: Criterion | None = None) -> float:
        """A linear rate's bound, which holds together with those of the request or a criterion."""
        return min(self.fit.blend.bound(rate, self._z(criterion)), 1.0)

    def already_met(self) -> bool:
        """Whether the current rule meets the request, by the repair's own standard."""
        request, sample = self.problem.request, self.sample
        if sample.cells.decision is None or request.floors or request.budget is not None:
            return False
        for rate, tolerance in request.tolerances.items():
            gap = self.gap(rate, "before")
            if request.mode == "promise":
                limits = sample.confusion.estimate([rate]).limits(self._z(None))
                gap = gap_limits(*limits[0][sample.compared].differences())[1]
            if not gap <= tolerance + 1e-9:
                return False
        return True

    def tables(self) -> dict[str, list[Row]]:
        sample, attribute = self.sample, self.sample.attribute
        has_outcomes = sample.cells.roles.has_outcomes
        rates = [rate for rate in RATES.values() if has_outcomes or not rate.needs_outcomes]
        measures = {stage: self.overall(each) for stage, each in self.stages.items()}
        chance = np.zeros(len(attribute.groups))
        chance[sample.compared] = self.fit.blend.left_to_chance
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
                        name: rate_of(rate, each, sample.whole)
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
            "overall": [
                {"measure": name} | {stage: measures[stage][name] for stage in measures}
                for name in measures["before"]
            ],
        }

    @cached_property
    def _populations(self) -> tuple[Floats, Floats]:
        return likely_populations(self.fit, self._rates)

    def _z(self, criterion: Criterion | None) -> float:
        request = self.problem.request
        together = (
            request.tolerances
            if criterion is None or criterion.name in request.criteria
            else criterion.rates
        )
        return promise_z(request.level, len(together), len(self.sample.compared))

    def _with_left_out(self, compared: Floats) -> Floats:
        selected = self.sample.above(
            np.arange(self.sample.levels.groups), np.array(self.problem.cutoff)
        )
        selected[:, self.sample.compared] = compared
        return selected

    def _changed(self) -> tuple[Floats, Floats]:
        """How many of each group's rows move to the favourable decision, and how many away."""
        sample, blend = self.sample, self.fit.blend
        levels, index, cells = sample.levels, sample.attribute.index, sample.cells
        places = levels.place(blend.thresholds.group, blend.thresholds.level)
        running = np.append(0, np.cumsum(blend.weights))
        reached = running[np.searchsorted(places, levels.places, "right")]
        chance = reached - running[np.searchsorted(blend.thresholds.group, levels.group)]
        chance = np.where(
            sample.attribute.compared[levels.group], chance, levels.level >= self.problem.cutoff
        )
        change = cells.people * (chance[levels.of_cell] - self.problem.decided_before)
        up, down = (
            totals(index, each.clip(0), levels.groups).round(6) for each in (change, -change)
        )
        return (down, up) if cells.roles.adverse else (up, down)
