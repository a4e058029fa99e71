"""The words and units of one explanation."""

import math
from dataclasses import dataclass

from evenhand.auditing.vocabulary import Vocabulary
from evenhand.explaining.result import Explanation
from evenhand.formatting import NOT_AVAILABLE, amount, figure
from evenhand.results import Row

BEYOND_LINEAR = "(beyond the linear model)"


@dataclass(frozen=True)
class Units:
    why: Explanation

    @property
    def is_log(self) -> bool:
        return bool(self.why.options.get("log"))

    @property
    def column(self) -> str:
        return str(self.why.options.get("amount") or self.why.options.get("score"))

    @property
    def name(self) -> str:
        """What gaps and their parts are measured in."""
        return (
            "points"
            if self.why.subject == "decision"
            else "log points"
            if self.is_log
            else f"units of {self.column}"
        )

    @property
    def scale(self) -> float:
        return 100 if self.why.subject == "decision" or self.is_log else 1

    def group(self, name: str) -> str:
        return Vocabulary.group(self.why.attribute, name)

    def size(self, value: float | None) -> str:
        if value is None:
            return NOT_AVAILABLE
        return figure(100 * value, 1) if self.scale == 100 else amount(round(value, self._digits))

    def signed(self, value: float | None) -> str:
        text = self.size(value)
        return f"+{text}" if value and value > 0 and text.strip("0.") else text

    def span(self, low: float | None, high: float | None) -> str:
        return "" if low is None else f"{self.signed(low)} to {self.signed(high)}"

    def with_span(self, row: Row) -> str:
        span = self.span(row["low"], row["high"])
        return f"{self.signed(row['value'])} ({span})" if span else self.signed(row["value"])

    @property
    def _digits(self) -> int:
        """Three figures of the widest interval, so that rounding noise shows as 0."""
        gaps = self.why.gaps
        widest = max((gaps["raw_high"] - gaps["raw_low"]).drop_nulls(), default=0) or 1
        return 2 - math.floor(math.log10(widest))


def signed_percent(value: float | None) -> str:
    return NOT_AVAILABLE if value is None else f"{value:+z.1f}%"
