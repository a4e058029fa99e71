"""Candidates' scores on held-out rows: their decisions at one share, and how those compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.criteria import Rate
from evenhand.estimators.inputs import Sample
from evenhand.repairing.ratios import Ratio
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Flags, Floats, Ints, generator, share, totals
from evenhand.stats.intervals import Limits, effective_sizes, weighting_efficiency, wilson

_DRAWS = 4000


@dataclass(frozen=True)
class GroupColumn:
    """One column of groups. `codes` is for every row given, with −1 for those left out."""

    name: str
    groups: Sequence[str]
    codes: Ints
    reference: int | None


@dataclass(frozen=True)
class Measured:
    """One rate of one attribute's groups under one candidate, with their effective sizes."""

    attribute: GroupColumn
    rate: Rate
    values: Floats
    sizes: Floats

    def limits(self, z: float) -> Limits:
        return Limits.around(self.values, *wilson(self.values, self.sizes, z, corrected=True))

    def gaps(self, z: float) -> Floats:
        """For each ordered pair, the most that the first can fall short of the second."""
        limits = self.limits(z) if z else Limits.around(self.values, self.values, self.values)
        if isinstance(self.rate, Ratio):
            gaps = 1 - (limits.complement() if self.rate.complement else limits).ratios()[0]
        else:
            gaps = -limits.differences()[0]
        places, reference = np.arange(len(gaps)), self.attribute.reference
        counts = (
            (places[:, None] == reference) != (places == reference)
            if reference is not None
            else places[:, None] != places
        )
        return np.where(counts, gaps, -np.inf)

    @cached_property
    def worst_pair(self) -> tuple[int, int]:
        first, second = np.unravel_index(self.gaps(0).argmax(), (len(self.values),) * 2)
        return int(first), int(second)


class Judge:
    """Holds the rows that no candidate was fitted on."""

    def __init__(
        self, rows: Sample, positive: int, attributes: Sequence[GroupColumn], request: Request
    ) -> None:
        self.rows, self.attributes, self.request = rows, attributes, request
        self.outcome, self.weights = rows.labels == positive, rows.weights / rows.weights.sum()
        self._sizes: dict[tuple[str, tuple[int, ...]], Floats] = {}

    def cutoff(self, scores: Floats, selected: float) -> float:
        """The cut-off, halfway between two scores, that comes nearest to selecting this share."""
        values, level = np.unique(scores, return_inverse=True)
        above = 1 - np.cumsum(totals(level, self.weights, len(values)))[:-1]
        if not len(above):
            return float(values[0])
        at = np.abs(above - selected).argmin()
        return float((values[at] + values[at + 1]) / 2)

    def among(self, attribute: GroupColumn, rate: Rate) -> Ints:
        """Each row's group, or one past the last if the rate is not taken over it."""
        codes, count = attribute.codes[self.rows.positions], len(attribute.groups)
        return np.where(np.isin(self.outcome, rate.outcomes) & (codes >= 0), codes, count)

    def measure(self, attribute: GroupColumn, rate: Rate, decided: Flags) -> Measured:
        index, count, weights = self.among(attribute, rate), len(attribute.groups) + 1, self.weights
        if (key := (attribute.name, rate.outcomes)) not in self._sizes:
            self._sizes[key] = effective_sizes(weights, index, count, self.rows.persons)[:-1]
        chosen, whole, chosen2, whole2 = (
            totals(index, each, count)[:-1]
            for each in (weights * decided, weights, weights**2 * decided, weights**2)
        )
        return Measured(
            attribute,
            rate,
            share(chosen, whole, 0.0),
            self._sizes[key] * weighting_efficiency(chosen, whole, chosen2, whole2),
        )

    def held(self, decided: Flags) -> list[Measured]:
        """Every rate that the request holds."""
        return [
            self.measure(attribute, rate, decided)
            for attribute in self.attributes
            for rate in self.request.tolerances
        ]

    def excess(self, held: Sequence[Measured], z: float) -> float:
        """The widest gap, as a multiple of its tolerance. The promise is kept at 1 or under."""
        return max(
            float(each.gaps(z).max()) / max(self.request.tolerances[each.rate], 1e-9)
            for each in held
        )

    def critical(self, decisions: Sequence[Flags], confidence: float, seed: int) -> float:
        """The one-sided quantile at which all these candidates' limits hold together.

        Their errors are correlated as their decisions are. A promise needs every pair of groups to
        pass, so the number of pairs adds nothing.
        """
        noise, found = generator(seed).standard_normal((_DRAWS, len(decisions))), []
        for attribute in self.attributes:
            for rate in {each.outcomes: each for each in self.request.tolerances}.values():
                index = self.among(attribute, rate)
                smallest = np.bincount(index, minlength=len(attribute.groups))[
                    : len(attribute.groups)
                ].argmin()
                own = np.array(decisions, dtype=np.float64)[:, index == smallest]
                own -= own.mean(axis=1, keepdims=True)
                own = share(own, np.linalg.norm(own, axis=1, keepdims=True), 0.0)
                variances, axes = np.linalg.eigh(own @ own.T + np.diag(~own.any(axis=1)))
                found.append(
                    np.quantile(
                        (noise * np.sqrt(variances.clip(0)) @ axes.T).max(axis=1), confidence
                    )
                )
        return float(max(found))

    def error(self, influence: Floats) -> float:
        """The standard error of a figure to which each row adds this much."""
        persons = self.rows.persons
        return float(
            np.linalg.norm(influence if persons is None else np.bincount(persons, influence))
        )

    def mean(self, values: Floats) -> tuple[float, Floats]:
        """A mean over everyone, and each row's influence on it."""
        mean = float(self.weights @ values)
        return mean, self.weights * (values - mean)

    def auc(
        self, scores: Floats, marked: Flags, among: Flags | bool = True
    ) -> tuple[float, Floats]:
        """How well scores tell the marked rows from the rest, and each row's influence on that."""
        values, level = np.unique(scores, return_inverse=True)
        weights = self.weights * among
        side = weights / np.bincount(marked, weights)[marked * 1]
        no, yes = (totals(level, side * each, len(values)) for each in (~marked, marked))
        right = np.where(
            marked, (np.cumsum(no) - no / 2)[level], 1 - (np.cumsum(yes) - yes / 2)[level]
        )
        auc = float((side * marked) @ right)
        return auc, side * (right - auc)

    def spread(self, measured: Measured, decided: Flags) -> tuple[float, Floats]:
        """The worst pair's gap, or its ratio; and each row's influence on that."""
        index, rate = self.among(measured.attribute, measured.rate), measured.rate
        values = decided != (isinstance(rate, Ratio) and rate.complement)
        figures = []
        for group in measured.worst_pair:
            weights = share(self.weights * (index == group), self.weights @ (index == group), 0.0)
            figures.append((mean := float(weights @ values), weights * (values - mean)))
        (low, by_low), (high, by_high) = figures
        if not isinstance(rate, Ratio):
            return high - low, by_high - by_low
        return (low / high, (by_low - low / high * by_high) / high) if high else (1.0, 0 * by_low)
