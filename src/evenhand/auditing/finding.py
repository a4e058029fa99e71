"""A finding: one comparison, with its own figures, and the verdict that it stands for."""

import math
from typing import NamedTuple

import numpy as np

from evenhand.auditing.pairs import COMPLEMENT, RARER, RARER_OR_COMPLEMENT, RATE_ITSELF, Pairs
from evenhand.auditing.standard import EXCEEDS, UNDECIDED, WITHIN, Standard
from evenhand.stats.arrays import Flags, Floats, Ints
from evenhand.stats.intervals import Limits

_HIGH_RATE = 2 / 3  # above it, a rate is stated by its complement


class Finding(NamedTuple):
    """`value` and `reference_value` are as stated: one less the metric, if `complement` is set.

    Attributes:
        kind: "rate", "metric", "cutoff", "stretch", "same_score", "calibration", "strata" or
            "stratum"; or "none" where no comparison can be given.
        verdict: the place in `VERDICTS` of the verdict that it stands for, if there is one.
        limit: what decided that: "difference", "ratio", "impact_ratio" or "all"; "other_group",
            "missing_outcomes", "overlap", "strata" or "stratum"; or "unknown_group", which has no
            verdict.
        limiting: the group that keeps the verdict open, where that is not this pair.
        start, end: the cut-off, or the stretch of scores, at which the groups are compared.
        within: whether groups are compared within strata.
        covered: the share of the group that can be compared at all.
        why: for "none", the reason.
        priority: of several findings with one verdict, the highest is the one to tell.
    """

    kind: str
    metric: str
    criterion: str | None = None
    group: str | None = None
    reference: str | None = None
    complement: bool = False
    value: float = math.nan
    reference_value: float = math.nan
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    ratio: float = math.nan
    ratio_low: float = math.nan
    ratio_high: float = math.nan
    impact_ratio: float = math.nan
    impact_low: float = math.nan
    impact_high: float = math.nan
    p_value: float = math.nan
    differs: bool = False
    verdict: int | None = None
    limit: str | None = None
    limiting: str | None = None
    start: float = math.nan
    end: float = math.nan
    within: bool = False
    stratum: str | None = None
    covered: float = math.nan
    why: str = ""
    priority: float = 0.0

    def turned(self) -> Finding:
        """The same comparison, with the other group first."""
        return self._replace(
            group=self.reference,
            reference=self.group,
            value=self.reference_value,
            reference_value=self.value,
            difference=-self.difference,
            low=-self.high,
            high=-self.low,
            ratio=_inverse(self.ratio),
            ratio_low=_inverse(self.ratio_high),
            ratio_high=_inverse(self.ratio_low),
        )


class BothSides(NamedTuple):
    """Two groups' figures. Each ratio, with its limits, is of the rates and then of the rest."""

    values: list[float]
    low: float
    high: float
    by_difference: int
    ratios: list[list[float]]
    by_ratio: list[int]

    @classmethod
    def of(cls, standard: Standard, values: Floats, limits: Limits) -> list[BothSides]:
        """One for each row of values and limits, which are shaped (pairs, 2)."""
        one, other, sides = np.s_[:, :1], np.s_[:, 1:], np.array([RATE_ITSELF, COMPLEMENT])
        both = Pairs(standard, (values[one], values[other]), (limits[one], limits[other]), sides)
        ratios = np.stack([both.ratio, both.ratio_low, both.ratio_high], axis=-1)
        columns = (
            values,
            both.low[:, 0],
            both.high[:, 0],
            both.by_difference[:, 0],
            ratios,
            both.by_ratio,
        )
        return list(map(cls._make, zip(*(each.tolist() for each in columns), strict=True)))


def compared(
    finding: Finding, standard: Standard, values: Floats, limits: Limits, side: float
) -> Finding:
    """`with_figures`, from two groups' values and limits."""
    return with_figures(finding, BothSides.of(standard, values[None], limits[None])[0], side)


def with_figures(finding: Finding, pair: BothSides, side: float) -> Finding:
    """Fill in two groups' figures, and say which limit decides the finding's verdict."""
    total, is_impact = sum(pair.values), finding.limit == "impact_ratio"
    judged, verdict = int(total > side), finding.verdict
    by_difference, by_ratio = pair.by_difference, pair.by_ratio[judged]
    has_sides = side in (RARER, RARER_OR_COMPLEMENT) or is_impact
    stated = int(has_sides and total > 2 * _HIGH_RATE)
    if not is_impact and by_ratio < by_difference:
        stated = judged

    limit = None
    if verdict == WITHIN:
        limit = "all"
    elif verdict == UNDECIDED and min(by_difference, by_ratio) == WITHIN:
        limit = "other_group"
    elif verdict in (EXCEEDS, UNDECIDED):
        limit = "difference"
        if by_ratio < by_difference or (by_ratio == by_difference and stated == judged):
            limit = "impact_ratio" if is_impact else "ratio"

    value, reference_value = (1 - each if stated else each for each in pair.values)
    ratio, ratio_low, ratio_high = pair.ratios[stated]
    impact = pair.ratios[judged] if is_impact else [math.nan] * 3
    if impact[0] > 1:
        impact = [_inverse(impact[at]) for at in (0, 2, 1)]
    return finding._replace(
        complement=bool(stated),
        value=value,
        reference_value=reference_value,
        difference=value - reference_value,
        low=-pair.high if stated else pair.low,
        high=-pair.low if stated else pair.high,
        ratio=ratio,
        ratio_low=ratio_low,
        ratio_high=ratio_high,
        impact_ratio=impact[0],
        impact_low=impact[1],
        impact_high=impact[2],
        differs=pair.low > 0 or pair.high < 0,
        limit=limit,
    )


def priorities(
    verdicts: Ints | int,
    verdict: Ints | int,
    evidence: Floats,
    is_large: Flags | bool,
    usual: Flags | bool,
) -> Floats:
    """Rank comparisons as findings. `usual` marks those with the reference group.

    One that shows the verdict comes first, then one that is established, then one that is large.
    The most extreme pair is rarely the surest, as it tends to hold the smallest group.
    """
    differs = evidence > 1
    shows = (verdicts == verdict) & differs
    return np.asarray(
        16 * shows + 8 * differs + 4 * is_large + 2 * usual + evidence / (1 + evidence)
    )


def best_place(priority: Floats, allowed: Flags) -> tuple[int, ...] | None:
    """Where the highest priority is, among those allowed."""
    ranked = np.where(allowed, priority, -1)
    best = ranked.argmax()
    return tuple(map(int, np.unravel_index(best, ranked.shape))) if ranked.flat[best] >= 0 else None


def _inverse(ratio: float) -> float:
    return 1 / ratio if ratio else math.inf
