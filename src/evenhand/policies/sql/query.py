"""One SELECT that adds a rule's columns to a table."""

import csv
from collections.abc import Sequence

from evenhand.errors import InputError
from evenhand.policies.sql.dialects import Dialect
from evenhand.policies.sql.expressions import DECISION, PROBABILITY
from evenhand.policies.sql.syntax import Lines, Stage, aliased, indented, select


def query(sql: Dialect, stages: Sequence[Stage], table: str, added: Sequence[str]) -> str:
    """Select every column of `table`, then the stages' results under the names in `added`."""
    source = _table(sql, table)
    chain = _lateral if sql.without is None else _nested
    lines = chain(sql, stages, source, added) + _guard(source, [*map(sql.identifier, added)])
    return "\n".join(lines) + "\n"


def final_columns(sql: Dialect, stages: Sequence[Stage], added: Sequence[str]) -> list[Lines]:
    """The table's own columns and the results, without those that were only steps on the way."""
    working = ", ".join(name for stage in stages for name in stage)
    own = "evenhand_rows.*" if sql.without is None else f"* {sql.without} ({working})"
    pairs = zip((PROBABILITY, DECISION), added, strict=False)
    return [[own], *(aliased([result], sql.identifier(name)) for result, name in pairs)]


def columns(stage: Stage) -> list[Lines]:
    return [aliased(expression, name) for name, expression in stage.items()]


def _nested(sql: Dialect, stages: Sequence[Stage], source: str, added: Sequence[str]) -> Lines:
    lines: Lines = []
    for at, stage in enumerate(stages):
        name = f"evenhand_step{at + 1}"
        lines += [f"{'),' if at else 'WITH'} {name} AS ("]
        lines += indented([*select([["*"], *columns(stage)]), f"FROM {source}"])
        source = name
    return [*lines, ")", *select(final_columns(sql, stages, added)), f"FROM {source}"]


def _lateral(sql: Dialect, stages: Sequence[Stage], source: str, added: Sequence[str]) -> Lines:
    lines = [*select(final_columns(sql, stages, added)), f"FROM {source} AS evenhand_rows"]
    for at, stage in enumerate(stages):
        # OFFSET 0 keeps PostgreSQL from working a stage out again wherever it is used.
        body = indented([*select(columns(stage)), "OFFSET 0"])
        lines += ["CROSS JOIN LATERAL (", *body, f") AS evenhand_step{at + 1}"]
    return lines


def _guard(source: str, names: Sequence[str]) -> Lines:
    """A test that reads no rows, and does not compile if the table has one of the added names.

    Without it, an engine may return both columns, and a reader take the old one for the new.
    """
    twins = ", ".join(f"0 AS {name}" for name in names)
    return [
        "WHERE NOT EXISTS (",
        "  -- An ambiguous name here is one that the table already has. Export with a prefix.",
        f"  SELECT {', '.join(names)} FROM (SELECT {twins}) AS taken_so_export_with_a_prefix",
        f"  CROSS JOIN {source} WHERE FALSE",
        ")",
    ]


def _table(sql: Dialect, table: str) -> str:
    """Quote each part of `schema.table`. A part that holds a dot comes in double quotes."""
    parts = next(csv.reader([table], delimiter="."), [])
    if not parts or not all(parts):
        raise InputError(
            f"{table!r} is not the name of a table. Set `table` to name or schema.name."
        )
    return ".".join(map(sql.identifier, parts))
