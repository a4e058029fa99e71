"""Numbers as they are printed."""

UNDEFINED = "n/a"


def figure(value: float | None, digits: int = 3) -> str:
    """Format a rate, a gap or a ratio."""
    return UNDEFINED if value is None else f"{value:z.{digits}f}"


def signed(value: float | None, digits: int = 3) -> str:
    """Format a difference."""
    return UNDEFINED if value is None else f"{value:+z.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    """Format a share."""
    return UNDEFINED if value is None else f"{value:z.{digits}%}"


def people(count: float) -> str:
    """Format a head count, which summary tables may give in fractions."""
    return f"{count:z,.0f}"


def span(low: float | None, high: float | None, digits: int = 3) -> str:
    """Format an interval."""
    if low is None and high is None:
        return UNDEFINED
    return f"{figure(low, digits)} to {figure(high, digits)}"


def amount(value: float | None) -> str:
    """A number in the prediction's own units."""
    if value is None:
        return UNDEFINED
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"
