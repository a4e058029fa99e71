"""Numbers as they are printed."""

import math

NOT_AVAILABLE = "n/a"


def figure(value: float | None, digits: int = 3) -> str:
    """Format a rate, a gap or a ratio."""
    return NOT_AVAILABLE if value is None else f"{value:z.{digits}f}"


def signed(value: float | None, digits: int = 3) -> str:
    """Format a difference."""
    return NOT_AVAILABLE if value is None else f"{value:+z.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    """Format a share."""
    return NOT_AVAILABLE if value is None else f"{value:z.{digits}%}"


def people(count: float | None) -> str:
    """Format a head count, which summary tables may give in fractions."""
    return NOT_AVAILABLE if count is None else f"{count:z,.0f}"


def span(low: float | None, high: float | None, digits: int = 3) -> str:
    """Format an interval."""
    if low is None and high is None:
        return NOT_AVAILABLE
    return f"{figure(low, digits)} to {figure(high, digits)}"


def amount(value: float | None) -> str:
    """A number in the prediction's own units."""
    if value is None:
        return NOT_AVAILABLE
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"


def share_text(value: float | None) -> str:
    """A share as a percentage, with two figures even if it is very small."""
    if not value or value >= 0.00995:
        return percent(value)
    return percent(value, min(-math.floor(math.log10(value)) - 1, 6))


def multiple(ratio: float | None) -> str:
    """A ratio as it is said: 0.67, 1.24, 3.1, 12."""
    if ratio is None:
        return NOT_AVAILABLE
    if 0 < ratio < 0.01:
        return figure(ratio, min(-math.floor(math.log10(ratio)), 6))
    return f"{ratio:,.{2 if ratio < 1.5 else 1 if ratio < 10 else 0}f}"


def points(difference: float) -> str:
    """A difference between shares, in percentage points."""
    return figure(100 * difference, 2 if 0 < abs(difference) < 0.001 else 1)


def p_value(value: float | None) -> str:
    if value is None:
        return NOT_AVAILABLE
    return "<0.001" if value < 0.001 else figure(value, 3 if value < 0.1 else 2)


def level(confidence: float) -> str:
    return f"{confidence * 100:.4g}%"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def p_clause(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {p_value(value)}"


def share_span(low: float | None, high: float | None) -> str:
    """The interval of a percentage."""
    return " to ".join(share_text(end).removesuffix("%") for end in (low, high))


def multiple_span(low: float | None, high: float | None) -> str:
    """The interval of a ratio, with both ends as finely as the lower needs."""
    if low is not None and high is not None and 0.01 <= low < 1.5 and high < 10:
        return span(low, high, 2)
    return f"{multiple(low)} to {multiple(high)}"


def metric_value(value: float | None) -> str:
    """A metric that is no rate: most run from 0 to 1, but one's own may be of any size."""
    return figure(value) if value is None or 0.001 < abs(value) < 10 else amount(value)
