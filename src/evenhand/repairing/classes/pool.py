"""Choices among classes, as a pool for the driver.

At the programme's duals, a group's best rule scales each class's probability, adds a constant, and
takes the largest (Xian and Zhao 2024). So the pool makes its candidates as they are asked for.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from evenhand.applying.classes import CHANCE_STEPS, Choice, chances_of, chosen_classes
from evenhand.criteria import Rate
from evenhand.errors import InputError
from evenhand.repairing.classes.rows import ClassRows
from evenhand.repairing.pool import Mixture, Pool, Rules, Search
from evenhand.repairing.programme import Programme
from evenhand.repairing.refusals import check_rates_defined
from evenhand.repairing.request import Request
from evenhand.stats.arrays import Floats, Ints, share, totals
from evenhand.stats.intervals import effective_sizes, weighting_efficiency
from evenhand.stats.mixing import Solution

_STEPS = (1.0, 0.3, 0.08)  # from the rule in use toward the one that the duals favour
_WORTH = 0.02  # of one person's error
_MOST_PROPOSALS = 3000
_TIGHTENINGS = (1.0, 0.98, 0.95, 0.9, 0.8, 0.6)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassRate(Rate):
    """The share given one class: among everyone, or among those who are truly `of_class`."""

    decided: int
    of_class: bool


def with_class_rates(request: Request, rows: ClassRows) -> Request:
    if (
        not set(request.criteria) <= {"independence", "equal_opportunity"}
        or request.floors
        or request.min_ratio
        or request.costs
        or request.budget is not None
    ):
        raise InputError(
            "For several classes, give a `criterion` of independence or equal_opportunity, and "
            "no `costs`, `budget`, `floor` or `min_ratio`."
        )
    if rows.outcome is None and "equal_opportunity" in request.criteria:
        raise InputError(
            "Equal opportunity needs the true classes. Name their column with `label`."
        )

    def rate(at: int, name: str | int, of_class: bool) -> ClassRate:
        words = f"true positive rate for {name!r}" if of_class else f"share given {name!r}"
        among = f"people whose class is {name!r}" if of_class else "people"
        return ClassRate(words, words, (), (), among, "", decided=at, of_class=of_class)

    criteria = {"independence": False} | (
        {} if rows.outcome is None else {"equal_opportunity": True}
    )
    return replace(
        request,
        class_rates={
            name: [rate(*each, of_class) for each in enumerate(rows.classes)]
            for name, of_class in criteria.items()
        },
    )


class _Candidate(NamedTuple):
    owner: int
    rule: Floats
    table: Floats
    cost: float


class _Part:
    """One group's rows. With no outcomes, everyone's counts as the first class."""

    def __init__(self, rows: ClassRows, group: int) -> None:
        own = np.flatnonzero(rows.group == group)
        self.probabilities, self.count = rows.probabilities[:, own].copy(), len(rows.classes)
        self.weight, self.people = rows.weight[own] / rows.weight.sum(), rows.people[own]
        self.outcome = (
            np.zeros(len(own), dtype=np.int64) if rows.outcome is None else rows.outcome[own]
        )
        self.persons = None if rows.persons is None else rows.persons[own]
        self.squares = self.weight**2 / self.people
        self.is_weighted = bool(rows.observed.roles.weight)
        self._starts, self._rows = self.outcome * self.count, np.arange(len(own))

    def tally(self, rule: Floats) -> tuple[Floats, float]:
        """Weights and squared weights by true and given class; and the errors to expect."""
        chosen = chosen_classes(self.probabilities, *rule)
        table = totals(self._starts + chosen, self.weight, self.count, self.count)
        squares = (
            totals(self._starts + chosen, self.squares, self.count, self.count)
            if self.is_weighted
            else table
        )
        right = self.probabilities.ravel()[chosen * len(chosen) + self._rows]
        return np.array([table, squares]), float(self.weight.sum() - self.weight @ right)

    @cached_property
    def sizes(self) -> Floats:
        """The effective number of people in each class, then in all."""
        found = []
        for index, count in ((self.outcome, self.count), (0 * self.outcome, 1)):
            by_rows = share(
                totals(index, self.weight, count) ** 2, totals(index, self.squares, count), 0.0
            )
            found.append(
                by_rows
                if self.persons is None
                else np.minimum(by_rows, effective_sizes(self.weight, index, count, self.persons))
            )
        return np.concatenate(found)


class ClassPool(Pool):
    """A candidate is a group's scales and offsets, shaped (2, classes)."""

    is_complete = True
    single_rule = "single choice for each group"

    def __init__(self, rows: ClassRows, request: Request, min_group: float) -> None:
        self.data, self.request, people = rows, request, rows.group_people
        is_known = np.array([each.keys is not None for each in rows.groups])
        self.compared = np.flatnonzero(is_known & (people >= min_group))
        if len(self.compared) < 2:
            raise InputError(
                f"Fewer than two groups are known and have {min_group:g} people, so there is "
                "nothing to "
                "compare. Check `groups` and `min_group`, or give more rows."
            )
        self.names = [rows.groups[at].name for at in self.compared.tolist()]
        self.people, self.rows = people[self.compared], float(people.sum())
        self.parts = [_Part(rows, at) for at in self.compared.tolist()]
        check_rates_defined(self)
        self.base_rate, self.share_range, count = 0.5, (0.0, 1.0), len(rows.classes)
        self._made: list[_Candidate] = []
        self._proposals = 0
        # First each group's likeliest class, then each class for everyone.
        for rule in [
            np.array([np.ones(count), np.zeros(count)]),
            *(np.array([0 * each, each]) for each in np.eye(count)),
        ]:
            for owner in range(len(self.parts)):
                self._add(owner, rule)
        self.likeliest, self.everyone, self.no_one = np.arange(3 * len(self.parts)).reshape(3, -1)
        self._first = len(self._made)
        self._centres = np.array([self._made[at].rule for at in self.likeliest])

    @property
    def bounds(self) -> Ints:
        return np.arange(len(self._made) + 1)

    def rules(self, chosen: Ints) -> Rules:
        owner = np.array([self._made[at].owner for at in chosen])
        tables = np.array([self._made[at].table for at in chosen])

        def sums(rate: Rate) -> tuple[Floats, Floats]:
            own = cast("ClassRate", rate)
            among = tables[:, :, own.decided] if own.of_class else tables.sum(axis=2)
            return among[..., own.decided].T, among.sum(axis=2).T

        def value(rate: Rate) -> Floats:
            given, whole = sums(rate)
            return share(given[:1], whole[:1], 0.0).clip(0, 1)

        def efficiency(rate: Rate) -> Floats:
            given, whole = sums(rate)
            return weighting_efficiency(given[:1], whole[:1], given[1:], whole[1:])

        is_constant = np.array([not self._made[at].rule[0].any() for at in chosen])
        cost = np.array([self._made[at].cost for at in chosen])
        return Rules(
            owner,
            owner[None],
            is_constant,
            0 * cost,
            cost,
            value,
            lambda rate: (found := value(rate), found),
            efficiency,
        )

    def rules_from(self, run: int) -> Rules:
        return self.rules(np.arange(run, len(self._made)))

    def sizes(self, rate: Rate) -> Floats:
        own = cast("ClassRate", rate)
        return np.array([part.sizes[own.decided if own.of_class else -1] for part in self.parts])

    def first_offers(self) -> Ints:
        return np.arange(self._first)

    def constant_cost(self, request: Request) -> float:
        return float(
            np.reshape(
                [each.cost for each in self._made[len(self.parts) : self._first]],
                (-1, len(self.parts)),
            )
            .sum(axis=1)
            .min()
        )

    def propose(self, programme: Programme, duals: Solution) -> bool:
        """Early duals swing wildly, so rules part of the way to theirs are tried first."""
        self._proposals += 1
        favoured, before = self._favoured(programme, duals), len(self._made)
        used = programme.used(duals)
        centres = self._mean_rules(*used)
        for step in _STEPS[::-1] if self._proposals <= _MOST_PROPOSALS else ():
            for owner in range(len(self.parts)):
                rule = (centres[owner] + step * (favoured[owner] - centres[owner])).round(10)
                self._add(owner, rule)
        if len(self._made) == before:
            return False
        reduced = duals.reduced_costs(programme.priced(self.rules_from(before)))
        worth = (before + np.flatnonzero(reduced < -min(_WORTH / self.rows, 1e-6))).tolist()
        self._made[before:] = [self._made[at] for at in worth]

        return bool(worth)

    def choices(self, mixture: Mixture) -> list[list[Choice]]:
        """Each group's rules, with chances that sum to exactly 1."""
        found: list[list[Choice]] = []
        owner = self.rules(mixture.chosen).owner
        for own in owner == np.arange(len(self.parts))[:, None]:
            steps = np.diff(
                np.rint(
                    np.cumsum(mixture.weights[own]) / mixture.weights[own].sum() * CHANCE_STEPS
                ),
                prepend=0,
            )
            rules = (self._made[at].rule.tolist() for at in mixture.chosen[own])
            found.append(
                [
                    Choice(each / CHANCE_STEPS, tuple(scale), tuple(offset))
                    for each, (scale, offset) in zip(steps.tolist(), rules, strict=True)
                    if each
                ]
            )
        return found

    def left_to_chance(self, mixture: Mixture) -> Floats:
        shares = []
        for part, choices in zip(self.parts, self.choices(mixture), strict=True):
            chances = chances_of(part.probabilities, choices)
            shares.append(np.average(1 - chances.max(axis=0), weights=part.weight))
        return np.array(shares)

    def deterministic(self, programme: Programme, near: Mixture, exact: bool) -> Search:
        def averaged(gaps: Floats) -> Mixture | None:
            """The mean of a group's rules gives all but the same rates as their mixture."""
            for tightening in _TIGHTENINGS:
                mixture = programme.solve(gaps * tightening)
                chosen = len(self._made) + np.arange(len(self.parts))
                for owner, rule in enumerate(
                    self._mean_rules(mixture.chosen, mixture.weights).round(10)
                ):
                    self._add(owner, rule)
                rates = np.array([self.rules(chosen).rate(each)[0] for each in programme.rates])
                if exact or (np.ptp(rates, axis=1) <= gaps + 1e-12).all():
                    return programme.mixture(chosen, np.ones(len(chosen)), mixture.duals)
            return None

        return averaged

    def without_groups_under(self, people: int) -> Pool:
        return ClassPool(self.data, self.request, people)

    def _favoured(self, programme: Programme, duals: Solution) -> Floats:
        """Each group's best rule at these duals, if the probabilities are right."""
        rules = np.array([self._made[at].rule for at in self.likeliest])
        wholes = np.array([self._made[at].table[0].sum(axis=1) for at in self.likeliest])
        for rate, dual in zip(programme.rates, programme.rate_duals(duals)[:, 0], strict=True):
            own = cast("ClassRate", rate)
            among = wholes[:, own.decided] if own.of_class else wholes.sum(axis=1)
            rules[:, 0 if own.of_class else 1, own.decided] -= share(dual, among, 0.0)
        return rules

    def _mean_rules(self, chosen: Ints, weights: Floats) -> Floats:
        """Each group's mean of its rules that are not constant; or else its last such mean."""
        rules = np.array([self._made[at].rule for at in chosen])
        owner = np.array([self._made[at].owner for at in chosen])
        weights = weights * rules[:, 0].any(axis=1)
        for at in np.unique(owner[weights > 0]):
            self._centres[at] = np.average(rules[owner == at], axis=0, weights=weights[owner == at])
        return self._centres

    def _add(self, owner: int, rule: Floats) -> None:
        self._made.append(_Candidate(owner, rule, *self.parts[owner].tally(rule)))
