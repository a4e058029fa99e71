"""One cut-off for everyone, swept: the choice open to those who may not use the group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from evenhand.auditing.analyses.impact import benchmark
from evenhand.counting.attributes import attribute_of
from evenhand.counting.confusion import Confusion
from evenhand.counting.decoding import read_cells
from evenhand.counting.tally import count_rows, is_counted
from evenhand.criteria import criteria_measurable
from evenhand.errors import InputError
from evenhand.io.reading import Reading
from evenhand.messages import listing, message
from evenhand.options import confidence_level
from evenhand.privacy import FEWEST_SHOWN
from evenhand.provenance import Origin
from evenhand.repairing.counts import ScoreCounts
from evenhand.repairing.measures import gap_of, overall
from evenhand.repairing.request import parse_costs
from evenhand.results import ESTIMATE, Result, Row, Tables, columns
from evenhand.stats.arrays import share
from evenhand.stats.guarantee import promise_z
from evenhand.stats.intervals import gap_limits

_CUTOFFS = 50


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cutoffs(Result):
    """What each threshold does when it applies to everyone.

    Attributes:
        table: each threshold's share selected, accuracy, cost and least impact ratio.
        gaps: each criterion's gap there. Intervals hold at one threshold, not across them all.

    Examples:
        >>> import evenhand as eh
        >>> from evenhand.demos import adult_scores
        >>> columns = {"groups": "sex", "label": "high_income", "score": "score"}
        >>> sweep = eh.frontier(adult_scores(), **columns, threshold=0.5, one_cutoff=True)
        >>> sweep.table.filter(current=True)["impact_ratio"].round(2).item()
        0.29
    """

    kind = "cutoffs"
    FORMAT = "evenhand.cutoffs"

    confidence: float
    costs: tuple[float, float]
    rows: float
    options: Mapping[str, Any]
    table: pl.DataFrame = columns(
        threshold=float,
        current=bool,
        selection_rate=float,
        accuracy=float,
        cost=float,
        impact_ratio=float,
        impact_low=float,
        impact_high=float,
    )
    gaps: pl.DataFrame = columns(threshold=float, criterion=str, **ESTIMATE)


def sweep_cutoffs(
    counts: ScoreCounts, data: Any, confidence: float, costs: Sequence[float] | None, origin: Origin
) -> Cutoffs:
    roles, levels = counts.cells.roles, counts.levels
    counts.attribute.require_two()
    notes = counts.notes("the gaps")
    shown = counts.attribute.compared & ~counts.attribute.few
    if 2 <= shown.sum() < len(counts.compared):
        # The cut-off at which a few people's rate jumps is their score.
        few = list(compress(counts.attribute.names, counts.attribute.compared & ~shown))
        text = (
            f"Left out of the gaps, as they have fewer than {FEWEST_SHOWN} people: {listing(few)}."
        )
        notes.append(message("withheld_groups", text, groups=few))
        counts = replace(counts, attribute=replace(counts.attribute, compared=shown))
    if not roles.score or len(levels.low) < 2:
        raise InputError("A sweep of cut-offs needs a `score` with at least two values.")
    confidence, error_costs = confidence_level(confidence), parse_costs(costs) or (1.0, 1.0)
    edges = {level: levels.edge(level) for level in levels.quantiles(_CUTOFFS)[1:].tolist()}
    edges = edges or {len(levels.low) - 1: levels.edge(len(levels.low) - 1)}
    for threshold in roles.threshold:
        edges[int(np.searchsorted(levels.low, roles.direction * threshold))] = (
            roles.direction * threshold
        )
    cutoffs = sorted(edges)
    thresholds = tuple(roles.direction * edges[level] + 0.0 for level in cutoffs)
    cells, attribute = counts.cells, counts.attribute
    if roles.cluster and not is_counted(data):
        # How clusters fall on the two sides of a cut-off is known only if it is counted.
        again = count_rows(
            data,
            replace(roles, threshold=thresholds),
            Reading(*map(origin.options.get, Reading._fields)),
        )
        cells = read_cells(again)
        attribute = replace(attribute_of(cells, roles.groups), compared=attribute.compared)
    swept = Confusion.at_thresholds(cells, attribute, thresholds)
    rows: Tables = {"table": [], "gaps": []}
    for level, threshold, confusion in zip(cutoffs, thresholds, swept, strict=True):
        row = {"threshold": threshold, "current": threshold in roles.threshold}
        impact, gaps = _measured(confusion, counts, confidence)
        rows["table"].append(
            row | overall(counts, counts.pooled_above[:, level], error_costs) | impact
        )
        rows["gaps"] += (row | gap for gap in gaps)
    return Cutoffs.of(
        rows,
        confidence=confidence,
        costs=error_costs,
        rows=float(counts.attribute.people.sum()),
        options=roles.to_dict(),
        balance=counts.balance,
        notes=tuple(notes),
        origin=origin,
    )


def _measured(
    confusion: Confusion, counts: ScoreCounts, confidence: float
) -> tuple[Row, list[Row]]:
    """The least impact ratio at one cut-off, and each criterion's gap."""
    impact, gaps = {}, []
    for criterion in criteria_measurable(counts.cells.roles.has_outcomes):
        rates = range(len(criterion.rates))
        estimates = confusion.estimate(criterion.rates).of(rates, counts.compared)
        limits = estimates.limits(promise_z(confidence, len(rates), len(counts.compared)))
        low, high = np.max([gap_limits(*limits[at].differences()) for at in rates], axis=0)
        value = gap_of(estimates.value).max()
        gaps.append({"criterion": criterion.name, "value": value, "low": low, "high": high})
        if criterion.name == "independence":
            favoured, own = estimates.value[0], limits[0]
            if counts.cells.roles.adverse:
                favoured, own = 1 - favoured, own.complement()
            best = benchmark(favoured, own, counts.attribute.people[counts.compared])
            least, most = own.ratios()
            ratio = float(share(favoured.min(), favoured[best]))
            impact = {
                "impact_ratio": ratio,
                "impact_low": least.min(),
                "impact_high": most[:, best].min(),
            }
    return impact, gaps
