"""What an audit is judged against."""

from dataclasses import dataclass

import numpy as np

from evenhand.criteria import FOUR_FIFTHS
from evenhand.options import confidence_level, least_people, number
from evenhand.stats.arrays import Flags, Floats, Ints

DEFAULT_TOLERANCE = 0.05
LEAST_OVERLAP = 0.8  # groups are not found alike on less than this share of their people

# Of several verdicts, the first in this order stands. Arrays hold their places in it.
VERDICTS = ("exceeds", "undefined", "undecided", "within")
EXCEEDS, UNDEFINED, UNDECIDED, WITHIN = range(4)
VERDICT_WORDS = dict(zip(VERDICTS, ("not met", "undefined", "undecided", "met"), strict=True))

# Which rates a least ratio applies to.
RARER_SIDE = "rarer side"
IMPACT_AND_RARER_SIDE = "impact ratio, and the rarer side of other rates"
IMPACT_ALONE = "impact ratio"  # in audits that 0.1.0 saved


@dataclass(frozen=True)
class Standard:
    """A limit on the difference between two groups' rates, on their ratio, or on both."""

    tolerance: float | None
    least_ratio: float | None
    ratio_of: str
    confidence: float
    min_group: float
    min_share: float

    @classmethod
    def of(
        cls,
        confidence: float,
        *,
        tolerance: float | None = None,
        min_ratio: float | None = None,
        min_group: float | None = None,
        min_share: float | None = None,
    ) -> Standard:
        ratio_of = RARER_SIDE if min_ratio is None else IMPACT_AND_RARER_SIDE
        if tolerance is None and min_ratio is None:
            tolerance, min_ratio = DEFAULT_TOLERANCE, FOUR_FIFTHS
        return cls(
            None if tolerance is None else number("tolerance", tolerance, 0, 1),
            None if min_ratio is None else number("min_ratio", min_ratio, 0, 1, ends=False),
            ratio_of,
            confidence_level(confidence),
            least_people(min_group),
            number("min_share", min_share or 0, 0, 1),
        )

    def by_difference(self, low: Floats, high: Floats) -> Ints:
        """The verdicts on differences, of either sign, that lie between these limits."""
        most = np.inf if self.tolerance is None else self.tolerance
        return _verdicts(low, high, -most, most)

    def by_ratio(self, low: Floats, high: Floats) -> Ints:
        """The verdicts on ratios, either way up, that lie between these limits."""
        if self.least_ratio is None:
            return np.full(np.shape(low), WITHIN)
        return _verdicts(low, high, self.least_ratio, 1 / self.least_ratio)

    def is_beyond(self, difference: Floats, ratio: Floats) -> Flags:
        """Whether figures, taken as exact, are past a limit."""
        verdicts = np.minimum(
            self.by_difference(difference, difference), self.by_ratio(ratio, ratio)
        )
        return np.equal(verdicts, EXCEEDS)


def judge_ratio(low: float, high: float, least: float) -> str:
    """The verdict on a ratio that should be at least `least`."""
    return VERDICTS[int(_verdicts(np.array(low), np.array(high), least, np.inf))]


def worst(*verdicts: str) -> str:
    return min(verdicts, key=VERDICTS.index)


def verdict_names(verdicts: Ints) -> list[str]:
    return [VERDICTS[each] for each in verdicts.tolist()]


def _verdicts(low: Floats, high: Floats, least: float, most: float) -> Ints:
    unsure = np.where(np.isnan(low) | np.isnan(high), UNDEFINED, UNDECIDED)
    inside = np.where((low >= least) & (high <= most), WITHIN, unsure)
    return np.where((low > most) | (high < least), EXCEEDS, inside)
