"""One cut-off for everyone, swept: the choice open to those who may not use the group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import polars as pl

from evenhand.criteria import RATES, Rate, criteria_measurable
from evenhand.data import tables
from evenhand.data.checks import confidence_level
from evenhand.data.origin import Origin
from evenhand.display import Result
from evenhand.errors import InputError
from evenhand.policies.measures import gap_of, overall, rate_of, summed
from evenhand.policies.request import parse_costs
from evenhand.policies.sample import Sample
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, gap_limits, wilson
from evenhand.stats.promise import promise_z

_CUTOFFS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Cutoffs(Result, tables.Tabular):
    """What each threshold does when it applies to everyone.

    Attributes:
        table: each threshold's share selected, accuracy, cost and least impact ratio.
        gaps: each criterion's gap there. Intervals hold at one threshold, not across them all.
    """

    kind: ClassVar[str] = "cutoffs"
    FORMAT: ClassVar[str] = "evenhand.cutoffs"

    confidence: float
    costs: tuple[float, float]
    rows: float
    options: Mapping[str, Any]
    notes: tuple[str, ...]
    table: pl.DataFrame = tables.table(
        threshold=float,
        current=bool,
        selection_rate=float,
        accuracy=float,
        cost=float,
        impact_ratio=float,
        impact_low=float,
        impact_high=float,
    )
    gaps: pl.DataFrame = tables.table(threshold=float, criterion=str, **tables.ESTIMATE)
    origin: Origin = field(default_factory=Origin, compare=False)


def sweep_cutoffs(
    sample: Sample, confidence: float, costs: Sequence[float] | None, origin: Origin
) -> Cutoffs:
    roles, levels = sample.cells.roles, sample.levels
    sample.attribute.require_two()
    if not roles.score or len(levels.low) < 2:
        raise InputError("A sweep of cut-offs needs a `score` with at least two values.")
    confidence, prices = confidence_level(confidence), parse_costs(costs) or (1.0, 1.0)
    edges = {level: levels.edge(level) for level in levels.quantiles(_CUTOFFS)[1:].tolist()}
    edges = edges or {len(levels.low) - 1: levels.edge(len(levels.low) - 1)}
    for threshold in roles.threshold:
        edges[int(np.searchsorted(levels.low, roles.direction * threshold))] = (
            roles.direction * threshold
        )
    rows: dict[str, list[tables.Row]] = {"table": [], "gaps": []}
    for level, edge in sorted(edges.items()):
        point = _Cutoff(sample, level, confidence)
        threshold = roles.direction * edge + 0.0
        row = {"threshold": threshold, "current": threshold in roles.threshold}
        rows["table"].append(row | point.overall(prices) | point.impact())
        rows["gaps"] += (row | gap for gap in point.gaps())
    people, notes = float(sample.attribute.people.sum()), tuple(sample.notes("the gaps"))
    built = tables.build_tables(Cutoffs, rows)
    return Cutoffs(confidence, prices, people, roles.to_dict(), notes, **built, origin=origin)


class _Cutoff:
    def __init__(self, sample: Sample, level: int, confidence: float) -> None:
        self.sample, self.level, self.confidence = sample, level, confidence
        self.selected = sample.above(sample.compared, np.array(level))
        self.whole = sample.whole[:, sample.compared]

    def overall(self, costs: tuple[float, float]) -> tables.Row:
        return overall(self.sample, self.sample.pooled_above[:, self.level], costs)

    def impact(self) -> tables.Row:
        rates, limits = self._estimate(RATES["selection_rate"], 1)
        if self.sample.cells.roles.adverse:
            rates, limits = 1 - rates, limits.complement()
        low, high = limits.ratios()
        ratio = float(share(rates.min(), rates.max()))
        return {"impact_ratio": ratio, "impact_low": low.min(), "impact_high": high.min()}

    def gaps(self) -> list[tables.Row]:
        rows = []
        for criterion in criteria_measurable(self.sample.cells.roles.has_outcomes):
            estimates = (self._estimate(rate, len(criterion.rates)) for rate in criterion.rates)
            each = [
                (float(gap_of(rates)), *gap_limits(*limits.differences()))
                for rates, limits in estimates
            ]
            row = dict(zip(tables.ESTIMATE, np.max(each, axis=0).tolist(), strict=True))
            rows.append({"criterion": criterion.name} | row)
        return rows

    def _estimate(self, rate: Rate, together: int) -> tuple[Floats, Limits]:
        values = rate_of(rate, self.selected, self.whole)
        given = summed(rate.given, self.selected, self.whole)
        among = self.whole[list(rate.outcomes)].sum(axis=0)
        sizes = self.sample.sizes(rate)[self.sample.compared] * share(given, among, 0.0)
        known, z = np.nan_to_num(values), promise_z(self.confidence, together, len(values))
        return values, Limits.around(known, *wilson(known, sizes, z, corrected=True))
