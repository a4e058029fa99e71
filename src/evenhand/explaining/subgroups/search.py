"""Find the worst subgroup, set its people aside, and look again, so that no two are near copies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
from scipy.special import ndtr, ndtri

from evenhand.explaining.subgroups.counts import Candidates, Rule, candidate_sums
from evenhand.explaining.subgroups.evidence import Cases
from evenhand.explaining.subgroups.multiplicity import effective_tests
from evenhand.io.lazy import with_uniform
from evenhand.stats.arrays import Flags, Floats, Ints

_SAMPLED_EACH = 60  # rows of the smallest subgroup, to tell how subgroups overlap
_MOST_SAMPLED = 30_000
_MOSTLY_NEW, _MOST_NARROWINGS = 0.5, 2
_CHECKED = 40  # candidates whose clusters are counted
_PRICE = 0.25  # of a condition, in standard errors, when choosing among rules that all pass


@dataclass(frozen=True)
class Found:
    rule: Rule
    score: float


class Search:
    """`least` is the fewest people in a subgroup, and `tests` what all the candidates are worth."""

    def __init__(
        self,
        cases: Cases,
        candidates: Candidates,
        rows: int,
        least: float,
        confidence: float,
        seed: int,
    ) -> None:
        self.cases, self.candidates, self.rows, self.least = cases, candidates, rows, least
        self.sums, self.tested = self._count(cases)
        alpha, sides = 1 - confidence, len(cases.signs)
        self.tests = sides * self._tests(alpha / sides, seed) if self.tested.any() else 1.0
        self.critical = float(-ndtri(-np.expm1(np.log(confidence) / self.tests)))

    def p_value(self, score: float) -> float:
        """The chance that some subgroup would score so high, if none were worse."""
        return float(-np.expm1(self.tests * np.log1p(-min(ndtr(-score), 1 - 1e-16))))

    def found(self, most: int) -> Iterator[Found]:
        cases, sums, allowed = self.cases, self.sums, self.tested.copy()
        places = np.flatnonzero(allowed)
        allowed[places] = cases.contrast(_at(sums, places)).score > self.critical
        for place in range(1, most + 1):
            if not (best := self._best(cases, sums, allowed)):
                return
            yield (best := self._narrowed(cases, sums, allowed, best))
            if place < most:
                cases = replace(cases, frame=cases.frame.filter(~self.candidates.holds(best.rule)))
                sums, tested = self._count(cases)
                allowed &= tested & (sums["people"] >= _MOSTLY_NEW * self.sums["people"])

    def _narrowed(
        self, cases: Cases, sums: dict[str, Floats], allowed: Flags, best: Found
    ) -> Found:
        """The surest subgroup is often wide. Take any part of it that is surely worse still."""
        for _ in range(_MOST_NARROWINGS if len(cases.signs) == 1 else 0):
            inside = replace(cases, frame=cases.frame.filter(self.candidates.holds(best.rule)))
            own, tested = self._count(inside)
            if not (
                part := self._best(
                    inside,
                    own,
                    allowed & tested & np.isclose(own["people"], sums["people"], rtol=1e-9),
                )
            ):
                break
            best = part
        return best

    def _count(self, cases: Cases) -> tuple[dict[str, Floats], Flags]:
        sums = candidate_sums(cases.source, cases.frame, self.candidates, cases.summands, self.rows)
        least, people = self.least - 1e-6, sums["people"]
        return sums, (people >= least) & (cases.whole["people"] - people >= least)

    def _best(self, cases: Cases, sums: dict[str, Floats], allowed: Flags) -> Found | None:
        if not len(places := np.flatnonzero(allowed)):
            return None
        scores = cases.contrast(_at(sums, places)).score
        if cases.is_clustered and (scores > self.critical).any():
            # Clusters only lower a score, so only the leaders have to be counted by cluster.
            places = places[np.argsort(-scores, kind="stable")[:_CHECKED]]
            marks = [self.candidates.holds(self.candidates.rule(each)) for each in places.tolist()]
            scores = cases.contrast(cases.measure(marks)).score
        if not (passes := scores > self.critical).any():
            return None
        best = np.where(
            passes, scores.round(6) - _PRICE * self.candidates.lengths[places], -np.inf
        ).argmax()
        return Found(self.candidates.rule(int(places[best])), float(scores[best]))

    def _tests(self, alpha: float, seed: int) -> float:
        cases, names = self.cases, [f"code{at}" for at in range(len(self.candidates.features))]
        rate = min(_SAMPLED_EACH / self.least, _MOST_SAMPLED / cases.whole["people"], 1)
        drawn = with_uniform(cases.frame, "draw", seed).filter(
            nw.col("draw") < nw.col("people") * rate
        )
        cells = (
            drawn.select(*names, people=(nw.col("people") * rate).clip(1))
            .group_by(*names)
            .agg(nw.col("people").sum())
        )
        sample = cases.source.collect(cells).sort(names)
        codes = sample.select(names).to_numpy().T.astype(np.int64)
        return effective_tests(
            self.candidates, self.tested, codes, sample["people"].to_numpy(), alpha, seed
        )


def _at(sums: dict[str, Floats], places: Ints) -> dict[str, Floats]:
    return {name: each[places] for name, each in sums.items()}
