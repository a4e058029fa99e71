"""The search itself: refits steered toward the promise, the other candidates, and the choice."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.criteria import CRITERIA, RATES
from evenhand.estimators.learners import as_chance
from evenhand.estimators.searching.candidates import Candidate, Workshop
from evenhand.estimators.searching.judging import Judge, Measured
from evenhand.estimators.searching.steering import Steering
from evenhand.repairing.ratios import ratios_of
from evenhand.stats.arrays import Flags, Floats

_SHARE_SLACK = 0.01
_FOR_LATER_REFITS, _TIGHTENING = 0.1, 0.85
_SHRINKING, _GROWING = (0.3, 0.8), (1.2, 2.0)  # the bonuses, from one refit to the next
_STEPS = (0.6, 0.3, 0.0)  # of the baseline's gaps, where those already keep the promise


@dataclass(frozen=True, eq=False)
class Judged:
    """A candidate at the cut-off that selects the share asked for."""

    candidate: Candidate
    judge: Judge
    cutoff: float

    @cached_property
    def decided(self) -> Flags:
        return np.asarray(self.candidate.scores >= self.cutoff)

    @cached_property
    def held(self) -> list[Measured]:
        return self.judge.held(self.decided)

    @cached_property
    def impact(self) -> list[Measured]:
        (ratio,) = ratios_of(RATES["selection_rate"], self.judge.request.adverse)
        return [
            self.judge.measure(attribute, ratio, self.decided)
            for attribute in self.judge.attributes
        ]

    @cached_property
    def figures(self) -> dict[str, tuple[float, Floats]]:
        """Each figure of the table, with each row's influence on it."""
        judge, decided = self.judge, self.decided
        wrong, costs = decided != judge.outcome, np.array(judge.request.costs or (1.0, 1.0))
        rates = [rate for name in judge.request.criteria for rate in CRITERIA[name].rates]
        gaps = [
            judge.measure(attribute, rate, decided)
            for attribute in judge.attributes
            for rate in rates
        ]
        return {
            "selected": judge.mean(decided.astype(np.float64)),
            "ratio": judge.spread(max(self.impact, key=_widest), decided),
            "gap": judge.spread(max(gaps, key=_widest), decided),
            "accuracy": judge.mean(1.0 - wrong),
            "cost": judge.mean(wrong * costs[judge.outcome * 1]),
            "auc": judge.auc(self.candidate.scores, judge.outcome),
        }

    @property
    def cost(self) -> float:
        return self.figures["cost"][0]


def _widest(measured: Measured) -> float:
    return float(measured.gaps(0).max())


class _Allowance:
    """The most that the next bonuses may be: between a size that did no harm, and one that did.

    Harm is a useless model, or a loss over `max_loss`.
    """

    def __init__(self, max_loss: float | None) -> None:
        self.max_loss, self.size = max_loss, math.inf
        self._harmless, self._harmful = 0.0, math.inf

    def learn(self, size: float, loss: float, *, is_useful: bool) -> None:
        if is_useful and (self.max_loss is None or loss <= self.max_loss):
            self._harmless = max(self._harmless, size)
        else:
            self._harmful = min(self._harmful, size)
        if self._harmless and self._harmful < math.inf:
            self.size = (self._harmless + self._harmful) / 2
        elif not is_useful:
            self.size = size * _SHRINKING[0]
        elif self.max_loss is not None:
            growth = math.sqrt(self.max_loss / max(loss, 1e-9))
            self.size = size * float(np.clip(growth, *(_GROWING if self._harmless else _SHRINKING)))


class Search:
    """It seeks the best that keeps the promise; or, with `max_loss`, the fairest within that."""

    def __init__(
        self, workshop: Workshop, judge: Judge, budget: float, max_loss: float | None
    ) -> None:
        self.workshop, self.judge, self.budget, self.max_loss = workshop, judge, budget, max_loss
        self.tried: list[Judged] = []
        self.failed: list[Candidate] = []
        self.baseline = self._judged(workshop.baseline)
        self.tried.append(self.baseline)
        # Where ties keep the baseline from the budget, the others are compared at what it reaches.
        self.budget = self.baseline.figures["selected"][0]

    def add(self, candidate: Candidate) -> Judged | None:
        if candidate.reason is None:
            judged = self._judged(candidate)
            if abs((selected := judged.figures["selected"][0]) - self.budget) <= _SHARE_SLACK:
                self.tried.append(judged)
                return judged
            candidate = replace(
                candidate,
                reason=(
                    f"Its scores are too tied to select that share: the nearest is {selected:.1%}."
                ),
            )
        self.failed.append(candidate)
        return None

    def critical(self) -> float:
        """The quantile that allows for choosing among the candidates so far."""
        confidence, decisions = self.judge.request.confidence, [each.decided for each in self.tried]
        return (
            0.0
            if confidence is None
            else self.judge.critical(decisions, confidence, self.workshop.seed)
        )

    def refits(self, most: int) -> Iterator[None]:
        """Refit up to so many times, and yield after each."""
        judge, workshop = self.judge, self.workshop
        steering = Steering(judge.request, self.baseline.held)
        start = judge.excess(self.baseline.held, 0)
        cutoff = float(
            np.clip(as_chance(workshop.baseline.model, np.array(self.baseline.cutoff)), 0.02, 0.98)
        )
        steps = (
            list(_STEPS)
            if self.max_loss is None and judge.excess(self.baseline.held, self._aimed_z()) <= 1
            else None
        )
        room, allowance = 1.0, _Allowance(self.max_loss)
        for turn in range(min(most, len(steps or range(most)))):
            if steps:
                steering.aim(steps[turn] * start, 0)
            elif self.max_loss is not None:
                steering.aim_within(allowance.size, start)
            else:
                steering.aim(room, self._aimed_z())
                steering.shrink_to(allowance.size)
            found = self.add(
                workshop.refit(
                    f"Refit {turn + 1}", steering.worth(workshop.train, workshop.positive, cutoff)
                )
            )
            yield
            if found is None:
                return
            steering.learn(found.held)
            allowance.learn(steering.size, self.loss(found), is_useful=self.is_useful(found))
            # The first refit only shows how far a bonus moves each rate.
            if turn and self.max_loss is None:
                is_kept = any(self.will_do(each, self._aimed_z()) for each in self.tried)
                room = 1.0 if is_kept else room * _TIGHTENING

    def loss(self, judged: Judged) -> float:
        """Of accuracy; or, with costs, what is added to the mean cost."""
        return judged.cost - self.baseline.cost

    def is_useful(self, judged: Judged) -> bool:
        """A model that ranks at random, or backwards, has a small gap and is no alternative."""
        own, before = (each.figures["auc"][0] - 0.5 for each in (judged, self.baseline))
        return judged is self.baseline or own >= before / 2

    def will_do(self, judged: Judged, z: float) -> bool:
        if not self.is_useful(judged):
            return False
        if self.max_loss is None:
            return self.judge.excess(judged.held, z) <= 1
        return self.loss(judged) <= self.max_loss

    def choose(self, z: float) -> tuple[Judged | None, Judged]:
        """The candidate chosen, if any will do; and the one that comes nearest."""

        def excess(judged: Judged) -> float:
            return self.judge.excess(judged.held, z)

        order = (lambda each: each.cost) if self.max_loss is None else excess
        best = min((each for each in self.tried if self.will_do(each, z)), key=order, default=None)
        return best, best or min(filter(self.is_useful, self.tried), key=excess)

    def _aimed_z(self) -> float:
        return (z := self.critical()) and z + _FOR_LATER_REFITS

    def _judged(self, candidate: Candidate) -> Judged:
        return Judged(candidate, self.judge, self.judge.cutoff(candidate.scores, self.budget))
