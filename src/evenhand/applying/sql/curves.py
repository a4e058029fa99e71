"""Curves in SQL: written out where a person could read them, and searched in lists beyond that."""

from collections.abc import Sequence

from evenhand.applying.curves import Curve, Line, Steps, band_table
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import Lines, Stage, case, double, within
from evenhand.stats.arrays import Floats
from evenhand.stats.curves import Sigmoid

_MOST_WRITTEN_BANDS = 100  # engines take minutes to compile a CASE of thousands


def is_large(curves: Sequence[Curve]) -> bool:
    """Whether these are all steps or all lines, with too many bands to write out."""
    bands = [len(curve.edges) + 1 for curve in curves if not isinstance(curve, Sigmoid)]
    return len(bands) == len(curves) and sum(bands) > _MOST_WRITTEN_BANDS


def written_out(curve: Curve, x: str) -> Lines:
    if isinstance(curve, Steps):
        return bands(x, curve.edges, [double(value) for value in curve.values])
    if isinstance(curve, Line):
        pieces = zip(*(map(double, each) for each in curve.pieces), strict=True)
        return bands(x, curve.edges, [_along(x, *each) for each in pieces])
    return [f"1 / (1 + EXP(-{_clipped(line_of(curve, x), -700, 700)}))"]


def line_of(curve: Sigmoid, x: str) -> str:
    """A sigmoid's log-odds."""
    if curve.clip is None:
        x = _clipped(x, -1e200, 1e200)  # PostgreSQL stops at an overflow
    else:
        x = _clipped(x, curve.clip, 1 - curve.clip)
        x = f"LN({x} / (1 - {x}))"
    return f"{double(curve.slope)} * {x} + {double(curve.intercept)}"


def _along(x: str, start: str, height: str, slope: str) -> str:
    return f"{height} + {slope} * ({x} - {start})"


def bands(x: str, edges: Sequence[float], results: Sequence[str]) -> Lines:
    """`results[i]` below `edges[i]`, and the last one above them all."""
    pairs = zip(edges, results, strict=False)
    below = [(f"{x} < {double(edge)}", [result]) for edge, result in pairs]
    return case(below, [results[-1]]) if below else [results[0]]


def searched(
    sql: Dialect, curves: Sequence[Curve], position: Lines, x: str
) -> tuple[list[Stage], Lines]:
    """Stages that each halve a row's bands, from its curve's `position`; and the value reached."""
    edges, tables, depth = band_table([curve for curve in curves if not isinstance(curve, Sigmoid)])

    def element(numbers: Floats, index: str) -> str:
        text = ",".join(map(repr, numbers.tolist())).replace("inf", "Infinity")
        return sql.element.format(text, f"{index} + 1")

    node = "evenhand_band0"
    stages = [{node: within("CAST({} AS INTEGER)", position)}]
    for level in range(1, depth + 1):
        half = 2 ** (depth - level)
        upper = f"{x} >= {element(edges[half :: 2 * half], node)}"
        halved, node = f"2 * {node} + CAST({upper} AS INTEGER)", f"evenhand_band{level}"
        stages.append({node: [halved]})
    found = [element(each, node) for each in tables]
    return stages, [_along(x, *found)] if isinstance(curves[0], Line) else found


def _clipped(x: str, low: float, high: float) -> str:
    return f"GREATEST(LEAST({x}, {double(high)}), {double(low)})"
