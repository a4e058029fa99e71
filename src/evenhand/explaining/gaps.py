"""One set of people's gaps and drivers, as rows of a result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from evenhand.explaining.adjusted import Adjusted
from evenhand.explaining.amounts import amount_rows, relative
from evenhand.explaining.linear import LinearModel, Variances, variances
from evenhand.explaining.logit import logit_gaps
from evenhand.regression.design import TARGET
from evenhand.regression.rows import Amounts, Rows
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Floats
from evenhand.stats.intervals import critical

_MOST_INFLATION = 100
_FEW_PEOPLE, _FEW_EVENTS = 30, 10
_LEAST_FREEDOM = 2


@dataclass(frozen=True)
class Question:
    """`offset` was taken off the target, to keep its digits. Under `fewest` get no figures."""

    names: Sequence[str]
    reference: int
    subject: str
    model: str
    log: bool
    offset: float
    clustered: bool
    fewest: float
    tolerance: float
    confidence: float
    seed: int


class Gaps:
    """The gaps among some rows: everyone, or one value of `by`."""

    def __init__(self, rows: Rows, question: Question) -> None:
        self.rows, self.question = rows, question
        self.gram, self.people = rows.gram()
        self.others = np.flatnonzero(
            (self.people > 0) & (np.arange(len(self.people)) != question.reference)
        )
        has_reference = self.people[question.reference] >= question.fewest
        self.measured = self.others[(self.people[self.others] >= question.fewest) & has_reference]
        self.settled = 0.0

    @cached_property
    def linear(self) -> LinearModel:
        return LinearModel(self.rows.design, self.gram, self.question.reference)

    @cached_property
    def amounts(self) -> Amounts:
        return self.rows.amounts()

    def tables(self) -> Tables:
        question, names = self.question, self.question.names
        few = f"It, or the reference, has fewer than {question.fewest:,.0f} people."
        gaps = {
            group: {"group": names[group], "people": self.people[group], "reason": few}
            for group in self.others.tolist()
        }
        tables: Tables = {"gaps": list(gaps.values()), "drivers": [], "amounts": []}
        if not len(self.measured):
            return tables
        spread = variances(
            self.rows, self.linear, self.measured, self.people.sum(), question.clustered
        )
        kept = (spread.sizes[0] >= _LEAST_FREEDOM) & (spread.sizes[1] >= _LEAST_FREEDOM)
        for at, (group, found) in enumerate(
            zip(self.measured.tolist(), self._adjusted(spread), strict=True)
        ):
            if not kept[at]:
                gaps[group]["reason"] = (
                    "It, or the reference, rests on only one or two clusters or heavy weights."
                )
                continue
            interval = self._interval(spread, at)
            gaps[group] |= self._gap_row(group, found, interval, spread.raw[at])
            if found.reason is None:
                tables["drivers"] += self._driver_rows(group, found, interval, spread.drivers[at])
        if question.subject != "decision" and kept.any():
            groups, sizes = self.measured[kept], np.append(spread.sizes[0][kept], spread.sizes[1])
            rows = amount_rows(
                self.amounts, groups, question.reference, sizes, critical(question.confidence)
            )
            tables["amounts"] = [
                {"group": names[group]} | row
                for group, row in zip([*groups, question.reference], rows, strict=True)
            ]
        return tables

    def _adjusted(self, spread: Variances) -> list[Adjusted]:
        linear, question, groups = self.linear, self.question, self.measured
        found = [
            Adjusted(value, variance, value, variance)
            for value, variance in zip(linear.adjusted[groups], spread.adjusted, strict=True)
        ]
        if self.people.sum() - len(linear.kept) - 1 < _LEAST_FREEDOM:
            return [
                Adjusted(reason="There are too few people for so many controls and levels.")
            ] * len(groups)
        if question.model == "logit":
            found, self.settled = logit_gaps(self.rows.whole(), linear, groups)
        elif question.model == "boosting" and len(np.setdiff1d(linear.kept, linear.design.groups)):
            from evenhand.explaining.boosting import boosted_gap

            everyone = self.rows.whole().written_out()
            found = [boosted_gap(everyone, linear, group, question.seed) for group in groups]
        apart = Adjusted(
            reason=(
                "The controls all but tell it from the reference, so there are no like people to "
                "compare."
            )
        )
        is_apart = ~linear.identified[groups] | (linear.inflation[groups] > _MOST_INFLATION)
        return [apart if marked else each for each, marked in zip(found, is_apart, strict=True)]

    def _interval(self, spread: Variances, at: int) -> _Interval:
        linear, group = self.linear, self.measured[at]
        sizes = np.array([spread.sizes[0][at], spread.sizes[1]])
        residual_freedom = self.people.sum() - len(linear.kept) - 1
        welch = (1 / sizes).sum() ** 2 / (1 / (sizes**2 * (sizes - 1))).sum()
        freedom = max(min(welch, residual_freedom, spread.units - 1), 1)
        rates = linear.means[[group, linear.reference], TARGET]
        is_thin = sizes.min() < _FEW_PEOPLE
        if self.question.subject == "decision":
            is_thin |= (
                np.minimum(rates, 1 - rates) * self.people[[group, linear.reference]]
            ).min() < _FEW_EVENTS
        # Robust variances are too small for a few people, so the classical ones are their floors.
        total, left = np.multiply(linear.mean_squares, is_thin * (1 / sizes).sum())
        left *= linear.inflation[group] * self.people.sum() / max(residual_freedom, 1)
        return _Interval(
            freedom,
            self.question.confidence,
            total,
            left,
            1e-9 * math.sqrt(max(linear.mean_squares[0], 1e-12)),
        )

    def _gap_row(
        self, group: int, found: Adjusted, interval: _Interval, raw_variance: float
    ) -> Row:
        question, linear = self.question, self.linear
        mean, reference_mean = linear.means[[group, linear.reference], TARGET] + question.offset
        raw = linear.raw[group]
        raw_ends = interval.around(raw, max(raw_variance, interval.least_raw))
        if found.variance < interval.least_adjusted:
            found = replace(found, variance=interval.least_adjusted)
        ends = np.array([found.value, *interval.around(found.value, found.variance)])
        if question.subject == "decision":
            raw_ends, ends[1:] = raw_ends.clip(-1, 1), ends[1:].clip(-1, 1)
            if abs(found.value) > 1:
                found = Adjusted(
                    reason="The linear model goes past 100 points, since the groups barely overlap."
                )
                ends[:] = math.nan
        tested = (
            (found.coefficient, found.coefficient_variance)
            if question.model == "logit"
            else (found.value, found.variance)
        )
        row = {
            "mean": mean,
            "reference_mean": reference_mean,
            "raw": raw,
            "raw_low": raw_ends[0],
            "raw_high": raw_ends[1],
        }
        row |= dict(zip(("value", "low", "high"), ends, strict=True))
        row |= {
            "p_value": interval.p_value(*tested),
            "coefficient": found.coefficient,
            "overlap": found.overlap,
        }
        row |= {"standard_error": math.sqrt(found.coefficient_variance), "reason": found.reason}
        size = found.value
        if question.model == "logit":
            odds = np.exp(np.clip([found.coefficient, *interval.around(*tested)], -700, 700))
            row |= dict(zip(("odds_ratio", "odds_ratio_low", "odds_ratio_high"), odds, strict=True))
        if question.subject == "amount":
            percents = (
                100 * np.expm1(ends.clip(max=700))
                if question.log
                else relative(ends, reference_mean)
            )
            row |= dict(zip(("percent", "percent_low", "percent_high"), percents, strict=True))
            size = percents[0] / 100
        return row | {
            "flagged": None if math.isnan(size) else bool(abs(size) >= question.tolerance)
        }

    def _driver_rows(
        self, group: int, found: Adjusted, interval: _Interval, spread: Floats
    ) -> list[Row]:
        linear, rows = self.linear, []
        for column, value, variance in zip(
            linear.design.controls, linear.drivers[group], spread, strict=True
        ):
            low, high = interval.around(value, variance)
            rows.append({"column": column, "value": value, "low": low, "high": high})
        if self.question.model != "linear":
            rows.append({"value": linear.adjusted[group] - found.value})
        return [{"group": self.question.names[group]} | row for row in rows]


@dataclass(frozen=True)
class _Interval:
    """Student's t for one group, and the least that its raw and adjusted variances may be."""

    freedom: float
    confidence: float
    least_raw: float
    least_adjusted: float
    rounding: float

    def around(self, value: float, variance: float) -> Floats:
        reach = stdtrit(self.freedom, (1 + self.confidence) / 2) * self._error(variance)
        return np.array([value - reach, value + reach])

    def p_value(self, value: float, variance: float) -> float:
        return float(2 * stdtr(self.freedom, -abs(value) / self._error(variance)))

    def _error(self, variance: float) -> float:
        """Where the controls fit exactly, what is left is rounding, and must not pass for a gap."""
        return math.sqrt(variance) + self.rounding
