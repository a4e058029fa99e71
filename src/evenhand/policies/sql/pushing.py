"""A rule's SQL, added to a query that DuckDB or Spark has yet to run."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw

from evenhand.errors import InputError
from evenhand.policies.lookup import Lookup
from evenhand.policies.sql.dialects import DIALECTS
from evenhand.policies.sql.expressions import Compiler
from evenhand.policies.sql.query import columns, final_columns


def pushed(
    frame: nw.LazyFrame[Any],
    lookup: Lookup,
    seed: int | None,
    id: str | None,
    spellings: Mapping[str, str],
    added: Sequence[str],
) -> Any:
    """The engine's own frame with the columns in `added`, which the engine works out itself."""
    engine, rows = frame.implementation, frame.to_native()
    if not (engine.is_duckdb() or engine.is_pyspark() or engine.is_pyspark_connect()):
        raise InputError(
            f"A rule cannot be applied lazily in {engine}. Use Polars, DuckDB or Spark, collect "
            "the rows first, or run the query from `to_sql`."
        )
    sql = DIALECTS["duckdb" if engine.is_duckdb() else "spark"]
    stages = Compiler(lookup, sql, spellings).stages(seed, id)
    steps = [[["*"], *columns(stage)] for stage in stages]
    for items in [*steps, final_columns(sql, stages, added)]:
        texts = ["\n".join(item) for item in items]
        rows = rows.project(", ".join(texts)) if engine.is_duckdb() else rows.selectExpr(*texts)
    return rows
