"""What an audit's analyses see, when each group's table is estimated and not counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.auditing.finding import Finding
from evenhand.auditing.probabilities.unmixing import Spread, slots_of
from evenhand.auditing.scope import Scope
from evenhand.counting.confusion import Confusion, Estimates
from evenhand.criteria import ALL_RATES, Rate
from evenhand.formatting import share_text
from evenhand.results import Row
from evenhand.stats.arrays import Floats, share
from evenhand.stats.intervals import Limits, wilson

_ASSUMING = (
    "This is estimated from probabilities of the groups, assuming that they are calibrated and "
    "say nothing of the result beyond the group."
)
_DOUBTED = (
    "The people whose group is known show that the probabilities cannot be trusted, so nothing "
    "is ruled out."
)


@dataclass(frozen=True)
class _Unmixed(Estimates):
    centre: Floats
    error: Floats
    paired_error: Floats

    def limits(self, z: float | Floats, *, corrected: bool = True) -> Limits:
        """Normal limits, and never narrower than if every person's group were known."""
        value, reach = np.fmax(self.value, 0), z * (self.paired_error if corrected else self.error)
        low, high = wilson(value, self.total, z, corrected=corrected)
        return Limits.around(
            value,
            np.fmin(low, self.centre - reach).clip(0),
            np.fmax(high, self.centre + reach).clip(max=1),
        )


@dataclass(frozen=True, kw_only=True)
class _UnmixedConfusion(Confusion):
    spreads: Mapping[Rate, Spread]

    def estimate(self, rates: Sequence[Rate]) -> Estimates:
        plain, spreads = super().estimate(rates), [self.spreads[rate] for rate in rates]
        centre, error, paired = (
            np.array([getattr(each, name) for each in spreads])
            for name in ("centre", "error", "paired_error")
        )
        sizes = np.fmin(share(plain.value * (1 - plain.value), paired**2, np.inf), plain.total)
        return _Unmixed(
            plain.count,
            plain.total,
            plain.value,
            plain.possible,
            sizes[None],
            centre,
            error,
            paired,
        )


@dataclass(frozen=True)
class UnmixedScope(Scope):
    """`weighted` is each group's weight in each slot, with rows shared out by probability."""

    spreads: Mapping[Rate, Spread]
    weighted: Mapping[str, Floats]
    is_doubted: bool

    @cached_property
    def confusion(self) -> Confusion:
        return _UnmixedConfusion(
            **vars(Confusion.of(self.cells, self.attribute)), spreads=self.spreads
        )

    def weighted_rate(self, group: str, rate: Rate) -> float:
        return float(
            share(
                self.weighted[group] @ slots_of(rate.counted),
                self.weighted[group] @ slots_of(rate.given),
            )
        )

    def finding_row(self, finding: Finding, *, leads: bool = True, advice: str = "") -> Row:
        row = super().finding_row(finding, leads=leads, advice="" if self.is_doubted else advice)
        said = [row["text"], _DOUBTED if self.is_doubted else _ASSUMING]
        if finding.group and finding.reference and (rate := ALL_RATES.get(finding.metric)):
            one, other = (
                abs(finding.complement - self.weighted_rate(each, rate))
                for each in (finding.group, finding.reference)
            )
            if not np.isnan(one + other):
                said.append(
                    f"Weighting by them, which tends to understate a gap, gives {share_text(one)} "
                    f"against {share_text(other)}."
                )
        return row | {"text": " ".join(said)}
