"""An additive rule in SQL."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from evenhand.applying.sql.cells import LARGEST, as_key, as_number, as_text, is_one_of
from evenhand.applying.sql.curves import line_of, written_out
from evenhand.applying.sql.dialects import Dialect
from evenhand.applying.sql.syntax import Lines, Stage, case, double

if TYPE_CHECKING:
    from evenhand.applying.additive import AdditiveRule, Split

MARGIN = "evenhand_margin"

_SUMMED = 20  # parts in one stage, since engines are slow to plan a long expression


def additive_stages(
    rule: AdditiveRule, sql: Dialect, names: Mapping[str, str]
) -> tuple[list[Stage], Lines]:
    """The last stage holds the margin."""
    read, cleaned = Stage(), Stage()
    cells = {column: f"evenhand_feature{at + 1}" for at, column in enumerate(rule.columns)}
    for column, cell in cells.items():
        own, raw = sql.identifier(names.get(column, column)), f"{cell}_cell"
        if column not in rule.numbers:
            keys = [key for each in rule.terms if each.column == column for key in each.keys]
            read[raw], cleaned[cell] = as_text(sql, own, fractions=True), as_key(sql, raw, keys)
            continue
        usable = f"ABS({raw}) <= {LARGEST}" + ("" if column == rule.score else f" OR {raw} IS NULL")
        read[raw] = as_number(sql, own, gaps=True)
        cleaned[cell] = case(
            [(usable, [raw])], [sql.error(f"column {column!r} is not a finite number", own)]
        )

    def is_high(term: int, edge: float, missing_is_low: bool) -> str:
        cell, keys = cells[rule.terms[term].column], rule.terms[term].keys
        if keys:
            return is_one_of(sql, cell, keys)
        return f"{cell} > {double(edge)}" + ("" if missing_is_low else f" OR {cell} IS NULL")

    def leaf(tree: Split | float) -> str:
        if isinstance(tree, float):
            return double(tree)
        test = is_high(tree.term, tree.edge, tree.missing_is_low)
        return f"CASE WHEN {test} THEN {leaf(tree.high)} ELSE {leaf(tree.low)} END"

    parts = [
        f"COALESCE({double(each.slope)} * {cells[rule.terms[each.term].column]}, "
        f"{double(each.if_missing)})"
        if rule.terms[each.term].value is None
        else f"CASE WHEN {is_high(each.term, 0.5, True)} THEN {double(each.slope)} ELSE 0e0 END"
        for each in rule.slopes
    ]
    parts += map(leaf, rule.trees)
    stages, total = [read, cleaned], sql.as_double(double(rule.intercept))
    for first in range(0, len(parts), _SUMMED):
        stages.append(
            {
                (name := f"evenhand_sum{first}"): [
                    total,
                    *(f"+ {each}" for each in parts[first : first + _SUMMED]),
                ]
            }
        )
        total = name
    if rule.score and rule.start:
        total += f" + {line_of(rule.start, cells[rule.score])}"
    return [*stages, {MARGIN: [total]}], written_out(rule.link, MARGIN)
