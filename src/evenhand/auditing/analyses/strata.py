"""The audit within strata, such as departments, and the standardised gap that remains."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.slices import Slices
from evenhand.auditing.analyses.stratum_codes import Strata
from evenhand.auditing.finding import Finding, best_place, compared, priorities
from evenhand.auditing.gaps import against_reference, no_comparison
from evenhand.auditing.measuring import Quantity, gaps_between
from evenhand.auditing.pairs import Pairs
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import (
    EXCEEDS,
    LEAST_OVERLAP,
    UNDECIDED,
    UNDEFINED,
    VERDICTS,
    WITHIN,
    verdict_names,
)
from evenhand.criteria import CRITERIA
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Row, Tables
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, critical, fisher_of_rates, wilson
from evenhand.stats.outcome_gaps import LEAST_STRETCH
from evenhand.stats.stratified import StratifiedTable

_POOLED = {"value": "pooled", "low": "pooled_low", "high": "pooled_high"}


@analysis(
    "strata",
    "standardised",
    "standardised_gaps",
    "pooled",
    "findings",
    when=lambda cells: cells.roles.control,
)
def within_strata(scope: Scope) -> Tables:
    strata = Strata(scope)
    slices = Slices(scope, strata.codes, len(strata.people))
    tables: Tables = defaultdict(list)
    for at in range(len(slices.rates)):
        for name, rows in _Stratified(scope, strata, slices, at).tables().items():
            tables[name] += rows
    return tables


class _Stratified:
    """One rate, as arrays shaped (compared groups, strata)."""

    def __init__(self, scope: Scope, strata: Strata, slices: Slices, at: int) -> None:
        self.scope, self.strata, self.slices, self.at = scope, strata, slices, at
        self.rate, self.overall = slices.rates[at], slices.overall.of([at], scope.compared)
        self.value, self.size, self.weight, self.total = (
            np.nan_to_num(each[at, scope.compared])
            for each in (slices.value, slices.size, slices.weight, slices.total)
        )
        self.side, reference = scope.side(self.rate), scope.reference
        self.shared = (self.weight > 0) & (self.weight[reference] > 0)
        self.covered = share((self.weight * self.shared).sum(axis=1), self.weight.sum(axis=1))
        self.standardised = self._weighted(self.weight.sum(axis=0) * self.shared)
        # Mantel and Haenszel's weights make the most of small strata, so verdicts rest on them.
        both = self.size + self.size[reference]
        self.pairs = self._weighted(share(self.size * self.size[reference], both, 0.0))

        # Strata can differ in opposite ways, which one standardised figure would hide.
        self.held = share(self.weight, self.weight.sum(axis=1, keepdims=True), 0.0)
        is_wide = self.shared & (np.maximum(self.held, self.held[reference]) >= LEAST_STRETCH)
        self.wide = np.flatnonzero(is_wide.any(axis=0))
        value, z = self.value[:, self.wide], scope.z(max(len(self.wide), 1))
        limits = Limits.of_rates(value, self.size[:, self.wide], z)
        self.each = Pairs(
            scope.standard, (value, value[reference]), (limits, limits[reference]), self.side
        )
        self.objections = np.where(is_wide[:, self.wide], self.each.objection, WITHIN)
        self.tables_2x2 = [self._table(place) for place in range(len(self.value))]
        self.agreement = np.array([each.agreement_p() for each in self.tables_2x2])
        others = len(self.value) - 1
        self.disagree = self.agreement * others < 1 - scope.standard.confidence
        self.objects = self.objections.min(axis=1, initial=WITHIN) != WITHIN
        self.is_thin = self.covered < LEAST_OVERLAP
        is_open = self.objects | self.is_thin
        self.verdicts = np.minimum(self.pairs.verdict, np.where(is_open, UNDECIDED, WITHIN))
        self.verdicts[reference] = WITHIN

    def tables(self) -> Tables:
        gap, verdict = self._gap()
        tables = {
            "strata": self._strata(),
            "standardised": self._against(),
            "standardised_gaps": [gap],
        }
        if not self.rate.needs_outcomes:
            tables["pooled"] = self._pooled()
        return tables | {"findings": list(self._findings(verdict))}

    def _strata(self) -> list[Row]:
        slices, listed = self.slices, self.strata.listed
        count, total, value, size = (
            each[self.at][:, listed]
            for each in (slices.count, slices.total, slices.value, slices.size)
        )
        low, high = wilson(np.nan_to_num(value), size, critical(self.scope.standard.confidence))
        present = total > 0
        names = np.array([self.strata.name(each) for each in listed], dtype=object)
        group, stratum = np.nonzero(present)
        figures = {"count": count, "total": total, "value": value, "low": low, "high": high}
        return self.scope.rows(
            group=np.array(self.scope.attribute.names, dtype=object)[group],
            stratum=names[stratum],
            metric=self.rate.name,
            **{name: each[present] for name, each in figures.items()},
        )

    def _weighted(self, weights: Floats) -> Pairs:
        """Each group against the reference, with both spread over the strata by these weights."""
        own, theirs = (self._rates(each, weights) for each in (slice(None), [self.scope.reference]))
        return Pairs(self.scope.standard, (own[0], theirs[0]), (own[1], theirs[1]), self.side)

    def _rates(self, groups: slice | list[int], weights: Floats) -> tuple[Floats, Limits]:
        everyone, mix = self.weight.sum(axis=0), share(weights, weights.sum(axis=-1, keepdims=True))
        value, size = self.value[groups], self.size[groups]
        pooled = share((self.weight * self.value).sum(axis=0), everyone, 0.0)
        noise = mix**2 * share(1, size, 0.0)

        def design(rates: Floats, people: Floats) -> Floats:
            """The variance of the standardised rate, over that of one person's decision."""
            mean, spread = (mix * rates).sum(axis=-1), rates * (1 - rates)
            unbiased = spread * people / np.maximum(people - 1, 1)
            return share((noise * unbiased).sum(axis=-1), mean * (1 - mean), 0.0)

        # A group's own spread cannot be seen in strata where it has one person; everyone's can.
        variance = np.maximum(design(value, size), design(pooled, self.size.sum(axis=0)))
        variance = np.where(variance > 0, variance, noise.sum(axis=-1))
        rate = (mix * value).sum(axis=-1)
        return rate, Limits.of_rates(rate, share(1, variance, 0.0), self.scope.z())

    def _against(self) -> list[Row]:
        scope, reference = self.scope, self.scope.reference
        overall, limits = self.overall.value[0], self.overall.limits(scope.z())[0]
        crude, (low, high) = overall - overall[reference], limits.less(limits[reference])
        rows = scope.rows(
            group=scope.names,
            reference=scope.names[reference],
            metric=self.rate.name,
            crude=crude,
            value=self.standardised.difference,
            low=self.standardised.low,
            high=self.standardised.high,
            covered=self.covered,
            reversed=((low > 0) | (high < 0)) & (crude * self.pairs.difference < -1e-12),
            **{
                _POOLED.get(name, name): each
                for name, each in against_reference(self.pairs).items()
            }
            | {"verdict": verdict_names(self.verdicts)},
        )
        del rows[reference]
        return rows

    def _gap(self) -> tuple[Row, int]:
        """The gap over the strata that all groups share, and the verdict on all the evidence."""
        scope, rate = self.scope, self.rate
        shared = (self.weight > 0).all(axis=0)
        value, limits = self._rates(slice(None), self.weight.sum(axis=0) * shared)
        quantity = Quantity(rate.name, rate.words, "stratum that all groups share", self.side)
        [gap] = gaps_between(scope, [quantity], value[None], limits[None])
        verdict = int(self.verdicts.min())
        if len(value) > 2:
            verdict = min(verdict, UNDECIDED if gap.verdict == UNDEFINED else gap.verdict)
        self.gap = gap
        extra = {
            "crude": float(np.ptp(self.overall.value[0])),
            "covered": float(share(self.weight[:, shared].sum(), self.weight.sum())),
            "verdict": VERDICTS[verdict],
        }
        return gap.row(scope) | extra, verdict

    def _table(self, place: int) -> StratifiedTable:
        pair, shared = [place, self.scope.reference], self.shared[place]
        size, value = self.size[pair][:, shared], self.value[pair][:, shared]
        (a, c), (b, d) = size * value, size * (1 - value)
        return StratifiedTable(a, b, c, d)

    def _pooled(self) -> list[Row]:
        scope, reference, rows = self.scope, self.scope.reference, []
        both = self.weight + self.weight[reference]
        selected = self.weight * self.value
        expected = share(selected + selected[reference], both, 0.0)
        short = ((expected - self.value) * self.total * self.shared).sum(axis=1)
        short *= -1 if scope.cells.roles.adverse else 1
        for place, table in enumerate(self.tables_2x2):
            low, high = table.limits(scope.z())
            rows += scope.rows(
                group=[scope.names[place]],
                reference=scope.names[reference],
                odds_ratio=table.odds_ratio if math.isfinite(table.odds_ratio) else None,
                low=low,
                high=high,
                p_value=table.p_value(),
                shortfall=max(short[place], 0.0),
                strata=int(self.shared[place].sum()),
                agreement_p=self.agreement[place],
                strata_agree=None
                if math.isnan(self.agreement[place])
                else not self.disagree[place],
            )
        del rows[reference]
        return rows

    def _findings(self, verdict: int) -> Iterator[Row]:
        scope, pairs, reference = self.scope, self.pairs, self.scope.reference
        criterion = next(c.name for c in CRITERIA.values() if c.rates == (self.rate,))
        leads = not self.rate.needs_outcomes
        allowed = scope.nameable_pairs[reference] & ~np.isnan(pairs.difference)
        if verdict == EXCEEDS:
            allowed &= self.verdicts == EXCEEDS
        priority = priorities(self.verdicts, verdict, pairs.evidence, pairs.is_large, False)
        if verdict == UNDEFINED or not (place := best_place(priority + 32 * self.objects, allowed)):
            finding = self.gap.finding
            if verdict != EXCEEDS or finding.verdict != EXCEEDS:
                why = (
                    "Some group shares no stratum with the reference group."
                    if verdict == UNDEFINED
                    else ""
                )
                finding = no_comparison(self.rate.name, verdict, why)
            kind = "strata" if finding.kind != "none" else "none"
            yield scope.finding_row(
                finding._replace(kind=kind, criterion=criterion, within=True), leads=leads
            )
            return
        (group,) = place
        about = Finding(
            kind="strata",
            criterion=criterion,
            within=True,
            metric=self.rate.name,
            group=scope.names[group],
            reference=scope.names[reference],
            limit="impact_ratio" if scope.takes_impact_ratio(self.rate) else None,
        )
        finding = about._replace(
            verdict=verdict,
            p_value=self.tables_2x2[group].p_value(),
            covered=self.covered[group],
        )
        finding = compared(finding, scope.standard, *pairs.at(place), self.side)
        if verdict == UNDECIDED and self.objects[group] and self.disagree[group]:
            finding = finding._replace(limit="strata")
        elif verdict == UNDECIDED and self.objects[group] and finding.limit == "other_group":
            finding = finding._replace(limit="stratum")
        elif verdict == UNDECIDED and self.is_thin[group]:
            finding = finding._replace(limit="overlap", limiting=scope.names[group])
        finding = scope.in_order(finding)
        yield scope.finding_row(finding, leads=leads)

        if self.objects[group] and (verdict != EXCEEDS or self.disagree[group]):
            enough = self.total[[group, reference]][:, self.wide].min(axis=0) >= FEWEST_SHOWN
            if found := best_place(
                self.each.evidence[group], (self.objections[group] != WITHIN) & enough
            ):
                values, limits = self.each.at((group, *found))
                stratum = int(self.wide[found])
                p = fisher_of_rates(
                    values.tolist(), self.size[[group, reference], stratum].tolist()
                )
                one = about._replace(kind="stratum", stratum=self.strata.name(stratum), p_value=p)
                one = compared(one, scope.standard, values, limits, self.side)
                yield scope.finding_row(
                    one if one.group == finding.group else one.turned(), leads=leads
                )
