"""A rule's columns added to a table: as one SELECT, or to a query that has yet to run."""

import csv
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import narwhals as nw

from evenhand.applying.scale import MOST_FAR, Scale
from evenhand.applying.sql.dialects import DIALECTS, Dialect
from evenhand.applying.sql.syntax import (
    DECISION,
    PROBABILITY,
    Lines,
    Stage,
    aliased,
    indented,
    select,
)
from evenhand.errors import InputError

_SAMPLED = 1000  # rows


def query(
    sql: Dialect,
    stages: Sequence[Stage],
    table: str,
    added: Sequence[str],
    scales: Mapping[str, Scale],
) -> str:
    """Select every column of `table`, then the stages' results under the names in `added`."""
    source, stages = _table(sql, table), list(filter(None, stages))
    chain = _lateral if sql.without is None else _nested
    lines = chain(sql, stages, source, added) + _guard(source, [*map(sql.identifier, added)])
    for column, scale in scales.items():
        lines += _on_scale(sql, source, column, scale) if scale.are_probabilities else []
    return "\n".join(lines) + "\n"


def _on_scale(sql: Dialect, source: str, column: str, scale: Scale) -> Lines:
    """A test that stops the query if the first rows' scores are far from being probabilities."""
    score, (least, most) = sql.as_double(sql.identifier(column)), scale.reach
    far = f"(score < {least:g} OR score > {most:g}) AND ABS(score) < 1e300"
    error = sql.error(
        f"the rule is for scores from 0 to 1, and column {column!r} reaches", "MAX(score)"
    )
    return [
        "AND (",
        "  -- Scores on another scale, such as 0 to 100, would nearly all be decided alike.",
        f"  SELECT CASE WHEN AVG(CASE WHEN {far} THEN 1.0 ELSE 0.0 END) > {MOST_FAR}",
        f"    THEN {error} ELSE 0 END",
        f"  FROM (SELECT {score} AS score FROM {source} LIMIT {_SAMPLED}) AS evenhand_first_rows",
        ") = 0",
    ]


def final_columns(sql: Dialect, stages: Sequence[Stage], added: Sequence[str]) -> list[Lines]:
    """The table's own columns and the results, without those that were only steps on the way."""
    working = ", ".join(name for stage in stages for name in stage)
    own = "evenhand_rows.*" if sql.without is None else f"* {sql.without} ({working})"
    pairs = zip(_results(stages, len(added)), added, strict=True)
    return [[own], *(aliased([result], sql.identifier(name)) for result, name in pairs)]


def _results(stages: Sequence[Stage], count: int) -> list[str]:
    """The stages' columns that are results: any numbers in their order, then any decision."""
    names = [name for stage in stages for name in stage]
    return [*(name for name in names if name.startswith(PROBABILITY)), DECISION][:count]


def _named(stage: Stage) -> list[Lines]:
    return [aliased(expression, name) for name, expression in stage.items()]


def _nested(sql: Dialect, stages: Sequence[Stage], source: str, added: Sequence[str]) -> Lines:
    lines: Lines = []
    for at, stage in enumerate(stages):
        name = f"evenhand_step{at + 1}"
        lines += [f"{'),' if at else 'WITH'} {name} AS ("]
        lines += indented([*select([["*"], *_named(stage)]), f"FROM {source}"])
        source = name
    return [*lines, ")", *select(final_columns(sql, stages, added)), f"FROM {source}"]


def _lateral(sql: Dialect, stages: Sequence[Stage], source: str, added: Sequence[str]) -> Lines:
    lines = [*select(final_columns(sql, stages, added)), f"FROM {source} AS evenhand_rows"]
    for at, stage in enumerate(stages):
        # OFFSET 0 keeps PostgreSQL from working a stage out again wherever it is used.
        body = indented([*select(_named(stage)), "OFFSET 0"])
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


def pushed_down(
    frame: nw.LazyFrame[Any], stages_in: Callable[[Dialect], list[Stage]], added: Sequence[str]
) -> Any:
    """The engine's own frame with the columns in `added`, which the engine works out itself."""
    engine, rows = frame.implementation, frame.to_native()
    if not (engine.is_duckdb() or engine.is_pyspark() or engine.is_pyspark_connect()):
        raise InputError(
            f"A rule cannot be applied lazily in {engine}. Use Polars, DuckDB or Spark, collect "
            "the rows first, or run the query from `to_sql`."
        )
    sql = DIALECTS["duckdb" if engine.is_duckdb() else "spark"]
    stages = list(filter(None, stages_in(sql)))
    steps = [[["*"], *_named(stage)] for stage in stages]
    for items in [*steps, final_columns(sql, stages, added)]:
        texts = ["\n".join(item) for item in items]
        rows = rows.project(", ".join(texts)) if engine.is_duckdb() else rows.selectExpr(*texts)
    return rows
