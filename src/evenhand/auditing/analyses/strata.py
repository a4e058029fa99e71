"""The audit within strata, such as departments, and the standardised gap that remains."""

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.slices import Slices
from evenhand.auditing.gaps import Quantity, gaps_between
from evenhand.auditing.scope import Scope
from evenhand.groups.encoding import UNKNOWN
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Flags, Floats, Ints, share
from evenhand.stats.intervals import Limits, critical, wilson


@analysis("strata", "standardised", "standardised_gaps", when=lambda cells: cells.roles.control)
def within_strata(scope: Scope) -> Tables:
    cells = scope.cells
    names = [*cells.names["control"], "unknown"]
    stratum = np.where(cells.codes["control"] == UNKNOWN, len(names) - 1, cells.codes["control"])
    slices = Slices(scope, stratum, len(names))
    tables: Tables = {"strata": [], "standardised": [], "standardised_gaps": []}
    for at in range(len(slices.rates)):
        for name, rows in _Stratified(scope, slices, at).tables(names).items():
            tables[name] += rows
    return tables


class _Stratified:
    """One rate, as arrays shaped (groups, strata)."""

    def __init__(self, scope: Scope, slices: Slices, at: int) -> None:
        self.scope, self.rate = scope, (rate := slices.rates[at])
        self.overall = slices.overall.of([at], scope.compared)
        self.count, self.total, self.value = slices.count[at], slices.total[at], slices.value[at]
        self.size, self.variance = slices.size[at], slices.variance[at]
        slots = [2 * outcome + decision for outcome, decision in rate.given]
        slots = slots if rate.needs_outcomes else list(range(6))
        weight = slices.confusion.weight[:, slots].sum(axis=1)
        self.weight = weight.reshape(self.value.shape)[scope.compared]

    def tables(self, names: list[str]) -> Tables:
        scope = self.scope
        z = critical(scope.standard.confidence)
        low, high = wilson(np.nan_to_num(self.value), self.size, z)
        rows = scope.rows_by_group(
            stratum=np.array(names, dtype=object),
            metric=self.rate.name,
            count=self.count,
            total=self.total,
            value=self.value,
            low=low,
            high=high,
        )
        strata = [row for row in rows if row["total"] > 0]
        return {"strata": strata, "standardised": self._against(), "standardised_gaps": self._gap()}

    def _standardised(self, groups: Ints, shared: Flags) -> tuple[Floats, Floats]:
        """Rates and variances, were each group spread over the shared strata as everyone is."""
        mix = self.weight.sum(axis=0) * shared
        mix = share(mix, mix.sum(axis=-1, keepdims=True))
        value, variance = np.nan_to_num(self.value[groups]), self.variance[groups]
        return (mix * value).sum(axis=-1), (mix**2 * variance).sum(axis=-1)

    def _against(self) -> list[Row]:
        scope, reference = self.scope, self.scope.reference
        shared = (self.weight > 0) & (self.weight[reference] > 0)
        own, variance = self._standardised(scope.compared, shared)
        theirs, other_variance = self._standardised(scope.compared[[reference]], shared)
        value, margin = own - theirs, scope.z() * np.sqrt(variance + other_variance)
        overall = self.overall.value[0]
        crude = overall - overall[reference]
        low, high = self.overall.limits(scope.z())[0].differences()
        established = (low[:, reference] > 0) | (high[:, reference] < 0)
        rows = scope.rows(
            group=scope.names,
            reference=scope.names[reference],
            metric=self.rate.name,
            crude=crude,
            value=value,
            low=value - margin,
            high=value + margin,
            covered=share((self.weight * shared).sum(axis=1), self.weight.sum(axis=1)),
            reversed=established & (crude * value < -1e-12),
            verdict=list(map(scope.standard.judge_difference, value - margin, value + margin)),
        )
        del rows[reference]
        return rows

    def _gap(self) -> list[Row]:
        scope, rate = self.scope, self.rate
        shared = (self.weight > 0).all(axis=0)
        value, variance = self._standardised(scope.compared, shared)
        margin = scope.z() * np.sqrt(variance)
        quantity = Quantity(rate.name, rate.words, "stratum that all groups share")
        [gap] = gaps_between(
            scope, [quantity], value[None], Limits(value, value, margin, margin)[None]
        )
        extra = {
            "crude": float(np.ptp(self.overall.value[0])),
            "covered": float(share(self.weight[:, shared].sum(), self.weight.sum())),
            "verdict": scope.standard.judge(gap.low, gap.high),
        }
        return [gap.row(scope) | extra]
