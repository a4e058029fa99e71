"""What an audit is judged against."""

from dataclasses import dataclass

from evenhand.criteria import FOUR_FIFTHS
from evenhand.options import confidence_level, least_people, number

DEFAULT_TOLERANCE = 0.05
VERDICTS = ("exceeds", "undefined", "undecided", "within")  # the first that applies is given


@dataclass(frozen=True)
class Standard:
    """`least_ratio` is the impact ratio that independence also needs, if any."""

    tolerance: float
    least_ratio: float | None
    confidence: float
    min_group: float
    min_share: float

    @classmethod
    def of(
        cls,
        tolerance: float | None,
        confidence: float,
        min_group: float | None,
        min_share: float | None,
    ) -> "Standard":
        return cls(
            DEFAULT_TOLERANCE if tolerance is None else number("tolerance", tolerance, 0, 1),
            FOUR_FIFTHS if tolerance is None else None,
            confidence_level(confidence),
            least_people(min_group),
            number("min_share", min_share or 0, 0, 1),
        )

    def judge(self, low: float, high: float) -> str:
        """The verdict on a gap that lies between these limits."""
        return _verdict(low > self.tolerance, high, high <= self.tolerance)

    def judge_difference(self, low: float, high: float) -> str:
        """The verdict on a difference, which may have either sign."""
        return self.judge(max(low, -high), max(high, -low))


def judge_ratio(low: float, high: float, least: float) -> str:
    """The verdict on a ratio that should be at least `least`."""
    return _verdict(high < least, low, low >= least)


def worst(*verdicts: str) -> str:
    return min(verdicts, key=VERDICTS.index)


def _verdict(exceeds: bool, limit: float, within: bool) -> str:
    if exceeds:
        return "exceeds"
    return "undefined" if limit != limit else "within" if within else "undecided"
