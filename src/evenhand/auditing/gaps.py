"""A gap between groups, as measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.auditing.scope import Scope
from evenhand.messages import listing
from evenhand.results import Row
from evenhand.stats.arrays import Flags, Floats, share
from evenhand.stats.intervals import Limits, gap_limits

_MOST_PAIRS = 1_000_000  # worked on at once


class Quantity(NamedTuple):
    """What a gap is in, and what a group has to have for it to be defined."""

    metric: str
    words: str
    needs: str = "value"


@dataclass(frozen=True)
class Gap:
    """The largest difference between the compared groups in one quantity.

    `highest`, `lowest` and `limiting` are places among the compared groups. `undefined` says why
    some group's value is missing. `unsettled` is the range that missing outcomes alone leave.
    `against` has each group's difference from the reference, its limits, and its ratio to it.
    """

    metric: str
    words: str
    value: float
    low: float
    high: float
    highest: int
    lowest: int
    limiting: int
    against: Floats
    undefined: str = ""
    unsettled: tuple[float, float] | None = None

    @classmethod
    def unmeasured(cls, metric: str, words: str, against: Floats, why: str) -> "Gap":
        return cls(metric, words, math.nan, math.nan, math.nan, 0, 0, 0, against, why)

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


@dataclass(frozen=True)
class Ratios:
    """The least impact ratio, and the limits of each group's ratio with the reference."""

    value: float
    low: float
    high: float
    lowest: int
    highest: int
    limiting: int
    against: tuple[Floats, Floats]


def gaps_between(
    scope: Scope, quantities: Sequence[Quantity], values: Floats, limits: Limits
) -> list[Gap]:
    """The gaps in quantities whose values and limits are shaped (quantities, compared groups)."""
    if len(quantities) > 1 and values.size * values.shape[1] > _MOST_PAIRS:
        apart = (([each], values[[at]], limits[[at]]) for at, each in enumerate(quantities))
        return [gaps_between(scope, *each)[0] for each in apart]
    low = limits.differences()[0]
    undefined, reference = np.isnan(values), scope.reference
    low[undefined[:, :, None] | undefined[:, None]] = np.nan
    high = -low.swapaxes(1, 2)
    theirs = values[:, reference, None]
    against = np.array(
        [values - theirs, low[..., reference], high[..., reference], share(values, theirs)]
    ).swapaxes(0, 1)
    low[:, np.eye(values.shape[1], dtype=bool)] = np.nan
    pairs = low.reshape(len(values), -1)
    least, most = np.fmax.reduce(pairs, axis=1).tolist(), (-np.fmin.reduce(pairs, axis=1)).tolist()
    order = values.argsort(kind="stable").tolist()  # the undefined come last
    limiting = np.where(undefined, 0, limits.down + limits.up).argmax(axis=1).tolist()
    open_ended = (limits.top - limits.bottom).max(axis=1).tolist()

    gaps = []
    for at, lacking in enumerate(undefined.sum(axis=1).tolist()):
        metric, words, needs = quantities[at]
        why = lacks(scope, undefined[at], needs, words) if lacking else ""
        if math.isnan(least[at]):
            gaps.append(Gap.unmeasured(metric, words, against[at], why))
            continue
        lowest, highest, unsettled = order[at][0], order[at][-1 - lacking], None
        if open_ended[at]:
            ends = limits[at][~undefined[at]]
            unsettled = gap_limits(ends.bottom[:, None] - ends.top, ends.top[:, None] - ends.bottom)
        value = float(values[at, highest] - values[at, lowest])
        interval = max(least[at], 0.0), math.nan if lacking else most[at]
        gaps.append(
            Gap(
                metric,
                words,
                value,
                *interval,
                highest,
                lowest,
                limiting[at],
                against[at],
                why,
                unsettled,
            )
        )
    return gaps


def signed_limits(value: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """Give the limits of a distance the sign of its value. One that may be 0 may go either way."""
    near = np.where(low > 0, low, -high)
    return value, np.where(value < 0, -high, near), np.where(value < 0, -near, high)


def lacks(scope: Scope, groups: Flags, what: str, words: str) -> str:
    """Say which groups have none of what a quantity needs."""
    if not (names := [scope.names[place] for place in np.flatnonzero(groups)]):
        return ""
    verb, whose = ("has", "its") if len(names) == 1 else ("have", "their")
    return f"{listing(names, 3)} {verb} no {what}, so {whose} {words} is undefined."
