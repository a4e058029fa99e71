"""The pieces of SQL that every dialect writes alike."""

from collections.abc import Iterable

# SQL is kept as a list of lines, so that indenting it cannot reach into a quoted line break.
Lines = list[str]
Stage = dict[str, Lines]  # columns that are added together, by name


PROBABILITY, DECISION = "evenhand_probability", "evenhand_decision"


def indented(lines: Iterable[str]) -> Lines:
    return ["  " + line for line in lines]


def case(branches: Iterable[tuple[str, Lines]], otherwise: Lines | None = None) -> Lines:
    """The result of the first test that holds."""
    clauses = [(f"WHEN {test} THEN", result) for test, result in branches]
    clauses += [("ELSE", otherwise)] if otherwise else []
    body = [line for lead, (first, *rest) in clauses for line in (f"{lead} {first}", *rest)]
    return ["CASE", *indented(body), "END"]


def double(value: float) -> str:
    """A literal that is read as this very double. Without an exponent it would be a decimal."""
    text = repr(float(value))
    return text if "e" in text else text + "e0"


def select(items: Iterable[Lines]) -> Lines:
    """A SELECT clause."""
    *others, last = items
    body = [line for *start, end in others for line in (*start, end + ",")]
    return ["SELECT", *indented([*body, *last])]


def within(template: str, expression: Lines) -> Lines:
    """Put an expression in the place of the template's first `{}`."""
    before, after = template.split("{}", 1)
    lines = [before + expression[0], *expression[1:]]
    return [*lines[:-1], lines[-1] + after]


def aliased(expression: Lines, name: str) -> Lines:
    return within("{} AS " + name, expression)
