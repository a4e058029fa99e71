"""A gap between groups, as measured and judged."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evenhand.auditing.finding import Finding
from evenhand.auditing.pairs import Pairs
from evenhand.auditing.scope import Scope
from evenhand.auditing.standard import UNDEFINED
from evenhand.messages import listing
from evenhand.privacy import FEWEST_SHOWN
from evenhand.results import Row
from evenhand.stats.arrays import Flags, Floats, Ints

MOST_GROWTH = 1000  # past this many times the rows, advice to gather more is no use


class Shortage(NamedTuple):
    """How many times the rows would settle a verdict, and whether it would then fail."""

    growth: float
    failing: bool

    @classmethod
    def of(cls, value: float, low: float, high: float, limit: float) -> Shortage:
        """For a distance from equality that has to be at most `limit`."""
        distance = abs(value - limit)
        if low <= 0:
            # The gap may be all noise, and then it is the limit itself that has to be resolved.
            distance = min(distance, limit) or distance
        excess = max(high - value, value - low) / max(distance, 1e-9)
        return cls(min(max(excess**2, 1.1), MOST_GROWTH), low > 0 and value > limit)

    @property
    def rank(self) -> float:
        """A verdict is settled by the first of its parts to fail, or else by the last to pass."""
        return 2 * MOST_GROWTH - self.growth if self.failing else self.growth


@dataclass(frozen=True)
class Gap:
    """The largest difference between the compared groups in one quantity, and its verdict.

    `against` has columns of the table of comparisons, with an entry for each compared group.
    `limiting` is the place of the least certain group. `between` compares any two groups by name.
    """

    metric: str
    verdict: int
    finding: Finding
    against: dict[str, Floats | Ints | Flags]
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    highest: int = 0
    lowest: int = 0
    limiting: int = 0
    shortage: Shortage | None = None
    between: Callable[[str, str], Finding] | None = None

    @classmethod
    def unmeasured(cls, scope: Scope, metric: str, why: str) -> Gap:
        against = {"verdict": np.full(len(scope.compared), UNDEFINED)}
        return cls(metric, UNDEFINED, no_comparison(metric, UNDEFINED, why), dict(against))

    def row(self, scope: Scope) -> Row:
        measured = not math.isnan(self.value)
        return {
            "attribute": scope.attribute.name,
            "metric": self.metric,
            "value": self.value,
            "low": self.low,
            "high": self.high,
            "differs": self.low > 0,
            "highest": scope.names[self.highest] if measured else None,
            "lowest": scope.names[self.lowest] if measured else None,
        }


def no_comparison(metric: str, verdict: int, why: str = "") -> Finding:
    """A verdict that no pair can be quoted for. Unless said, that is because a group is tiny."""
    withheld = (
        f"That rests on a group of fewer than {FEWEST_SHOWN} people, whose figures are withheld."
    )
    return Finding(kind="none", metric=metric, verdict=verdict, why=why or withheld)


def against_reference(pairs: Pairs, chosen: Any = ...) -> dict[str, Floats | Ints | Flags]:
    """Some pairs' figures, as columns of the table of comparisons."""
    columns: dict[str, Floats | Ints | Flags] = {
        "value": pairs.difference,
        "low": pairs.low,
        "high": pairs.high,
        "differs": pairs.differs,
        "complement": pairs.complement,
        "judged_ratio": np.where(np.isinf(pairs.ratio), np.nan, pairs.ratio),
        "judged_low": pairs.ratio_low,
        "judged_high": np.where(np.isinf(pairs.ratio_high), np.nan, pairs.ratio_high),
        "verdict": pairs.verdict,
    }
    return {name: each[chosen].copy() for name, each in columns.items()}


def signed_limits(value: Floats, low: Floats, high: Floats) -> dict[str, Floats | Ints | Flags]:
    """Give the limits of a distance the sign of its value. One that may be 0 may go either way."""
    near = np.where(low > 0, low, -high)
    return {
        "value": value,
        "low": np.where(value < 0, -high, near),
        "high": np.where(value < 0, -near, high),
        "differs": low > 0,
    }


def lacks(scope: Scope, groups: Flags, what: str, words: str) -> str:
    """Say which groups have none of what a quantity needs."""
    if not (names := [scope.names[place] for place in np.flatnonzero(groups & scope.nameable)]):
        small = f"A group of fewer than {FEWEST_SHOWN} people is too small to have a {words}."
        return small if groups.any() else ""
    verb, whose = ("has", "its") if len(names) == 1 else ("have", "their")
    return f"{listing(names, 3)} {verb} no {what}, so {whose} {words} is undefined."
